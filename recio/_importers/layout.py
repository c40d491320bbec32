"""Finding a table in a text: its separator, its header, its first row and its column of images."""

import csv
import itertools
import re
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import NamedTuple

from recio._datasets.class_folders import is_image_name
from recio._errors import FormatError
from recio._importers.flags import ColumnFlags, places_of
from recio._importers.headers import ID_HEADER, PATH_HEADER, SURE_LABEL_HEADER, has_header_word
from recio._importers.image_files import ImageFinder, mentions_image
from recio._importers.lines import Row
from recio._importers.numbers import is_number
from recio._storage.text import STRAY_MARKS

_SAMPLED_ROWS = 40
_FILE_NAME = re.compile(r"\S*[/\\]\S*|\S+\.[A-Za-z]\w{1,4}")


class Layout(NamedTuple):
    """Where a table's data are. Columns count from 0."""

    separator: str
    header: Row | None
    first: Row
    path_column: int
    rivals: list[int]  # other columns that name images
    doubtful: list[Row]  # above the first row, though they could be data
    has_files: bool

    @property
    def names(self) -> tuple[str, ...]:
        """A name for each column, which is empty without a header."""
        return self.header.cells if self.header else ("",) * len(self.first.cells)


def split_rows(path: Path, texts: Iterable[str], separator: str) -> Iterator[Row]:
    """The rows that hold anything. Each has the number of its last line."""
    lines = (text.strip(STRAY_MARKS) + "\n" for text in texts)
    reader, last = csv.reader(lines, delimiter=separator, skipinitialspace=True), 0
    try:
        for raw in reader:
            last, cells = reader.line_num, tuple(map(str.strip, raw))
            if any(cells):
                yield Row(last, cells)
    except csv.Error as error:
        raise FormatError(f"line {last + 1} cannot be split into cells ({error}). Check its quotes.", path) from None


def find_layout(path: Path, texts: list[str], flags: ColumnFlags, finder: ImageFinder) -> Layout:
    """Tries each separator on the first rows. One that leads to files wins, then one with a header, then the widest."""
    layouts: list[Layout] = []
    failures = []
    for separator in ",;\t| ":
        if separator == " " and any(layout.has_files for layout in layouts):
            break  # paths may hold spaces
        try:
            rows = list(itertools.islice(split_rows(path, texts, separator), _SAMPLED_ROWS))
        except FormatError as failure:  # perhaps only with this separator
            failures.append(failure)
            continue
        if layout := _layout_of(rows, separator, flags, finder):
            layouts.append(layout)

    def merit(layout: Layout) -> tuple[int, ...]:
        is_headed = any(map(PATH_HEADER.fullmatch, layout.names))
        return layout.has_files, flags.fit(layout.names), layout.separator != " ", is_headed, len(layout.names)

    if failures and not any(layout.has_files for layout in layouts):
        raise failures[0]
    if not layouts:
        raise FormatError(
            "has no rows with a column that names image files. Name that column with --path-column, and the images' "
            "folder with --root.",
            path,
        )
    return max(layouts, key=merit)


def _layout_of(rows: list[Row], separator: str, flags: ColumnFlags, finder: ImageFinder) -> Layout | None:
    named = next((place for place, row in enumerate(rows) if flags.fit(row.cells)), None)
    given = [] if flags.path is None else places_of(flags.path, () if named is None else rows[named].cells)
    if not (columns := given[:1] or _image_columns(rows[named:], finder)):
        return None
    column, *rivals = columns
    header, start = _header_and_start(rows, column, finder) if named is None else (rows[named], named + 1)
    if start >= len(rows):
        return None
    rivals = [rival for rival in rivals if _cells_in(rows[start:], rival) != _cells_in(rows[start:], column)]
    doubtful = [row for row in rows[:start] if _could_be_data(row, rows[start:], column)]
    if named is not None and header in doubtful:
        doubtful.remove(header)
    has_files = any(map(finder.finds, _cells_in(rows[start:], column)))
    return Layout(separator, header, rows[start], column, rivals, doubtful, has_files)


