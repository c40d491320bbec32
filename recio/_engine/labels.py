"""From the label values of a batch's records to its `labels` and `lengths`."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from recio import _native
from recio._arguments import one_of, whole_number
from recio._datasets.record_file import is_class
from recio._engine.rows import Rows
from recio._recordio.detection_labels import move_boxes, parse_objects

Labels = tuple[NDArray[Any], NDArray[np.int64]]


class BadLabelError(Exception):
    def __init__(self, row: int, problem: str) -> None:
        self.row, self.problem = row, problem


@dataclass(frozen=True)
class LabelFormat:
    kind: str
    width: int | None
    fill: float

    def __post_init__(self) -> None:
        if one_of("labels", self.kind, ("class", "vector", "boxes")) == "class" and self.width is not None:
            raise ValueError('label_width needs labels="vector" or "boxes"; with "class" a row has one label')
        if self.width is not None:
            whole_number("label_width", self.width, 1, _native.MAX_LABELS)

    def assemble(self, rows: Rows) -> Labels:
        return {"class": _classes, "vector": self._vectors, "boxes": self._boxes}[self.kind](rows)

    def _vectors(self, rows: Rows) -> Labels:
        labels = np.full((rows.count, self._width_for(rows.lengths, "values")), self.fill, np.float32)
        labels[:, 0] = rows.first_labels
        for row, values in rows.vectors.items():
            labels[row, : len(values)] = values
        return labels, rows.lengths

    def _boxes(self, rows: Rows) -> Labels:
        by_row: list[NDArray[np.float32]] = []
        for row in range(rows.count):
            objects = parse_objects(rows.vectors.get(row, rows.first_labels[row : row + 1]))
            if objects is None:
                raise BadLabelError(
                    row,
                    "this is no detection label (header width, object width of 5 or more, the rest of the header, "
                    'whole objects). Pass labels="vector" to see its values.',
                )
            if by_row and objects.shape[1] != by_row[0].shape[1]:
                widths = f"{objects.shape[1]} values each, and others in its batch {by_row[0].shape[1]}"
                raise BadLabelError(row, f"its objects have {widths}. Repack with one object width.")
            by_row.append(objects)
        counts = np.array([len(objects) for objects in by_row])
        # Checked before any are cropped away, so that an error does not depend on chance.
        self._width_for(counts, "objects")
        objects, row_of = np.concatenate(by_row), np.repeat(np.arange(rows.count), counts)
        visible = move_boxes(objects, rows.traces[row_of])
        lengths = np.bincount(row_of[visible], minlength=rows.count)
        width = self.width or max(int(lengths.max()), 1)
        labels = np.full((rows.count, width, objects.shape[1]), -1, np.float32)
        labels[np.arange(width) < lengths[:, None]] = objects[visible]
        return labels, lengths

    def _width_for(self, lengths: NDArray[np.int64], what: str) -> int:
        longest = int(lengths.argmax())
        if self.width and lengths[longest] > self.width:
            problem = f"the label has {lengths[longest]} {what}, more than label_width={self.width}. Raise label_width."
            raise BadLabelError(longest, problem)
        return self.width or int(lengths[longest])


def _classes(rows: Rows) -> Labels:
    for row in np.flatnonzero(~is_class(rows.first_labels)).tolist():
        raise BadLabelError(row, f'the label {rows.first_labels[row]!s} is not a class number. Pass labels="vector".')
    return rows.first_labels.astype(np.int64), rows.lengths
