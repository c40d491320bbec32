"""From the values of an archive's label field to labels: numbers, names, and lists of either."""

import logging
from array import array
from collections.abc import Iterable, Sequence
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from recio import _native
from recio._errors import FormatError
from recio._importers.class_names import can_name_class, checked_names, composed, numbers_of
from recio._importers.flags import SourceFlags
from recio._importers.numbers import is_number, parse_label
from recio._importers.tags import MultiHot, likely_separator, sorted_tags, split_tags
from recio._recordio.classes import checked_classes
from recio._wording import there_are

_log = logging.getLogger("recio")

_UNLABELLED = "-1"  # in Hugging Face's test splits

Value = str | tuple[str, ...] | None  # with numbers as text


class ValueLabels:
    """Each row's labels, or a text that says why it has none. Equal values are kept once."""

    def __init__(self, path: Path, values: Iterable[object], own_classes: list[str] | None, flags: SourceFlags) -> None:
        """`own_classes` name the numbers. With --classes they are numbered anew."""
        places: dict[Value, int] = {}
        self._places = array("q", (places.setdefault(_as_value(value), len(places)) for value in values))
        self._own_classes, self._separator = own_classes, flags.columns.tags
        self.are_absent = list(places) == [None]
        cells = {cell for value in places for cell in self._cells(value)}
        is_numeric = (
            2 * sum(map(is_number, cells)) >= len(cells) and not cells <= numbers_of(flags.classes or []).keys()
        )
        self._are_names = bool(own_classes or self._separator) or not is_numeric
        self.classes = flags.classes or (own_classes and checked_classes(own_classes, path))
        if self._are_names and not self.classes:
            self.classes = checked_names(path, sorted_tags(filter(can_name_class, cells))) or None
            if not self._separator and (
                mark := likely_separator({each for each in places if isinstance(each, str)}, False)
            ):
                _log.warning("%s: each label is read as one class; if they hold tags, pass --tags '%s'", path, mark)
        if own_classes and _UNLABELLED in cells:
            _log.warning("%s: some samples have the label -1, which marks them as unlabelled", path)
        self._numbers = numbers_of(self.classes or [])
        self._labels = [(0.0,)] if self.are_absent else list(map(self._labels_or_problem, places))
        if all(isinstance(each, str) for each in self._labels):
            raise FormatError(f"its first sample {self._labels[0]}. Check --label-column and --classes.", path)

    def __getitem__(self, row: int) -> Sequence[float] | str:
        return self._labels[self._places[row]]

    def firsts(self) -> NDArray[np.float64]:
        return np.array([0.0 if isinstance(each, str) else each[0] for each in self._labels]).take(self._places)

    def _cells(self, value: Value) -> Sequence[str]:
        cells = [value] if isinstance(value, str) else value or ()
        return [tag for cell in cells for tag in split_tags(cell, self._separator)] if self._separator else cells

    def _labels_or_problem(self, value: Value) -> Sequence[float] | str:
        cells = self._cells(value)
        if value is None or not (cells or self._are_names):
            return "has no label"
        if self._own_classes and value == _UNLABELLED:
            return (-1.0,)
        try:
            labels: Sequence[float]
            if not self._are_names:
                labels = [parse_label(".", cell) for cell in cells]
                if self.classes and labels[0] not in range(len(self.classes)):
                    return f"has the label {labels[0]:g}, but {there_are(len(self.classes), 'class name')}"
            elif isinstance(value, str) and not self._separator:
                labels = (float(self._class_of(value)),)
            else:
                labels = MultiHot(map(self._class_of, cells), len(self.classes or ()))
        except ValueError as problem:
            return str(problem)
        return labels if 0 < len(labels) <= _native.MAX_LABELS else f"has {len(labels):,} labels"

    def _class_of(self, cell: str) -> int:
        if self._own_classes and cell.isdecimal() and int(cell) < len(self._own_classes):
            if self.classes == self._own_classes:  # in which a name may repeat
                return int(cell)
            cell = self._own_classes[int(cell)]
        if (number := self._numbers.get(composed(cell))) is None:
            raise ValueError(
                f"has the class {cell!r:.80}, which is empty, has a line break or is not among the classes"
            )
        return number


def _as_value(value: object) -> Value:
    """Anything deeper than a list of plain values is no label."""
    if isinstance(value, list):
        cells = tuple(cell for cell in map(_as_value, value) if isinstance(cell, str))
        return cells if len(cells) == len(value) else None
    if isinstance(value, dict | bytes) or value is None:
        return None
    return composed(str(int(value) if isinstance(value, bool) else value).strip())
