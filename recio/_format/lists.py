"""The .lst: an index, one or more labels and a path on each line, as people really save it."""

import csv
import re
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import NamedTuple

import numpy as np

from recio._errors import FormatError
from recio._format.text import open_text

_MOST_TITLE_LINES = 10
_NUMBER = re.compile(r"[+-]?(\d+[.,]?\d*|[.,]\d+)([eE][+-]?\d{1,3})?")
# A thousand and a bit, or one and a bit?
_AMBIGUOUS = re.compile(r"[1-9]\d{0,2},\d{3}")


class Line(NamedTuple):
    number: int
    key: int
    labels: list[float]
    path: str


def lst_line(key: int, labels: Iterable[float], path: str) -> str:
    return "\t".join([str(key), *(f"{label:f}" for label in labels), path]) + "\n"


def read_lst(path: Path) -> list[Line]:
    lines: list[Line] = []
    first_use: dict[int, int] = {}
    for number, cells in _rows(path):
        if not lines and number <= _MOST_TITLE_LINES and not any(map(_NUMBER.fullmatch, cells[:2])):
            continue
        if len(cells) < 3 or _NUMBER.fullmatch(cells[-1]):
            raise list_error(
                path, number, f"needs an index, labels and a path, with tabs between them, but is {cells!r:.80}"
            )
        key = parse_key(path, number, cells[0], first_use)
        lines.append(Line(number, key, [parse_label(path, number, cell) for cell in cells[1:-1]], cells[-1]))
    if not lines:
        raise FormatError("lists no images. Each line needs an index, labels and a path, with tabs between them.", path)
    return lines


def image_path(root: Path, listed: str) -> Path:
    """A backslash separates folders, unless a file really has it in its name."""
    return root / (listed.replace("\\", "/") if "\\" in listed and not (root / listed).exists() else listed)


def parse_number(path: Path, line: int, cell: str) -> float:
    if _AMBIGUOUS.fullmatch(cell):
        raise list_error(
            path, line, f"has {cell!r}, whose comma could mark thousands or decimals; use plain digits and a point"
        )
    if not _NUMBER.fullmatch(cell):
        raise list_error(path, line, f"has {cell!r} where a number belongs")
    return float(cell.replace(",", "."))


def is_number(cell: str) -> bool:
    return bool(_NUMBER.fullmatch(cell))


def parse_key(path: Path, line: int, cell: str, first_use: dict[int, int]) -> int:
    """`first_use` has the line of each key so far."""
    key = parse_number(path, line, cell)
    if not key.is_integer() or not 0 <= key < 2**53:
        raise list_error(path, line, f"has the index {cell!r}, which must be a whole number from 0")
    if first_use.setdefault(int(key), line) != line:
        raise list_error(path, line, f"repeats the index {int(key)} of line {first_use[int(key)]}")
    return int(key)


def parse_label(path: Path, line: int, cell: str) -> float:
    label = parse_number(path, line, cell)
    if abs(label) > 3e38 or (label.is_integer() and float(np.float32(label)) != label):
        raise list_error(
            path, line, f"has the label {cell}, which float32 cannot hold; keep whole labels within 16777216"
        )
    return label


def list_error(path: Path, line: int, problem: str) -> FormatError:
    return FormatError(f"line {line} {problem}. Correct that line.", path)


def _rows(path: Path) -> Iterator[tuple[int, list[str]]]:
    try:
        with open_text(path) as file:
            for number, text in enumerate(file, 1):
                cells = _cells(text.strip("\ufeff\x1a\r\n "))
                while cells and not cells[-1]:
                    cells.pop()
                if cells and not cells[0].startswith(("#", "```")):
                    yield number, cells
    except OSError as error:
        raise FormatError(f"cannot be read ({error.strerror}). Check the path.", path) from None
    except csv.Error as error:
        raise FormatError(f"is not a list of images ({error}). Check the path.", path) from None


def _cells(line: str) -> list[str]:
    """What follows the index is the separator. A path may hold any of the others."""
    after_index = re.match(r'"?[^\s;|,"]*"? *([;|,])', line)
    separator = "\t" if "\t" in line else after_index[1] if after_index else None
    if separator is None:
        numbers = re.match(rf"(?:{_NUMBER.pattern}\s+)*", line)
        end = numbers.end() if numbers else 0
        return [*line[:end].split(), line[end:].strip('"')]
    # A quote is part of a name unless quotes surround the cell.
    is_quoted = (
        line.startswith('"') or line.rstrip(separator).endswith('"') or f'{separator}"' in line.rpartition(separator)[0]
    )
    cells = next(csv.reader([line], delimiter=separator, skipinitialspace=True)) if is_quoted else line.split(separator)
    return [cell.strip() for cell in cells]
