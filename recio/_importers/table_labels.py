"""From a table of images and labels, in any order of columns, to the lines to pack."""

import itertools
import logging
import re
from collections import Counter
from collections.abc import Iterable, Sequence

from recio._errors import FormatError
from recio._importers.class_names import can_name_class, checked_names, composed, numbers_of
from recio._importers.columns import Columns, choose_columns
from recio._importers.flags import ColumnFlags, SourceFlags
from recio._importers.lines import Line, Reporter, list_error
from recio._importers.loose_files import Listing
from recio._importers.numbers import NumberReader
from recio._importers.table import Table
from recio._importers.tags import MultiHot, sorted_tags, split_tags
from recio._wording import counted

_log = logging.getLogger("recio")

_FORMATTED_NUMBER = re.compile(r"[+-]?[$€£]?\d{1,3}([.,'\u2019\s]\d{3})*([.,]\d+)?\s?[%€]?")

Labelled = tuple[Iterable[Sequence[float]], list[str] | None]  # each row's labels, and the classes


def listing_of(table: Table, flags: SourceFlags, is_lst: bool, reporter: Reporter) -> Listing:
    """Labels that are names become numbers: their place in --classes or, without those, in sorted order."""
    columns = choose_columns(table, flags.columns, is_lst, needs_labels=flags.segmentation is None)
    reporter.say(_description(table, columns, flags))
    numbers = NumberReader(table.path, itertools.chain(*(table.columns[column] for column in columns.labels)))
    labels, classes = _labels(table, columns, flags.classes, flags.columns, numbers)
    keys = (
        range(len(table)) if columns.key is None else map(numbers.key, table.line_numbers, table.columns[columns.key])
    )
    line_numbers = reporter.progress(table.line_numbers, "reading labels")
    lines = list(map(Line, line_numbers, keys, labels, table.columns[table.layout.path_column]))
    return Listing(lines, classes, _other_cells(table, columns) if flags.meta else None)


def _other_cells(table: Table, columns: Columns) -> dict[str, Sequence[object]]:
    """By header, or by number where that is missing or repeats. The cells stay text."""
    used, counts = {table.layout.path_column, *columns.labels}, Counter(table.names)
    return {
        name if name and counts[name] == 1 else f"{name} {column + 1}".strip(): table.columns[column]
        for column, name in enumerate(table.names)
        if column not in used
    }


def _description(table: Table, columns: Columns, flags: SourceFlags) -> str:
    uses = {
        "images from": [table.layout.path_column],
        "labels from" if flags.columns.tags is None else "tags from": columns.labels,
        "class names from": [] if columns.names is None else [columns.names],
        "keys from": [] if columns.key is None else [columns.key],
        "meta from" if flags.meta else "not using": columns.unused,
    }
    taken = "; ".join(f"{use} {table.shown(own)}" for use, own in uses.items() if own)
    images = len(set(table.columns[table.layout.path_column]))
    repeats = f", which name only {counted(images, 'image')} and each become a record" if images < len(table) else ""
    return f"{table.path}: {taken}; {counted(len(table), 'row')} from line {table.layout.first.number}{repeats}"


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
    if len(cells) == 1 and (
        (classes and set(cells[0]) <= numbers_of(classes).keys()) or not table.is_numeric(columns.labels[0])
    ):
        return _named(table, cells[0], classes)
    labels = map(numbers.labels, table.line_numbers, zip(*cells, strict=True))
    if columns.names is None:
        return labels, classes
    listed = list(labels)
    return listed, _names_by_number(dict(zip((own[0] for own in listed), table.columns[columns.names], strict=True)))


def _named(table: Table, cells: list[str], classes: list[str] | None) -> Labelled:
    names = {cell: composed(cell) for cell in dict.fromkeys(cells)}
    if not classes and all(map(_FORMATTED_NUMBER.fullmatch, names)):
        _log.warning(
            "%s: labels such as %r are read as class names; for numbers, write plain digits", table.path, cells[0]
        )
    classes = classes or checked_names(table.path, sorted(filter(can_name_class, set(names.values()))))
    labels = {name: (float(number),) for name, number in numbers_of(classes).items()}
    for cell, name in names.items():
        if name not in labels:
            raise _unknown_class(table, cells.index(cell), name)
    return map({cell: labels[name] for cell, name in names.items()}.__getitem__, cells), classes


def _tagged(table: Table, cells: list[str], separator: str, classes: list[str] | None) -> Labelled:
    tags = {cell: split_tags(composed(cell), separator) for cell in dict.fromkeys(cells)}
    if all(len(own) < 2 for own in tags.values()):
        _log.warning("%s: no row has two tags with %r between them; check --tags", table.path, separator)
    found = sorted_tags(tag for own in tags.values() for tag in own if can_name_class(tag))
    if not (classes := classes or checked_names(table.path, found)):
        raise FormatError("has no tags. Pass the training set's --classes, or leave out --tags.", table.path)
    numbers, vectors = numbers_of(classes), {}
    for cell, own in tags.items():
        if unknown := [tag for tag in own if tag not in numbers]:
            raise _unknown_class(table, cells.index(cell), unknown[0])
        vectors[cell] = MultiHot((numbers[tag] for tag in own), len(classes))
    return (vectors[cell] for cell in cells), classes


def _names_by_number(names: dict[float, str]) -> list[str] | None:
    """A number that no row has is its own name. Sparse numbers, such as a database's ids, get no names."""
    if not all(number.is_integer() and 0 <= number < 2 * len(names) for number in names):
        return None
    classes = [composed(names.get(number, str(number))) for number in range(int(max(names)) + 1)]
    return classes if all(map(can_name_class, classes)) else None


def _unknown_class(table: Table, row: int, name: str) -> FormatError:
    problem = f"has the class {name!r:.80}, which is empty, has a line break or is not among the classes"
    return list_error(table.path, table.line_numbers[row], problem)
