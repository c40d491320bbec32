"""Joining data sets, whose classes are matched by name."""

import copy
import itertools
from collections import Counter
from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray

from recio._data.catalog import Catalog
from recio._data.labelling import labelling_of
from recio._data.labels import UNLABELLED, Labels, numbers_of, plain_name
from recio._errors import UnsuitableError
from recio._recordio.detection_labels import parse_objects


def joined(catalogs: Sequence[Catalog]) -> Catalog:
    """The first one's classes keep their numbers, and new ones follow. Numbers without names stay as they are."""
    if len(catalogs) == 1:
        return catalogs[0]
    lists = [each.classes for each in catalogs]
    classes = lists[0] if all(lists) else None
    if classes and any(names is not classes and names != classes for names in lists):
        known = numbers_of(classes)
        added = {plain_name(name): name for names in lists for name in names or () if plain_name(name) not in known}
        classes = [*classes, *added.values()]
        catalogs = [renumbered(each, classes) for each in catalogs]
    selection = label_rows = None
    if any(each.selection is not None for each in catalogs):
        firsts = itertools.accumulate((each.starts[-1] for each in catalogs), initial=0)
        pairs = zip(catalogs, firsts, strict=False)
        selection = np.concatenate([each.entries(np.arange(len(each))) + first for each, first in pairs])
    if any(each.label_rows is not None for each in catalogs):
        rows = [np.zeros(len(each), np.int64) if each.label_rows is None else each.label_rows for each in catalogs]
        label_rows = np.concatenate(rows)
    parts = [part for each in catalogs for part in each.parts]
    whole = Catalog(parts, selection, [labels for each in catalogs for labels in each.new_labels], label_rows)
    whole.classes, whole.is_relabelled = classes, any(each.is_relabelled for each in catalogs)
    return whole


def renumbered(catalog: Catalog, classes: list[str]) -> Catalog:
    """The same records with the numbers that their classes have in this list."""
    own, known = catalog.classes or [], numbers_of(classes)
    if own == classes or not len(catalog):
        return catalog
    kind, path = labelling_of(catalog)[:2]
    is_start = own == classes[: len(own)]
    if is_start and kind != "vector":
        return catalog
    name, count = Counter(own).most_common(1)[0]
    if kind not in ("class", "boxes", "vector") or (not is_start and max(count, classes.count(name)) > 1):
        problem = "its classes are numbered otherwise than the others', and cannot be matched by name."
        raise UnsuitableError(f"{problem} Read or pack all with one list of `classes`.", path)
    numbers = np.array([known.get(name, known.get(plain_name(name))) for name in own] + [UNLABELLED], np.float32)

    def new_numbers(old: NDArray[np.float32]) -> NDArray[np.float32]:
        if not np.isin(old, np.arange(UNLABELLED, len(own))).all():
            raise UnsuitableError(
                "it has labels beyond its class names, so it cannot be joined. Run `recio check`.", path
            )
        return numbers.take(old.astype(int))

    def new_label(position: int) -> NDArray[np.float32]:
        label = np.array(catalog.label(position), np.float32, ndmin=1)
        if kind == "boxes" and (objects := parse_objects(label)) is not None:
            objects[:, 0] = new_numbers(objects[:, 0])
        elif kind == "vector" and len(label) == len(own) and np.isin(label, (0, 1)).all():
            return numbers[np.flatnonzero(label)]
        else:
            raise catalog.unsuitable(position, "its label holds neither boxes nor tags, to be matched by name.")
        return label

    if kind == "class":
        return catalog.with_labels(Labels(kind, new_numbers(catalog.first_labels()), classes=classes))
    sparse = {"width": len(classes), "is_sparse": True} if kind == "vector" else {}
    return catalog.with_labels(Labels.ragged(kind, map(new_label, range(len(catalog))), classes=classes, **sparse))


def with_classes(catalog: Catalog, classes: list[str] | None) -> Catalog:
    """Its own names must be among these. Numbers without names take them as they are."""
    if classes is None:
        return catalog
    known = numbers_of(classes)
    if unknown := [name for name in catalog.classes or () if plain_name(name) not in known]:
        raise UnsuitableError(f"its class {unknown[0]!r:.200} is not among `classes`. Add it.", catalog.parts[0].path)
    named = copy.copy(renumbered(catalog, classes) if catalog.classes else catalog)
    named.classes = classes
    return named
