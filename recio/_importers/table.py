"""A table's cells, by column."""

import itertools
import logging
from collections.abc import Iterable, Iterator
from pathlib import Path

from recio._errors import FormatError
from recio._importers.image_files import mentions_image
from recio._importers.layout import Layout, split_rows
from recio._importers.lines import Reporter, Row, list_error, warn_of_dropped
from recio._importers.numbers import is_number
from recio._wording import counted

_log = logging.getLogger("recio")

_CHUNK_ROWS = 256
_MOST_SHOWN_COLUMNS = 8


class Table:
    """The rows of data below a header. `columns[c][r]` is a cell, and `line_numbers[r]` its line."""

    def __init__(self, path: Path, texts: list[str], layout: Layout, reporter: Reporter) -> None:
        self.path, self.layout, self.names = path, layout, layout.names
        self.line_numbers: list[int] = []
        self.columns: list[list[str]] = [[] for _ in self.names]
        if layout.path_column >= len(self.names):
            raise self.no_such_column("--path-column", layout.path_column + 1)
        self._warn_of_first_lines()
        self._is_numeric: dict[int, bool] = {}
        cells = self._data_cells(split_rows(path, reporter.progress(texts, "reading rows"), layout.separator))
        while chunk := list(itertools.islice(cells, _CHUNK_ROWS)):
            for column, more in zip(self.columns, zip(*chunk, strict=True), strict=True):
                column += more

    def __len__(self) -> int:
        return len(self.line_numbers)

    def is_numeric(self, column: int) -> bool:
        """Whether at least half of its cells are numbers. The others are then errors, each with its line."""
        if column not in self._is_numeric:
            self._is_numeric[column] = 2 * sum(map(is_number, self.columns[column])) >= len(self)
        return self._is_numeric[column]

    def shown(self, columns: Iterable[int]) -> str:
        """Columns as a message names them."""
        first = [f"{column + 1}" + f" {self.names[column]!r:.40}" * bool(self.names[column]) for column in columns]
        more = len(first) - _MOST_SHOWN_COLUMNS
        listed = ", ".join(first[:_MOST_SHOWN_COLUMNS]) + f" and {more:,} more" * (more > 0)
        return f"column{'s' * (len(first) > 1)} {listed}"

    def no_such_column(self, flag: str, column: object) -> FormatError:
        found = self.shown(range(len(self.names))) + ("" if self.layout.header else ", and no header")
        return FormatError(f"has no {column!r} for {flag}; it has {found}. Give a header or a number.", self.path)

    def _data_cells(self, rows: Iterable[Row]) -> Iterator[tuple[str, ...]]:
        """Each row of data, with a cell for every column."""
        width, first, path_column, last = len(self.names), self.layout.first.number, self.layout.path_column, 0
        for number, cells in rows:
            if number >= first:
                fitted = cells if len(cells) == width else (cells + ("",) * width)[:width]
                if any(cells[width:]) or not fitted[path_column]:
                    columns = counted(width, "column")
                    problem = f"does not fit the {columns}, or has no path; quote cells that hold the separator"
                    raise list_error(self.path, number, problem)
                if number > last + 1:
                    self._warn_of_swallowed_lines(Row(number, cells))
                self.line_numbers.append(number)
                yield fitted
            last = number

    def _warn_of_first_lines(self) -> None:
        header, doubtful = self.layout.header, self.layout.doubtful
        if self.layout.separator == " " and (cut := [row for row in doubtful if any(map(mentions_image, row.cells))]):
            raise list_error(self.path, cut[0].number, "does not fit the others; quote paths with spaces, or use tabs")
        warn_of_dropped(self.path, [row for row in doubtful if row != header], "a title")
        warn_of_dropped(self.path, [row for row in doubtful if row == header], "the header")

    def _warn_of_swallowed_lines(self, row: Row) -> None:
        """A quote that is never closed takes the following rows into its cell."""
        later_lines = "".join(cell.partition("\n")[2] for cell in row.cells)
        if self.layout.separator in later_lines and (mentions_image(later_lines) or later_lines.count("\n") > 1):
            _log.warning(
                "%s: a quoted cell that ends on line %d holds what look like rows; if they are, close its quote",
                self.path,
                row.number,
            )
