"""The flags by which the user says how to read a source."""

from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import NamedTuple

from recio._arguments import whole_number

Column = str | int


class ColumnFlags(NamedTuple):
    """--path-column, --label-column and --tags. A column is a header, or a number from 1."""

    path: Column | None
    labels: tuple[Column, ...]
    tags: str | None

    @classmethod
    def checked(cls, path: Column | None, labels: Column | Iterable[Column] | None, tags: str | None) -> "ColumnFlags":
        if tags is not None and (not isinstance(tags, str) or not tags):
            raise ValueError(f"tags must be the text between two tags, such as ' ' or '|', not {tags!r}")
        if isinstance(labels, str) or not isinstance(labels, Iterable):
            labels = [] if labels is None else [labels]
        label_columns = tuple(_checked("label_column", column) for column in labels)
        return cls(None if path is None else _checked("path_column", path), label_columns, tags)

    @property
    def are_given(self) -> bool:
        return self != (None, (), None)

    def fit(self, header: Sequence[str]) -> bool:
        """Whether they name columns, and this header has them all."""
        names = [column for column in (self.path, *self.labels) if isinstance(column, str)]
        return bool(names) and all(places_of(name, header) for name in names)


class SourceFlags(NamedTuple):
    """All that bears on reading. `classes` are the lines of the --classes file."""

    columns: ColumnFlags
    root: Path | None = None
    classes: list[str] | None = None
    segmentation: str | None = None  # a folder, or an archive's member or column
    meta: bool = False


def places_of(column: Column, header: Sequence[str]) -> list[int]:
    """Where a column is, from 0. More than one place means that the header repeats its name."""
    if isinstance(column, int):
        return [column - 1]
    exact = [place for place, name in enumerate(header) if name == column]
    return exact or [place for place, name in enumerate(header) if name.casefold() == column.casefold()]


def _checked(name: str, column: Column) -> Column:
    if isinstance(column, str) and not column.isdecimal():
        return column.strip()
    return whole_number(name, int(column) if isinstance(column, str) else column, 1)
