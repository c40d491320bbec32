"""Which kind of labels a data set has. A table says, and a .rec is judged by records from all over it."""

import contextlib
from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from recio._data.catalog import Catalog
from recio._data.part import Part
from recio._data.segmentation import decode_map
from recio._errors import LocatedError, UnsuitableError
from recio._recordio.detection_labels import are_detection_labels
from recio._recordio.footer import split_body
from recio._recordio.insightface import has_property_file
from recio._storage.urls import Place

_SAMPLED_RECORDS = 32

Sample = Sequence[NDArray[np.float32]]


class Labelling(NamedTuple):
    """A kind of the Loader's `labels`, or "none". Where the user must choose, it is None and `doubt` says why."""

    kind: str | None
    path: Place  # of a file that shows it
    doubt: str = ""
    shape: tuple[int, ...] | None = None  # in which floats were given
    lacks_labels: bool = False  # in some records at least

    def settled(self, asked: str | None) -> str:
        if asked and self.lacks_labels:
            raise UnsuitableError(
                f"it has no labels to give as {asked!r}. Name their column, or use with_labels.", self.path
            )
        if (kind := asked or self.kind) is None:
            raise UnsuitableError(self.doubt, self.path)
        return kind


def labelling_of(catalog: Catalog) -> Labelling:
    stated = {
        (labels.kind, labels.shape) if labels else (part.label_kind, part.label_shape): part.path
        for part, labels in zip(catalog.parts, catalog.new_labels, strict=True)
    }
    found = [Labelling(kind, path, shape=shape) for (kind, shape), path in stated.items() if kind]
    if silent := [
        part for part, new in zip(catalog.parts, catalog.new_labels, strict=True) if not (new or part.label_kind)
    ]:
        found.append(_by_samples(silent))
    lacking = [each for each in found if each.kind == "none"]
    if len(kinds := sorted({str(each.kind) for each in found})) > 1:
        remedy = "Give all labels with with_labels" if lacking else "Pass `labels` to choose"
        doubt = f"its parts have different kinds of labels ({', '.join(kinds)}). {remedy}."
        return Labelling(None, (lacking or found)[0].path, doubt, lacks_labels=bool(lacking))
    return found[0]._replace(shape=found[0].shape if len(found) == 1 else None, lacks_labels=bool(lacking))


def has_only_two_levels(catalog: Catalog) -> bool:
    """Whether its maps are black and white, so that 255 is the object and cannot also mark padding."""
    levels: set[int] = set()
    for position in catalog.spread(_SAMPLED_RECORDS):
        with contextlib.suppress(LocatedError):  # reported in its batch
            png = split_body(catalog.record(position)[3]).segmentation
            levels.update(np.flatnonzero(np.bincount(decode_map(png).ravel())).tolist())
        if not levels <= {0, 255}:
            return False
    return 255 in levels


def _by_samples(parts: list[Part]) -> Labelling:
    if wide := [part for part in parts if part.sampled_label_count > 1 and not part.has_metadata]:
        sample = [
            np.ravel(np.float32(label)) for label in _sample(wide, _SAMPLED_RECORDS, lambda part, row: part.label(row))
        ]
        longest = max(sample, key=len, default=np.empty(0))
        example = " ".join(f"{value:g}" for value in longest[:8]) + " ..." * (len(longest) > 8)
        doubt = (
            f'its records have several labels, such as {example}. Pass labels="vector" for all of them, or '
            'labels="class" if the first is the class and the rest is not needed.'
        )
        return Labelling(_kind_of_several(sample, wide[0]), wide[0].path, doubt)
    first_labels = {label for part in parts for label in part.sampled_first_labels}
    if any(np.isfinite(label) and label % 1 for label in first_labels):
        return Labelling("vector", parts[0].path)
    # Records with nothing but a map or a second picture get the label 0.
    bodies = _sample(parts, 1, lambda part, row: split_body(part.record(row)[3])) if first_labels == {0} else []
    kinds = ["segmentation" if body.segmentation else "paired" if body.paired else "class" for body in bodies]
    return Labelling((*kinds, "class")[0], parts[0].path)


def _kind_of_several(sample: Sample, part: Part) -> str | None:
    if are_detection_labels(sample):
        return "boxes"
    with np.errstate(invalid="ignore"):  # damage can make a signalling NaN
        if _are_indicators(sample) or any(label[0] % 1 > 0 for label in sample):
            return "vector"
        rests = [label[1:] for label in sample if len(label) > 1]
        has_measures = any((rest % 1 > 0).any() for rest in rests)
    # Whole numbers behind the first may be its equals: further tags, letters, tasks or coordinates.
    is_one_width = len({len(label) for label in sample}) == 1
    only_first_varies = len({rest.tobytes() for rest in rests}) == 1 < len({label[0] for label in sample})
    is_class = not rests or has_measures or (is_one_width and (only_first_varies or bool(part.classes())))
    return "class" if is_class or has_property_file(part.path) else None


def _are_indicators(sample: Sample) -> bool:
    """Whether each value says if a class is present: 1, or else 0 or -1."""
    if len({len(label) for label in sample}) != 1 or len(sample[0]) < 2 or not np.isin(sample, (-1, 0, 1)).all():
        return False
    # Of two values the first may well be a class, as in InsightFace's [identity, 1].
    pairs = {tuple(label[:2] == 1) for label in sample}
    return len(sample[0]) > 2 or pairs - {(True, True)} == {(True, False), (False, True)}


def _sample(parts: Sequence[Part], count: int, read: Callable[[Part, int], Any]) -> list[Any]:
    whole = Catalog(list(parts))
    return whole.sampled(count, lambda position: read(*whole.locate(position)))
