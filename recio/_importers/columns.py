"""Choosing a table's columns of keys and labels, with a warning wherever another choice is plausible."""

import logging
import re
from typing import NamedTuple

from recio._errors import FormatError
from recio._importers import headers
from recio._importers.flags import Column, ColumnFlags, places_of
from recio._importers.lst import counts_up
from recio._importers.numbers import has_decimal_comma, is_number, is_plain_key
from recio._importers.table import Table
from recio._importers.tags import likely_separator

_log = logging.getLogger("recio")

# With fewer rows, it means nothing that a column counts them or never repeats.
_LEAST_TELLING_ROWS = 3


class Columns(NamedTuple):
    """What each column of a table is used for."""

    key: int | None
    labels: list[int]
    names: int | None  # of the class numbers in `labels`
    unused: list[int]


def choose_columns(table: Table, flags: ColumnFlags, is_lst: bool, needs_labels: bool) -> Columns:
    path = table.layout.path_column
    if isinstance(flags.path, str):
        _place_of(table, "--path-column", flags.path)
    elif table.layout.rivals:
        _warn(table, f"the images are taken from {table.shown([path])}, not {table.shown(table.layout.rivals)}", "path")
    given = [_place_of(table, "--label-column", column) for column in flags.labels]
    if path in given:
        raise FormatError(f"{table.shown([path])} holds the paths. Give --label-column another.", table.path)

    others = [column for column, cells in enumerate(table.columns) if column not in (path, *given) and any(cells)]
    keys = _key_columns(table, others, is_lst or bool(given))
    others = [column for column in others if column not in keys]
    others = [column for column in others if not headers.ROW_NUMBER_HEADER.fullmatch(table.names[column])]
    labels, names = given or _guessed_labels(table, others, flags), None
    if flags.tags is None and len(labels) > 1 and not all(map(table.is_numeric, labels)):
        labels, names = _number_and_name(table, labels)
    unused = [column for column in others if column not in (*labels, names)]
    if not given and (labels or needs_labels) and (doubt := _doubt(table, labels, unused, keys, flags)):
        _warn(table, doubt, "label")
    if flags.tags is None and len(labels) == 1:
        _warn_of_tags(table, labels[0])
    return Columns(_usable_key(table, keys, flags), labels, names, unused)


def _place_of(table: Table, flag: str, column: Column) -> int:
    places = places_of(column, table.names)
    if not places or places[0] >= len(table.names):
        raise table.no_such_column(flag, column)
    if len(places) > 1:
        raise FormatError(f"has {table.shown(places)}. Give {flag} the number of one.", table.path)
    return places[0]


def _key_columns(table: Table, others: list[int], expects_index: bool) -> list[int]:
    """The columns that number the rows, and so are no labels."""
    if table.layout.header:
        return [column for column in others if headers.KEY_HEADER.fullmatch(table.names[column])]
    if 0 not in others or not _are_keys(table.columns[0]):
        return []
    is_counter = len(others) > 1 and len(table) >= _LEAST_TELLING_ROWS and counts_up(list(map(int, table.columns[0])))
    return [0] if expects_index or is_counter else []


def _usable_key(table: Table, keys: list[int], flags: ColumnFlags) -> int | None:
    path = table.layout.path_column
    key = next((column for column in keys if all(map(is_number, table.columns[column]))), None)
    if key is None:
        return path if table.names[path].lower() == "id" and _are_keys(table.columns[path]) else None
    # No flag chooses the keys, so they must not stand in the way of a user who has chosen the rest.
    if flags.are_given and not _are_keys([re.sub(r"\.0$", "", cell) for cell in table.columns[key]]):
        _log.warning("%s: %s has no distinct whole numbers, so the keys run from 0", table.path, table.shown([key]))
        return None
    return key


def _are_keys(cells: list[str]) -> bool:
    return all(map(is_plain_key, cells)) and len(set(map(int, cells))) == len(cells)


def _guessed_labels(table: Table, others: list[int], flags: ColumnFlags) -> list[int]:
    """Those that are named as labels, else the numeric ones, else what is left."""
    if named := [column for column in others if headers.LABEL_HEADER.fullmatch(table.names[column])]:
        return named
    others = [column for column in others if column not in table.layout.rivals] or others
    numeric = [column for column in others if table.is_numeric(column)]
    if flags.tags is not None:
        holding = [column for column in others if any(flags.tags in cell for cell in table.columns[column])]
        return (holding or others)[:1]
    return numeric if numeric and table.layout.header else others


