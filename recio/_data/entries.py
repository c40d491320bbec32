"""From the arguments of `Dataset` to a table."""

import os
from collections.abc import Callable, Iterable, Mapping
from pathlib import Path
from typing import Any

import numpy as np

from recio._data.boxes import Boxes, boxes_from
from recio._data.cells import Cells, RowError, Rows, as_cells, as_columns
from recio._data.columns import Files, column_of
from recio._data.labels import whole_labels
from recio._data.table import TablePart
from recio._errors import UnsuitableError
from recio._recordio.classes import checked_classes, read_class_names
from recio._storage.urls import refuse_url

IN_MEMORY = Path("<memory>")


def given_classes(classes: Iterable[str] | str | os.PathLike[str] | None) -> list[str] | None:
    """From a list of names, or a file with one on each line."""
    if isinstance(classes, str | os.PathLike):
        return checked_classes(read_class_names(Path(classes)), Path(classes))
    return None if classes is None else checked_classes(classes)


def plain_entries(given: dict[str, Any]) -> dict[str, Any]:
    """Each argument as cells, which later changes to the user's lists do not reach. `meta` may be a dict of them."""
    if given["images"] is None:
        raise TypeError("images must be paths, encoded bytes or an array of pixels")
    is_table = isinstance(given["meta"], Mapping) or hasattr(given["meta"], "columns")
    entries = {
        name: as_columns(values) if name == "meta" and is_table else as_cells(name, values)
        for name, values in given.items()
        if values is not None
    }
    if not (count := len(entries["images"])):
        raise ValueError("images is empty; give at least one")
    for name, entry in entries.items():
        for cells in entry.values() if isinstance(entry, dict) else [entry]:
            if len(cells) != count:
                raise ValueError(f"{name} has {len(cells):,} entries for {count:,} images. Give one for each image.")
    return entries


def table_of_entries(entries: dict[str, Any], root: Path, classes: list[str] | None) -> TablePart:
    refuse_url(entries["images"][0], "Download the images, or pack them into a .rec or tars and upload those.")
    made: dict[str, Any] = {}
    makers: dict[str, Callable[[Any], Any]] = {
        "images": lambda cells: column_of("image", cells, root),
        "segmentation": lambda cells: column_of("map", cells, root, holds_ids=True),
        "paired": lambda cells: column_of("second picture", cells, root),
        "labels": lambda cells: whole_labels(cells, classes),
        "boxes": lambda cells: _boxes(cells, classes or (made.get("labels") and made["labels"].classes)),
        "meta": lambda cells: (Rows(cells) if cells else None) if isinstance(cells, dict) else _dicts(cells),
    }
    for name, make in makers.items():
        try:
            made[name] = make(entries[name]) if name in entries else None
        except RowError as error:
            raise UnsuitableError(f"entry {error.row} of {name} {error.problem}.") from None
    path = root if isinstance(made["images"], Files) else IN_MEMORY
    others = {name: made[name] for name in ("labels", "boxes", "meta")}
    return TablePart(path, made["images"], maps=made["segmentation"], pairs=made["paired"], classes=classes, **others)


def _dicts(cells: Cells) -> Cells:
    for row, cell in enumerate(cells):
        if not isinstance(cell, Mapping | None):
            raise RowError(row, f"is {cell!r:.80}, not a dict")
    return [None if cell is None else dict(cell) for cell in cells]


def _boxes(cells: Cells, classes: list[str] | None) -> Boxes:
    owners, kinds, corners = [], [], []
    for row, own in enumerate(cells):
        for box in () if own is None else own.tolist() if hasattr(own, "tolist") else own:
            try:
                kind, *values = box
                corners.append([float(value) for value in values])
            except (TypeError, ValueError):
                corners.append([])
            if not 4 <= len(corners[-1]) == len(corners[0]):
                raise RowError(row, f"has {box!r:.80}, not rows of class, xmin, ymin, xmax, ymax of one length")
            owners.append(row)
            kinds.append(kind.item() if isinstance(kind, np.generic) else kind)
    try:
        return boxes_from(len(cells), owners, kinds, corners, classes)
    except RowError as error:
        raise RowError(owners[error.row], error.problem) from None