def _image_columns(rows: list[Row], finder: ImageFinder) -> list[int]:
    """The column that is likeliest to name the images, and then those that are as likely."""
    cells = [_cells_in(rows, column) for column in range(max((len(row.cells) for row in rows), default=0))]
    named = [column for column, own in enumerate(cells) if any(map(is_image_name, own))]
    headed = [column for column, own in enumerate(cells) if any(map(PATH_HEADER.fullmatch, own))]
    files = {column: sum(map(finder.finds, cells[column])) for column in [*named, *headed]}
    likely = [column for column, count in files.items() if count and 2 * count >= max(files.values())]
    return likely or named or _id_columns(cells, finder) or headed[:1]


def _id_columns(cells: list[list[str]], finder: ImageFinder) -> list[int]:
    """The columns that name images without an extension. Small labels may do so by chance, but they repeat."""
    files = {
        column: sum(map(finder.finds, set(own)))
        for column, own in enumerate(cells)
        if all(finder.finds(cell) for cell in own if SURE_LABEL_HEADER.fullmatch(cell))
    }
    most = max(files.values(), default=0)
    likely = [column for column, count in files.items() if count == most > 0]
    if headed := [column for column in likely if any(map(ID_HEADER.fullmatch, cells[column]))]:
        return headed
    likely = [column for column in likely if 2 * len(set(cells[column])) > len(cells[column])]
    return likely[::-1] if len(cells) > 2 else likely  # an index comes before the id


def _header_and_start(rows: list[Row], column: int, finder: ImageFinder) -> tuple[Row | None, int]:
    """The header, and the place of the first row of data."""
    has_extensions = any(map(is_image_name, _cells_in(rows, column)))

    def names_file(row: Row) -> bool:
        if has_extensions:
            return finder.is_file(row.cell(column))
        return finder.finds(row.cell(column)) and not PATH_HEADER.fullmatch(row.cell(column))

    # A title may be a file's name too, but it stands alone.
    listing = [place for place, row in enumerate(rows) if is_image_name(row.cell(column)) or names_file(row)]
    full = [place for place in listing if _filled(rows[place]) > 1]
    starts = [place for place in listing if place in full or (len(rows[place].cells) > 1 and names_file(rows[place]))]
    if not (starts := starts if full else listing):  # no image is there, which is reported when they are read
        headed = next((place for place, row in enumerate(rows) if has_header_word(row.cells)), None)
        return (None, 0) if headed is None else (rows[headed], headed + 1)

    start = starts[0]
    width = max(place for place, cell in enumerate(rows[start].cells, 1) if cell)
    fitting = [
        place
        for place, row in enumerate(rows[:start])
        if len(row.cells) >= width
        and row.cell(column)
        and (_filled(row) > 1 or width == 1 or has_header_word(row.cells))
    ]
    wordy = [place for place in fitting if not _could_be_data(rows[place], rows[start:], column)]
    if not (headers := [place for place in wordy if has_header_word(rows[place].cells)] or wordy or fitting):
        return None, start
    header = rows[headers[-1]]
    if PATH_HEADER.fullmatch(header.cell(column)) or not has_extensions:  # then the first images may be missing
        start = next(place for place in range(headers[-1] + 1, start + 1) if place == start or place in fitting)
    return header, start


def _could_be_data(row: Row, data: list[Row], column: int) -> bool:
    """Whether it names a file, or has a number where the data have one, or a value that they have too."""
    if any(mentions_image(cell) or cell in _cells_in(data, place) for place, cell in enumerate(row.cells)):
        return not PATH_HEADER.fullmatch(row.cell(column))
    if has_header_word(row.cells) or not row.cell(column):
        return False
    if _FILE_NAME.fullmatch(row.cell(column)) or is_number(row.cell(column)):
        return True
    return any(is_number(cell) and is_number(data[0].cell(place)) for place, cell in enumerate(row.cells))


def _cells_in(rows: list[Row], column: int) -> list[str]:
    return [cell for row in rows if (cell := row.cell(column))]


def _filled(row: Row) -> int:
    return sum(map(bool, row.cells))
