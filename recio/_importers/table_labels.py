"""From a table of images and labels, in any order of columns, to the lines to pack."""

import itertools
import logging
import re
import unicodedata
from collections.abc import Iterable, Sequence
from pathlib import Path

from recio._errors import FormatError
from recio._importers.columns import Columns, choose_columns
from recio._importers.flags import ColumnFlags
from recio._importers.lines import Line, Reporter, list_error
from recio._importers.numbers import NumberReader
from recio._importers.table import Table
from recio._importers.tags import MultiHot, sorted_tags, split_tags

_log = logging.getLogger("recio")

_MOST_TWINS_SHOWN = 5
_FORMATTED_NUMBER = re.compile(r"[+-]?[$€£]?\d{1,3}([.,'\u2019\s]\d{3})*([.,]\d+)?\s?[%€]?")

Labelled = tuple[Iterable[Sequence[float]], list[str] | None]  # each row's labels, and the classes


def lines_of(
    table: Table, classes: list[str] | None, flags: ColumnFlags, is_lst: bool, reporter: Reporter
) -> tuple[list[Line], list[str] | None]:
    """Labels that are names become numbers: their place in `classes` or, without those, in sorted order."""
    columns = choose_columns(table, flags, is_lst)
    reporter.say(_description(table, columns, flags))
    numbers = NumberReader(table.path, itertools.chain(*(table.columns[column] for column in columns.labels)))
    labels, classes = _labels(table, columns, classes, flags, numbers)
    keys = (
        range(len(table)) if columns.key is None else map(numbers.key, table.line_numbers, table.columns[columns.key])
    )
    line_numbers = reporter.progress(table.line_numbers, "reading labels")
    return list(map(Line, line_numbers, keys, labels, table.columns[table.layout.path_column])), classes


def _description(table: Table, columns: Columns, flags: ColumnFlags) -> str:
    uses = {
        "images from": [table.layout.path_column],
        "labels from" if flags.tags is None else "tags from": columns.labels,
        "class names from": [] if columns.names is None else [columns.names],
        "keys from": [] if columns.key is None else [columns.key],
        "not using": columns.unused,
    }
    taken = "; ".join(f"{use} {table.shown(own)}" for use, own in uses.items() if own)
    images = len(set(table.columns[table.layout.path_column]))
    repeats = f", which name only {images:,} images and each become a record" if images < len(table) else ""
    return f"{table.path}: {taken}; {len(table):,} rows from line {table.layout.first.number}{repeats}"


def _labels(
    table: Table, columns: Columns, classes: list[str] | None, flags: ColumnFlags, numbers: NumberReader
) -> Labelled:
    if not columns.labels:
        if flags.tags is not None:
            raise FormatError("has no column of tags. Leave out --tags, or name one with --label-column.", table.path)
        return [(0.0,)] * len(table), classes
    cells = [table.columns[column] for column in columns.labels]
    if flags.tags is not None:
        return _tagged(table, list(map(flags.tags.join, zip(*cells, strict=True))), flags.tags, classes)
    if columns.names is not None and classes:
        return _named(table, table.columns[columns.names], classes)
    if len(cells) == 1 and ((classes and set(cells[0]) <= set(classes)) or not table.is_numeric(columns.labels[0])):
        return _named(table, cells[0], classes)
    labels = map(numbers.labels, table.line_numbers, zip(*cells, strict=True))
    if columns.names is None:
        return labels, classes
    listed = list(labels)
    return listed, _names_by_number(dict(zip((own[0] for own in listed), table.columns[columns.names], strict=True)))


def _named(table: Table, cells: list[str], classes: list[str] | None) -> Labelled:
    names = {cell: _composed(cell) for cell in dict.fromkeys(cells)}
    if not classes and all(map(_FORMATTED_NUMBER.fullmatch, names)):
        _log.warning(
            "%s: labels such as %r are read as class names; for numbers, write plain digits", table.path, cells[0]
        )
    classes = classes or _checked_names(table.path, sorted(filter(_can_name_class, set(names.values()))))
    labels = {name: (float(number),) for name, number in _numbers_of(classes).items()}
    for cell, name in names.items():
        if name not in labels:
            raise _unknown_class(table, cells.index(cell), name)
    return (labels[names[cell]] for cell in cells), classes


def _tagged(table: Table, cells: list[str], separator: str, classes: list[str] | None) -> Labelled:
    tags = {cell: split_tags(_composed(cell), separator) for cell in dict.fromkeys(cells)}
    if all(len(own) < 2 for own in tags.values()):
        _log.warning("%s: no row has two tags with %r between them; check --tags", table.path, separator)
    found = sorted_tags(tag for own in tags.values() for tag in own if _can_name_class(tag))
    if not (classes := classes or _checked_names(table.path, found)):
        raise FormatError("has no tags. Pass the training set's --classes, or leave out --tags.", table.path)
    numbers, vectors = _numbers_of(classes), {}
    for cell, own in tags.items():
        if unknown := [tag for tag in own if tag not in numbers]:
            raise _unknown_class(table, cells.index(cell), unknown[0])
        vectors[cell] = MultiHot((numbers[tag] for tag in own), len(classes))
    return (vectors[cell] for cell in cells), classes


def _names_by_number(names: dict[float, str]) -> list[str] | None:
    """A number that no row has is its own name. Sparse numbers, such as a database's ids, get no names."""
    if not all(number.is_integer() and 0 <= number < 2 * len(names) for number in names):
        return None
    classes = [_composed(names.get(number, str(number))) for number in range(int(max(names)) + 1)]
    return classes if all(map(_can_name_class, classes)) else None


def _checked_names(path: Path, classes: list[str]) -> list[str]:
    """Warns of names that are probably slips."""
    first_spelling: dict[str, str] = {}
    twins = []
    for name in classes:
        letters = "".join(filter(str.isalnum, unicodedata.normalize("NFKC", name).casefold())) or name
        if (twin := first_spelling.setdefault(letters, name)) != name:
            twins.append((twin, name))
    for twin, name in twins[:_MOST_TWINS_SHOWN]:
        _log.warning("%s: %r and %r are separate classes; if they are one, spell them alike", path, twin, name)
    if len(twins) > _MOST_TWINS_SHOWN:
        _log.warning("%s: %d more classes are spelled nearly like another", path, len(twins) - _MOST_TWINS_SHOWN)
    if garbled := next((name for name in classes if name.encode(errors="replace").decode() != name), None):
        _log.warning("%s: the class %a is not UTF-8, and will look wrong; save the list as UTF-8", path, garbled)
    return classes


def _numbers_of(classes: list[str]) -> dict[str, int]:
    return {_composed(name): number for number, name in enumerate(classes)}


def _composed(name: str) -> str:
    """macOS writes accents as characters of their own."""
    return unicodedata.normalize("NFC", name)


def _can_name_class(name: str) -> bool:
    return bool(name) and "\n" not in name


def _unknown_class(table: Table, row: int, name: str) -> FormatError:
    problem = f"has the class {name!r:.80}, which is empty, has a line break or is not among the classes"
    return list_error(table.path, table.line_numbers[row], problem)
