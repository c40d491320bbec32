"""The numbers of a list, with either decimal mark."""

import functools
import re
import unicodedata
from collections.abc import Iterable
from pathlib import Path

import numpy as np

from recio._importers.lines import list_error

NUMBER = re.compile(r"[+-]?(\d+([.,]\d*)?|[.,]\d+)([eE][+-]?\d{1,3})?")
# A thousand and a bit, or one and a bit?
_AMBIGUOUS = re.compile(r"[+-]?[1-9]\d{0,2}([.,])\d{3}")
_MOST_EXACT_DIGITS = 15
_REMEMBERED_LABELS = 1 << 15


def is_number(cell: str) -> bool:
    return cell.isdecimal() or bool(NUMBER.fullmatch(_plain(cell)))


def _plain(cell: str) -> str:
    """East Asian keyboards type wide digits and points, and some locales a minus sign of its own."""
    return cell if cell.isascii() else unicodedata.normalize("NFKC", cell).replace("\u2212", "-")


def is_plain_key(cell: str) -> bool:
    """Whether it is digits alone, and few enough to need no further check."""
    return cell.isdecimal() and len(cell) <= _MOST_EXACT_DIGITS


def has_decimal_comma(cell: str) -> bool:
    return "," in cell and is_number(cell) and not _AMBIGUOUS.fullmatch(cell)


class NumberReader:
    """Turns the cells of one list into keys and labels. Its errors name the line."""

    def __init__(self, path: Path, label_cells: Iterable[str]) -> None:
        """The labels that are clear show which decimal mark the file uses."""
        self._path = path
        decimal_mark = "," if any(map(has_decimal_comma, label_cells)) else "."
        # Most lists repeat a few labels.
        self._label = functools.lru_cache(_REMEMBERED_LABELS)(functools.partial(parse_label, decimal_mark))
        self._line_of_key: dict[int, int] = {}

    def key(self, line: int, cell: str) -> int:
        try:
            key = int(cell) if is_plain_key(cell) else _key(cell)
        except ValueError as problem:
            raise list_error(self._path, line, str(problem)) from None
        if (first := self._line_of_key.setdefault(key, line)) != line:
            raise list_error(self._path, line, f"repeats the index {key} of line {first}")
        return key

    def labels(self, line: int, cells: Iterable[str]) -> tuple[float, ...]:
        try:
            return tuple(map(self._label, cells))
        except ValueError as problem:
            raise list_error(self._path, line, str(problem)) from None


def _key(cell: str) -> int:
    key = _number(cell, decimal_mark=None)
    if not key.is_integer() or not 0 <= key < 2**53:
        raise ValueError(f"has the index {cell!r:.80}, which must be a whole number from 0")
    return int(key)


def parse_label(decimal_mark: str, cell: str) -> float:
    """ValueError says what is wrong with the cell."""
    label = _number(cell, decimal_mark)
    if abs(label) > 3e38 or (abs(label) > 2**24 and label.is_integer() and float(np.float32(label)) != label):
        raise ValueError(f"has the label {cell:.80}, which float32 cannot hold; keep whole labels within 16777216")
    return label


def _number(cell: str, decimal_mark: str | None) -> float:
    if not is_number(cell):
        raise ValueError(f"has {cell!r:.80} where a number belongs")
    if (unclear := _AMBIGUOUS.fullmatch(_plain(cell))) and unclear[1] != decimal_mark:
        raise ValueError(f"has {cell!r}, whose mark could be for thousands or decimals; write it without grouping")
    return float(_plain(cell).replace(",", "."))
