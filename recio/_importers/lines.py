"""What every reader of a list gives, and how it speaks of the list's lines."""

import logging
import sys
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple, TypeVar

from tqdm import tqdm

from recio._errors import FormatError
from recio._importers.tags import MultiHot
from recio._progress_bars import progress_bar

_log = logging.getLogger("recio")

_MOST_SHOWN_LABELS = 8

Item = TypeVar("Item")


class Line(NamedTuple):
    """One image to pack."""

    number: int
    key: int
    labels: Sequence[float]
    path: str


class Row(NamedTuple):
    """A line, split into cells."""

    number: int
    cells: tuple[str, ...]

    def cell(self, column: int) -> str:
        return self.cells[column] if column < len(self.cells) else ""


def list_error(path: Path, line: int, problem: str) -> FormatError:
    return FormatError(f"line {line} {problem}. Correct that line.", path)


def warn_of_dropped(path: Path, rows: Sequence[Row], taken_for: str) -> None:
    """For rows that are not packed, though they could be data."""
    if rows:
        more = f" and {len(rows) - 1:,} more" if len(rows) > 1 else ""
        shown = f"line {rows[0].number} ({list(rows[0].cells)!r:.80}){more}"
        _log.warning("%s: left out %s as %s; if that is data, correct it", path, shown, taken_for)


def shown_labels(labels: Sequence[float], classes: list[str] | None) -> str:
    if isinstance(labels, MultiHot) and classes:
        return f"tags {[classes[number] for number in labels.ones]!r:.200}"
    shown = " ".join(f"{label:.9g}" for label in labels[:_MOST_SHOWN_LABELS])
    name = f" ({classes[int(labels[0])]!r:.80})" if classes and 0 <= labels[0] < len(classes) else ""
    return f"label{'s' * (len(labels) > 1)} {shown}{' ...' * (len(labels) > _MOST_SHOWN_LABELS)}{name}"


@dataclass(frozen=True)
class Reporter:
    """Tells the user how a source is being read, unless it is quiet."""

    quiet: bool

    def say(self, text: str) -> None:
        if self.quiet:
            return
        if _log.isEnabledFor(logging.INFO):
            _log.info("%s", text)
        else:  # a script that has not set up logging must see it too
            tqdm.write(text, sys.stderr)

    def progress(self, rows: Iterable[Item], doing: str) -> Iterable[Item]:
        return progress_bar(rows, desc=doing, unit="rows", unit_scale=True, leave=False, quiet=self.quiet)
