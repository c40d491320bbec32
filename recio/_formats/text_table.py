"""A .csv, .jsonl or other list as a Table. The csv module parses; this finds the separator and the header."""

import contextlib
import csv
import itertools
import json
from array import array
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import Any

from recio._data.cells import CHUNK_ROWS, Texts, as_cells
from recio._data.numbers import is_number
from recio._errors import FormatError
from recio._formats.columns import ANY_HEADER, KEY_HEADER, LABEL_HEADER, PATH_HEADER, Table
from recio._formats.flags import Flags, places_of
from recio._formats.image_files import SAMPLED_NAMES, ImageFinder, is_image_name, mentions_image
from recio._storage.text import MOST_LINE_CHARACTERS, STRAY_MARKS
from recio._wording import counted

Row = list[str]

_SEPARATORS = "\t;,| "
_MOST_CELLS_TRIED = 64


class QuoteError(FormatError):
    """A file with tabs may use no quoting at all."""


def read_json_lines(path: Path, lines: Iterable[str]) -> Table:
    columns: dict[str, list[object]] = {}
    numbers = array("q")
    for number, line in enumerate(lines, 1):
        if text := line.strip(STRAY_MARKS + " \t"):
            try:
                if not isinstance(row := json.loads(text), dict):
                    raise ValueError(f"it is a {type(row).__name__}")
            except (ValueError, RecursionError) as error:
                raise FormatError(f"line {number} is no JSON object ({error}). Put one on each line.", path) from None
            for name in row.keys() - columns.keys() and row:
                columns.setdefault(name, [None] * len(numbers))
            for name, cells in columns.items():
                cells.append(row.get(name))
            numbers.append(number)
    return Table(path, list(columns), [as_cells(*each) for each in columns.items()], ("line", numbers))


def read_separated(
    path: Path, head: list[str], lines: Iterable[str], flags: Flags, finder: ImageFinder, quoting: int
) -> Table:
    """`head` are the first of the `lines`."""
    with _long_cells():
        tried = {separator: _split(head, separator, quoting) for separator in _SEPARATORS}
        separator = max(tried, key=lambda each: _merit(list(tried[each].values()), each, flags, finder))
        header, start = _header_and_start(path, tried[separator], flags, finder)
        table = Table(path, header, [Texts() for _ in header], ("line", array("q")), is_text=True)
        texts = (line.strip(STRAY_MARKS if separator != " " else STRAY_MARKS + " ") + "\n" for line in lines)
        reader = csv.reader(itertools.islice(texts, start - 1, None), **_dialect(separator, quoting), strict=True)
        while True:
            first, rows = start + reader.line_num, list[Row]()
            try:
                rows.extend(itertools.islice(reader, CHUNK_ROWS))
            except csv.Error as error:
                line = first + sum(map(_line_count, rows))
                problem = f"line {line} has a quote that is not closed, or not doubled ({error}). Correct its quotes."
                raise QuoteError(problem, path) from None
            if not rows:
                return table
            _append(table, rows, first, is_multiline=start + reader.line_num - first > len(rows), separator=separator)


@contextlib.contextmanager
def _long_cells() -> Iterator[None]:
    """The limit is the process's, and a run-length mask in a cell is beyond its default."""
    before = csv.field_size_limit(max(csv.field_size_limit(), MOST_LINE_CHARACTERS))
    try:
        yield
    finally:
        csv.field_size_limit(before)


def _dialect(separator: str, quoting: int) -> dict[str, Any]:
    return {"delimiter": separator, "skipinitialspace": True, "quoting": quoting}


def _split(head: list[str], separator: str, quoting: int) -> dict[int, Row]:
    """The first rows that hold anything, by their first line."""
    reader = csv.reader((line.strip(STRAY_MARKS + " ") + "\n" for line in head), **_dialect(separator, quoting))
    rows, line = dict[int, Row](), 1
    with contextlib.suppress(csv.Error):  # reported if this is the separator
        for cells in reader:
            if any(row := list(map(str.strip, cells))) and len(rows) < SAMPLED_NAMES:
                rows[line] = row
            line = reader.line_num + 1
    return rows


def _merit(rows: list[Row], separator: str, flags: Flags, finder: ImageFinder) -> tuple[int, ...]:
    """The separator is the one with which most rows name a file; or else that shows a header, or names images."""
    found = sum(any(map(finder.finds, row[:_MOST_CELLS_TRIED])) for row in rows)
    named = sum(len(row) > 1 and any(map(is_image_name, row)) for row in rows)
    # Spaces also lie within cells.
    return (
        found - (separator == " ") * len(rows) // 2,
        any(_is_header(row, flags) for row in rows),
        named > 0,
        separator != " ",
    )


