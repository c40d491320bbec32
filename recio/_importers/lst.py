"""The .lst: an index, one or more labels and a path on each line, as people really save it."""

import csv
import re
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import NamedTuple

from recio._errors import FormatError
from recio._importers.numbers import NUMBER, NumberReader, is_number, list_error
from recio._storage.text import read_lines

_MOST_TITLE_LINES = 10


class Line(NamedTuple):
    number: int
    key: int
    labels: list[float]
    path: str


def lst_line(key: int, labels: Iterable[float], path: str) -> str:
    return "\t".join([str(key), *(f"{label:f}" for label in labels), path]) + "\n"


def read_lst(path: Path) -> list[Line]:
    lines: list[Line] = []
    rows = list(_rows(path))
    numbers = NumberReader(path, (cell for _, cells in rows for cell in cells[1:-1]))
    for number, cells in rows:
        if not lines and number <= _MOST_TITLE_LINES and not any(map(is_number, cells[:2])):
            continue
        if len(cells) < 3 or is_number(cells[-1]):
            problem = f"needs an index, labels and a path, with tabs between them, but is {cells!r:.80}"
            raise list_error(path, number, problem)
        labels = [numbers.label(number, cell) for cell in cells[1:-1]]
        lines.append(Line(number, numbers.key(number, cells[0]), labels, cells[-1]))
    if not lines:
        raise FormatError("lists no images. Each line needs an index, labels and a path, with tabs between them.", path)
    return lines


def image_path(root: Path, listed: str) -> Path:
    """A backslash separates folders, unless a file really has it in its name."""
    return root / (listed.replace("\\", "/") if "\\" in listed and not (root / listed).exists() else listed)


def _rows(path: Path) -> Iterator[tuple[int, list[str]]]:
    try:
        for number, text in enumerate(read_lines(path), 1):
            cells = _cells(text.strip("\ufeff\x1a "))
            while cells and not cells[-1]:
                cells.pop()
            if cells and not cells[0].startswith(("#", "```")):
                yield number, cells
    except csv.Error as error:
        raise FormatError(f"is not a list of images ({error}). Check the path.", path) from None


def _cells(line: str) -> list[str]:
    """What follows the index is the separator. A path may hold any of the others."""
    after_index = re.match(r'"?[^\s;|,"]*"? *([;|,])', line)
    separator = "\t" if "\t" in line else after_index[1] if after_index else None
    if separator is None:
        numbers = re.match(rf"(?:{NUMBER.pattern}\s+)*", line)
        end = numbers.end() if numbers else 0
        return [*line[:end].split(), line[end:].strip('"')]
    # A quote is part of a name unless quotes surround the cell.
    is_quoted = (
        line.startswith('"') or line.rstrip(separator).endswith('"') or f'{separator}"' in line.rpartition(separator)[0]
    )
    cells = next(csv.reader([line], delimiter=separator, skipinitialspace=True)) if is_quoted else line.split(separator)
    return [cell.strip() for cell in cells]
