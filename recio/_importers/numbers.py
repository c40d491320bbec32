"""The numbers of a .lst or .csv, with either decimal mark."""

import re
import unicodedata
from collections.abc import Iterable
from pathlib import Path

import numpy as np

from recio._errors import FormatError

NUMBER = re.compile(r"[+-]?(\d+[.,]?\d*|[.,]\d+)([eE][+-]?\d{1,3})?")
# A thousand and a bit, or one and a bit?
_AMBIGUOUS = re.compile(r"[+-]?[1-9]\d{0,2}([.,])\d{3}")


def list_error(path: Path, line: int, problem: str) -> FormatError:
    return FormatError(f"line {line} {problem}. Correct that line.", path)


def is_number(cell: str) -> bool:
    return bool(NUMBER.fullmatch(_plain(cell)))


def _plain(cell: str) -> str:
    return cell if cell.isascii() else unicodedata.normalize("NFKC", cell).replace("\u2212", "-")


class NumberReader:
    def __init__(self, path: Path, label_cells: Iterable[str]) -> None:
        """The labels that are clear show which decimal mark the file uses."""
        self._path = path
        uses_commas = any("," in cell and is_number(cell) and not _AMBIGUOUS.fullmatch(cell) for cell in label_cells)
        self._decimal_mark = "," if uses_commas else "."
        self._line_of_key: dict[int, int] = {}

    def key(self, line: int, cell: str) -> int:
        key = self._number(line, cell, decimal_mark=None)
        if not key.is_integer() or not 0 <= key < 2**53:
            raise list_error(self._path, line, f"has the index {cell!r}, which must be a whole number from 0")
        if (first := self._line_of_key.setdefault(int(key), line)) != line:
            raise list_error(self._path, line, f"repeats the index {int(key)} of line {first}")
        return int(key)

    def label(self, line: int, cell: str) -> float:
        label = self._number(line, cell, self._decimal_mark)
        if abs(label) > 3e38 or (label.is_integer() and float(np.float32(label)) != label):
            problem = f"has the label {cell}, which float32 cannot hold; keep whole labels within 16777216"
            raise list_error(self._path, line, problem)
        return label

    def _number(self, line: int, cell: str, decimal_mark: str | None) -> float:
        if not is_number(cell):
            raise list_error(self._path, line, f"has {cell!r} where a number belongs")
        if (unclear := _AMBIGUOUS.fullmatch(_plain(cell))) and unclear[1] != decimal_mark:
            problem = f"has {cell!r}, whose mark could be for thousands or decimals; write it without grouping"
            raise list_error(self._path, line, problem)
        return float(_plain(cell).replace(",", "."))