def _is_header(row: Row, flags: Flags) -> bool:
    names = [each for each in (flags.path_column, *(flags.label_column or ())) if isinstance(each, str)]
    is_known = any(word.fullmatch(cell) for cell in row if cell for word in (PATH_HEADER, LABEL_HEADER, KEY_HEADER))
    return (is_known or any(places_of(name, row) for name in names)) and not any(map(is_image_name, row))


def _header_and_start(path: Path, rows: dict[int, Row], flags: Flags, finder: ImageFinder) -> tuple[Row, int]:
    """The data start below the header, or else at the first row that names an image. What is above is a title."""
    naming = [line for line, row in rows.items() if any(is_image_name(cell) or finder.finds(cell) for cell in row)]
    width = max((_filled_width(rows[line]) for line in naming[:3]), default=1)
    start = next((line for line in naming if width == 1 or sum(map(bool, rows[line])) > 1 or len(rows[line]) > 1), None)
    above = [line for line in rows if start is None or line < start]
    wide = [line for line in above if sum(map(bool, rows[line])) >= min(width, 2)]
    if headers := [line for line in wide if _is_header(_cells_of_its_own(rows[line], rows.values()), flags)]:
        header, above = rows[headers[-1]], above[: above.index(headers[-1])]
        start = headers[-1] + _line_count(header)
    elif start is None:
        remedy = "Name their column with --path-column (path_column=), and their folder with --root (root=)."
        raise FormatError(
            f"has no header that recio knows, and no row that names an image in {finder.root.absolute()}. {remedy}",
            path,
        )
    else:
        header = rows[wide[-1]] if wide and len(rows[wide[-1]]) >= width else [""] * len(rows[start])
    data = [row for line, row in rows.items() if line >= start]
    for line in above:
        is_comment = rows[line][0].startswith("#") and not any(map(mentions_image, rows[line]))
        is_odd_header = rows[line] is header and not all(map(ANY_HEADER.fullmatch, header))
        if not is_comment and (is_odd_header or _could_be_data(rows[line], data)):
            problem = f"line {line}, {rows[line]!r:.100}, may be a title, a header or a mistyped row."
            raise FormatError(f"{problem} Correct or delete it, or name a column of it with --path-column.", path)
    return header, start


def _cells_of_its_own(row: Row, rows: Iterable[Row]) -> Row:
    """A class may be called "image". Then other rows have it in that column too."""
    others = [other for other in rows if other != row]
    return [cell for place, cell in enumerate(row) if all(other[place : place + 1] != [cell] for other in others)]


def _could_be_data(row: Row, data: list[Row]) -> bool:
    """Whether it names an image; or is as wide as the data, and has a number where they have, or a value of theirs."""
    cells = [
        (cell, other[place]) for other in data if len(other) == len(row) > 1 for place, cell in enumerate(row) if cell
    ]
    is_alike = any(ours == theirs or (is_number(ours) and is_number(theirs)) for ours, theirs in cells)
    return any(map(mentions_image, row)) or (is_alike and sum(map(bool, row)) > 1)


def _append(table: Table, rows: list[Row], first: int, is_multiline: bool, separator: str) -> None:
    """Most chunks are regular, and need no look at each row."""
    width, numbers = len(table.names), table.origins[1]
    columns = [list(map(str.strip, cells)) for cells in zip(*rows, strict=False)]
    is_regular = not is_multiline and set(map(len, rows)) == {width} and any(map(all, columns))
    if is_regular and table.names not in rows:
        numbers.extend(range(first, first + len(rows)))
    else:
        kept = []
        for line, raw in zip(itertools.accumulate(map(_line_count, rows), initial=first), rows, strict=False):
            if any(row := list(map(str.strip, raw))) and row != table.names:  # joined files repeat their header
                _check(table, row, line, separator)
                kept.append((row + [""] * width)[:width])
                numbers.append(line)
        columns = list(map(list, zip(*kept, strict=True)))
    for texts, cells in zip(table.columns, columns, strict=False):
        texts.extend(cells)


def _check(table: Table, row: Row, line: int, separator: str) -> None:
    if any(row[len(table.names) :]) or (separator == " " and len(row) < len(table.names)):
        problem = f"line {line} does not fit the {counted(len(table.names), 'column')}."
        raise FormatError(f"{problem} Put quotes around cells that hold {separator!r}.", table.path)
    later = [each for cell in row for each in cell.split("\n")[1:]]
    if any(
        each.count(separator) >= len(table.names) - 1 > 0 and (mentions_image(each) or len(later) > 1) for each in later
    ):
        raise QuoteError(f"line {line} has a quote that takes in the rows below it. Close or double it.", table.path)


def _line_count(row: Row) -> int:
    return 1 + sum(cell.count("\n") for cell in row)


def _filled_width(row: Row) -> int:
    return max(place for place, cell in enumerate(row, 1) if cell)
