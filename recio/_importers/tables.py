"""A .csv of image paths and labels, as spreadsheets save it."""

import csv
import logging
import re
import unicodedata
from pathlib import Path
from typing import NamedTuple

from recio._datasets.class_folders import IMAGE_SUFFIXES
from recio._errors import FormatError
from recio._importers.lst import Line
from recio._importers.numbers import NumberReader, is_number, list_error
from recio._storage.text import read_lines

_log = logging.getLogger("recio")

_PATH_HEADER = re.compile(r"(image|img|file)?[ _-]?(path|file|name|file[ _-]?(name|path))|image|img", re.IGNORECASE)
_LABEL_HEADER = re.compile(r"(label|class|target|category|identity).*", re.IGNORECASE)
_KEY_HEADER = re.compile(r"key|index|idx|id|", re.IGNORECASE)
_MOST_TITLE_ROWS = 20


class _Row(NamedTuple):
    number: int
    cells: list[str]


def read_csv(path: Path, classes: list[str] | None) -> tuple[list[Line], list[str] | None]:
    """Labels that are names become numbers: their place in `classes` or, without those, in sorted order."""
    header, rows, path_column = _layout(path)
    for row in rows:
        if any(row.cells[len(header) :]) or not all(row.cells[path_column : path_column + 1] or [""]):
            raise list_error(
                path,
                row.number,
                f"does not fit the {len(header)} columns, or has no path; quote cells that hold the separator",
            )
        row.cells.extend([""] * (len(header) - len(row.cells)))
    key_column, label_columns = _columns(path, header, rows, path_column)
    names = [row.cells[label_columns[0]] for row in rows]
    are_names = len(label_columns) == 1 and (
        set(names) <= set(classes or ()) or not _is_numeric(rows, label_columns[0])
    )
    if are_names:
        names = [unicodedata.normalize("NFC", name) for name in names]
        classes = classes or _class_names(path, names)
    numbers = {unicodedata.normalize("NFC", name): float(number) for number, name in enumerate(classes or ())}

    lines: list[Line] = []
    reader = NumberReader(path, (row.cells[column] for row in rows for column in label_columns))
    for place, (number, cells) in enumerate(rows):
        if are_names and names[place] not in numbers:
            problem = f"has the class {names[place]!r}, which is empty, has a line break or is not among the classes"
            raise list_error(path, number, problem)
        labels = (
            [numbers[names[place]]] if are_names else [reader.label(number, cells[column]) for column in label_columns]
        )
        lines.append(
            Line(
                number,
                place if key_column is None else reader.key(number, cells[key_column]),
                labels,
                cells[path_column],
            )
        )
    return lines, classes


def _is_numeric(rows: list[_Row], column: int) -> bool:
    """Mostly. The rest is then reported, line by line."""
    return sum(is_number(row.cells[column]) for row in rows) >= len(rows) / 2


def _columns(path: Path, header: list[str], rows: list[_Row], path_column: int) -> tuple[int | None, list[int]]:
    """The key column and the label columns: those named so, else the numeric ones, else what is left."""
    others = [
        column for column in range(len(header)) if column != path_column and any(row.cells[column] for row in rows)
    ]
    keys = [column for column in others if _KEY_HEADER.fullmatch(header[column])]
    others = [column for column in others if column not in keys]
    labels = [column for column in others if _LABEL_HEADER.fullmatch(header[column])]
    labels = labels or [column for column in others if _is_numeric(rows, column)] or others
    if not labels:
        raise FormatError("has no label column. Add one with the header 'label'.", path)
    if unused := [header[column] for column in others if column not in labels]:
        _log.warning("%s: the columns %s are left out; start a header with 'label' to keep it", path, unused)
    return next((column for column in keys if all(is_number(row.cells[column]) for row in rows)), None), labels


def _class_names(path: Path, names: list[str]) -> list[str]:
    classes = sorted(name for name in set(names) if name and "\n" not in name)
    first_spelling: dict[str, str] = {}
    for name in classes:
        letters = "".join(filter(str.isalnum, unicodedata.normalize("NFKC", name).casefold())) or name
        if (twin := first_spelling.setdefault(letters, name)) != name:
            _log.warning("%s: %r and %r are separate classes; if they are one, spell them alike", path, twin, name)
    return classes


def _layout(path: Path) -> tuple[list[str], list[_Row], int]:
    """The header, the rows below it and the column of paths, for the separator that gives the most columns."""
    lines = [f"{line}\n" for line in read_lines(path)]
    layouts = [layout for separator in ",;\t|" if (layout := _layout_with(_rows(lines, separator)))]
    if not layouts:
        raise FormatError(
            "has no column of image paths beside a column of labels. Give it the headers 'path' and 'label'.", path
        )
    return max(layouts, key=lambda layout: (any(map(_PATH_HEADER.fullmatch, layout[0])), len(layout[0])))


def _layout_with(rows: list[_Row]) -> tuple[list[str], list[_Row], int] | None:
    for place, (_, cells) in enumerate(rows[:_MOST_TITLE_ROWS]):
        if sum(map(bool, cells)) < 2:
            continue
        for column in (column for column, cell in enumerate(cells) if cell.lower().endswith(IMAGE_SUFFIXES)):
            has_header = place > 0 and len(rows[place - 1].cells) >= len(cells) and rows[place - 1].cells[column]
            return rows[place - 1].cells if has_header else ["label"] * len(cells), rows[place:], column
        following = rows[place + 1].cells if place + 1 < len(rows) else None
        if following and not any(cell.lower().endswith(IMAGE_SUFFIXES) for cell in following):
            for column in (column for column, cell in enumerate(cells) if _PATH_HEADER.fullmatch(cell)):
                return cells, rows[place + 1 :], column
    return None


def _rows(lines: list[str], separator: str) -> list[_Row]:
    try:
        reader = csv.reader(lines, delimiter=separator, skipinitialspace=True)
        rows = [_Row(reader.line_num, [cell.strip("\ufeff\x1a").strip() for cell in cells]) for cells in reader]
    except csv.Error:
        return []
    return [row for row in rows if any(row.cells) and not row.cells[0].startswith("```")]
