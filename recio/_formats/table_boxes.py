"""Boxes in a table: a row for each with its corners, or a list of them in one cell."""

import json
import re
from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from recio._data.cells import Categorical, Cells, RowError
from recio._data.numbers import decimal_mark_of, parse_number
from recio._errors import FormatError
from recio._formats.columns import LABEL_HEADER, Table, is_empty

_CORNERS = ["xmin ymin xmax ymax", "x1 y1 x2 y2", "left top right bottom"]
_CORNER_AND_SIZE = [
    f"{corner} {size}" for corner in ("x y", "xmin ymin", "left top") for size in ("w h", "width height")
]
_LIST_HEADER = re.compile(r"b?box(es)?|objects", re.IGNORECASE)
_SAMPLED_IMAGES = 100


class TableBoxes(NamedTuple):
    rows: NDArray[np.int64]  # of each box
    kinds: Cells
    corners: NDArray[np.float64]


def box_columns(table: Table, others: list[int]) -> list[int]:
    """Four that the header names as a box, or one that holds boxes. A third point shows landmarks."""
    places = {re.sub(r"^b?box|[ _.-]", "", table.names[column].lower()): column for column in others}
    for names in map(str.split, _CORNERS + _CORNER_AND_SIZE):
        if places.keys() >= set(names) and "x3" not in places:
            return [places[name] for name in names]
    holding = (column for column in others if _LIST_HEADER.fullmatch(table.names[column]))
    return [
        column
        for column in holding
        if not any(isinstance(cell, dict) and _key(cell, _LIST_HEADER) is None for cell in table.sample(column))
    ][:1]


def table_boxes(
    table: Table, columns: list[int], kinds: Cells, size_of: Callable[[int], tuple[int, int]]
) -> TableBoxes:
    """A row without numbers there is an image without objects. `size_of` gives a row's upright image's."""
    rows, own_kinds, boxes = [], [], []
    mark = decimal_mark_of(cell for column in columns for cell in table.columns[column]) if table.is_text else "."
    for row, (kind, *cells) in enumerate(zip(kinds, *(table.columns[column] for column in columns), strict=True)):
        try:
            for own_kind, box in _objects(kind, cells[0]) if len(cells) == 1 else [(kind, cells)]:
                if not all(map(is_empty, box)):
                    x, y, across, down = (
                        parse_number(mark, each) if isinstance(each, str) else float(each) for each in box
                    )
                    rows.append(row)
                    own_kinds.append(own_kind)
                    boxes.append((x, y, across, down))
        except (TypeError, ValueError, KeyError, RecursionError) as error:
            raise RowError(row, f"has no boxes of four numbers, each with a class ({error!s:.200})") from None
    corners, names = (
        np.reshape(boxes, (-1, 4)),
        " ".join(re.sub(r"^b?box|[ _.-]", "", table.names[each].lower()) for each in columns),
    )
    if len(corners) and names not in _CORNERS and _have_sizes(table, columns, corners, rows, size_of):
        corners[:, 2:] += corners[:, :2]
    listed = next((cells for cells in (table.columns[columns[0]], kinds) if isinstance(cells, Categorical)), None)
    return TableBoxes(np.array(rows, np.int64), Categorical(own_kinds, listed.names) if listed else own_kinds, corners)


def _objects(kind: Any, cell: Any) -> list[tuple[Any, Any]]:
    cell = [] if is_empty(cell) else json.loads(cell) if isinstance(cell, str) else cell
    if isinstance(cell, dict):  # of lists, as Hugging Face has them
        boxes = cell[_key(cell, _LIST_HEADER)]
        return _objects(cell[name] if (name := _key(cell, LABEL_HEADER)) else kind, boxes)
    if len(cell) and isinstance(cell[0], dict):
        return [each for entry in cell for each in _objects(kind, entry)]
    if len(cell) and not np.ndim(cell[0]):
        return [(kind, cell)]
    return list(zip(kind if np.ndim(kind) else [kind] * len(cell), cell, strict=True))


def _key(entry: dict[str, Any], pattern: re.Pattern[str]) -> str | None:
    return next(filter(pattern.fullmatch, entry), None)


def _have_sizes(table: Table, columns: list[int], boxes: Any, rows: list[int], size_of: Callable[[int], Any]) -> bool:
    """Whether they are x, y, width and height, and not corners. The header says so, or only one reading fits."""
    doubt = "x, y, width and height, or two corners"
    if boxes.max() <= 1:
        doubt = "fractions that start at the corner, or at the centre"
    elif len(columns) == 4 or (boxes[:, 2:] <= boxes[:, :2]).any():
        return True
    else:
        sizes = {row: size_of(row) for row in list(dict.fromkeys(rows))[:_SAMPLED_IMAGES]}
        ends = boxes[: (count := sum(row in sizes for row in rows))]
        if (ends[:, :2] + ends[:, 2:] > 1.05 * np.array([sizes[row] for row in rows[:count]])).any():
            return False
    remedy = "Name the columns xmin, ymin, xmax and ymax, or pass those to recio.Dataset as `boxes`."
    raise FormatError(f"the boxes in {table.shown(columns, True)} could be {doubt}. {remedy}", table.path)