def _number_and_name(table: Table, labels: list[int]) -> tuple[list[int], int]:
    """Of several label columns with text among them: the class numbers, and the column of their names."""
    numeric = [column for column in labels if table.is_numeric(column)]
    texts = [column for column in labels if column not in numeric]
    if len(numeric) == 1 and all(_says_the_same(table, numeric[0], column) for column in texts):
        return numeric, texts[0]
    row, cell = next((row, cell) for row, cell in enumerate(table.columns[texts[0]]) if not is_number(cell))
    cause = f"line {table.line_numbers[row]} has {cell!r:.80} where a number belongs"
    if len(numeric) == 1:
        cause = _first_clash(table, numeric[0], texts[0]) or cause
    problem = f"{table.shown(labels)} are neither all numbers nor a class's number and name: {cause}"
    raise FormatError(f"{problem}. Correct that, or name the label with --label-column.", table.path)


def _first_clash(table: Table, one: int, other: int) -> str | None:
    """Two lines that agree in one of these columns but not in the other."""
    pairs = list(zip(table.columns[one], table.columns[other], strict=True))
    first_rows: dict[tuple[int, str], int] = {}
    for row, pair in enumerate(pairs):
        for side_and_cell in enumerate(pair):
            if pairs[first := first_rows.setdefault(side_and_cell, row)] != pair:
                return " and ".join(f"line {table.line_numbers[each]} has {pairs[each]!r:.80}" for each in (first, row))
    return None


def _says_the_same(table: Table, label: int, other: int) -> bool:
    """Whether `other` spells the label another way. A few classes may share a name, as in ImageNet."""
    classes = len(set(table.columns[label]))
    pairs = set(zip(table.columns[label], table.columns[other], strict=True))
    return len(pairs) == classes and len({name for _, name in pairs}) > 0.9 * classes


def _numbers_classes(cells: list[str]) -> bool:
    """Whether they are 0, 1, 2 and so on, with repeats."""
    return len(distinct := set(cells)) < len(cells) and distinct == set(map(str, range(len(distinct))))


def _doubt(table: Table, labels: list[int], unused: list[int], keys: list[int], flags: ColumnFlags) -> str | None:
    """Why the guessed labels may be the wrong ones."""
    if not labels:
        numbering = f" ({table.shown(keys)} is taken for an index)" if keys else ""
        return f"there is no column of labels{numbering}, so every label is 0"
    taken, names = f"the labels are taken from {table.shown(labels)}", [table.names[column] for column in labels]
    is_sure = all(map(headers.SURE_LABEL_HEADER.fullmatch, names))
    rivals = [
        column
        for column in unused
        if column not in table.layout.rivals and (not is_sure or headers.MENTIONS_LABELS.fullmatch(table.names[column]))
    ]
    if rivals and len(labels) == 1 and _numbers_classes(table.columns[labels[0]]):
        rivals = [column for column in rivals if not _says_the_same(table, labels[0], column)]
    if rivals:
        return f"{taken}, but could be in {table.shown(rivals)}"
    if keys and not table.layout.header:
        return f"{taken}, and {table.shown(keys)} is taken for an index"
    if len(labels) > 1:
        are_numbered = is_sure and len({name.rstrip("0123456789") for name in names}) == 1
        is_in_order = names == sorted(names, key=lambda name: (len(name), name))
        return None if are_numbered and is_in_order else f"{taken} together, and the first is the class"
    if is_sure or flags.tags is not None or headers.LABEL_HEADER.fullmatch(names[0]):
        return None
    if headers.BOOKKEEPING_HEADER.fullmatch(names[0]) or headers.ID_HEADER.fullmatch(names[0]):
        return f"{taken}, which may be no label"
    cells = table.columns[labels[0]]
    is_measured = table.is_numeric(labels[0]) and not all(map(is_plain_key, cells))
    if len(set(cells)) == len(table) >= _LEAST_TELLING_ROWS and not is_measured:
        return f"{taken}, which differs in every row, as an id does"
    return None


def _warn_of_tags(table: Table, column: int) -> None:
    cells, is_plural = set(table.columns[column]), bool(headers.PLURAL_HEADER.fullmatch(table.names[column]))
    if not table.is_numeric(column):
        separator, reading = likely_separator(cells, is_plural), "one class"
    else:
        # A locale with decimal commas puts another mark between the cells.
        is_odd = table.layout.separator == "," or is_plural
        separator, reading = "," if is_odd and any(map(has_decimal_comma, cells)) else None, "one number"
    if separator:
        _log.warning(
            "%s: each cell of %s is read as %s; if they hold several tags, pass --tags '%s' (tags=%r)",
            *(table.path, table.shown([column]), reading, separator, separator),
        )


def _warn(table: Table, doubt: str, kind: str) -> None:
    _log.warning("%s: %s; --%s-column (%s_column=) settles it", table.path, doubt, kind, kind)
