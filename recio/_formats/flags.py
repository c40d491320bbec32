"""The flags by which the user says how to read a source."""

import os
from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import Any, NamedTuple

from recio._arguments import whole_number
from recio._data.entries import given_classes

ColumnName = str | int  # a header, or a number from 1

TAKE_OR_LEAVE_PICTURES = (
    "Take them with --segmentation or --paired (segmentation=, paired=), or to leave them out, name the images with "
    "--path-column (path_column=)."
)


class Flags(NamedTuple):
    """The readers' keywords. None leaves the choice to the source."""

    root: Path | None = None
    classes: list[str] | None = None
    path_column: ColumnName | None = None
    label_column: tuple[ColumnName, ...] | None = None  # empty: there are no labels
    tags: str | None = None  # empty: a cell is one class
    segmentation: str | None = None  # a folder or pattern, or a table's column, or a tar's member
    paired: str | None = None  # likewise
    split: str | None = None
    format: str | None = None
    meta: bool | None = None  # pack's --meta

    @classmethod
    def checked(cls, **given: Any) -> "Flags":
        converters: dict[str, Any] = {
            "root": Path,
            "classes": given_classes,
            "path_column": lambda column: _checked("path_column", column),
            "label_column": _label_columns,
            "segmentation": os.fspath,
            "paired": os.fspath,
        }
        flags = cls(**{name: converters.get(name, _same)(value) for name, value in given.items() if value is not None})
        if not isinstance(flags.tags, str | None):
            raise ValueError(f"tags must be the text between two tags, such as ' ' or '|', not {flags.tags!r}")
        return flags

    @property
    def names_columns(self) -> bool:
        return (self.path_column, self.label_column, self.tags) != (None, None, None)

    def refuse_all_but(self, taken: Iterable[str], source: str) -> None:
        for name, value in self._asdict().items():
            if value is not None and name not in (*taken, "classes", "format", "meta"):
                raise ValueError(f"--{name.replace('_', '-')} ({name}=) does not apply to {source}. Leave it out.")


def places_of(column: ColumnName, header: Sequence[str]) -> list[int]:
    """Where a column is, from 0. More than one place means that the header repeats its name."""
    exact = [place for place, name in enumerate(header) if name == str(column)]
    if isinstance(column, int):
        return [column - 1] * (column <= len(header)) or exact
    return exact or [place for place, name in enumerate(header) if name.casefold() == column.casefold()]


def _same(value: Any) -> Any:
    return value


def _label_columns(given: Any) -> tuple[ColumnName, ...]:
    listed = [given] if isinstance(given, str) or not isinstance(given, Iterable) else given
    return tuple(_checked("label_column", column) for column in listed if column != "")


def _checked(name: str, column: ColumnName) -> ColumnName:
    if isinstance(column, str) and not column.isdecimal():
        return column.strip()
    return whole_number(name, int(column) if isinstance(column, str) else column, 1)
