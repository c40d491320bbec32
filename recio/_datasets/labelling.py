"""Which kind of labels a data set has, judged by records from all over it. A .rec does not say."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from recio._datasets.catalog import Catalog
from recio._datasets.part import Part
from recio._errors import FormatError, LocatedError, StorageError, UnsuitableError
from recio._recordio.detection_labels import are_detection_labels
from recio._recordio.footer import split_body
from recio._recordio.frames import ImageFields
from recio._recordio.insightface import has_property_file
from recio._storage.urls import Place
from recio._storage.waiting import all_at_once

_SAMPLED_RECORDS = 32

Labels = Sequence[NDArray[np.float32]]


class Labelling(NamedTuple):
    """A kind of the Loader's `labels`, or None if the first of several values may or may not be a class."""

    kind: str | None
    path: Place  # of a file that shows it
    example: str = ""

    def settled(self) -> str:
        if self.kind is None:
            raise UnsuitableError(
                f'its records have several labels, such as {self.example}. Pass labels="vector" for all of them, or '
                'labels="class" if the first is the class and the rest is not needed.',
                self.path,
            )
        return self.kind


def labelling_of(catalog: Catalog) -> Labelling:
    parts = catalog.parts
    if wide := [part for part in parts if part.sampled_label_count > 1 and not part.has_metadata]:
        sample = [np.ravel(np.float32(fields[0])) for fields in _sample(wide, _SAMPLED_RECORDS)]
        longest = max(sample, key=len, default=np.empty(0))
        example = " ".join(f"{value:g}" for value in longest[:8]) + " ..." * (len(longest) > 8)
        return Labelling(_kind_of_several(sample, wide[0]), wide[0].path, example)
    first_labels = {label for part in parts for label in part.sampled_first_labels}
    if any(np.isfinite(label) and label % 1 for label in first_labels):
        return Labelling("vector", parts[0].path)
    # Records with nothing but a map get the label 0.
    has_only_maps = first_labels == {0} and any(map(_has_map, _sample(parts, 1)))
    return Labelling("segmentation" if has_only_maps else "class", parts[0].path)


def _kind_of_several(sample: Labels, part: Part) -> str | None:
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


def _are_indicators(sample: Labels) -> bool:
    """Whether each value says if a class is present: 1, or else 0 or -1."""
    if len({len(label) for label in sample}) != 1 or len(sample[0]) < 2 or not np.isin(sample, (-1, 0, 1)).all():
        return False
    # Of two values the first may well be a class, as in InsightFace's [identity, 1].
    pairs = {tuple(label[:2] == 1) for label in sample}
    return len(sample[0]) > 2 or pairs - {(True, True)} == {(True, False), (False, True)}


def _has_map(fields: ImageFields) -> bool:
    try:
        return bool(split_body(fields[3]).segmentation)
    except FormatError:  # reported in its batch
        return False


def _sample(parts: Sequence[Part], count: int) -> list[ImageFields]:
    """Evenly spaced, as records that are sorted can look one-hot by chance."""
    starts = np.cumsum([0, *map(len, parts)])

    def record_at(place: int) -> ImageFields | None:
        number = int(starts.searchsorted(place, "right")) - 1
        try:
            return parts[number].record(place - int(starts[number]))
        except StorageError:
            raise
        except LocatedError:  # reported in its batch
            return None

    places = np.unique(np.linspace(0, starts[-1] - 1, count).astype(int)).tolist()
    found = all_at_once(record_at, places) if any(part.is_remote for part in parts) else map(record_at, places)
    return list(filter(None, found))
