"""Cells: one value for each row, however the user or a file holds them.

pandas and pyarrow are never imported for this. An object of theirs shows that they are there.
"""

import itertools
import math
import os
from array import array
from collections import defaultdict
from collections.abc import Hashable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import Any, SupportsInt, TypeAlias

import numpy as np
from numpy.typing import NDArray

Cells: TypeAlias = Any  # a sequence, or an array with a row for each cell

CHUNK_ROWS = 4096
_CATEGORICAL = ("recio", "categorical")  # no name of a column


class RowError(Exception):
    """What is wrong with a row, for a caller that knows what to call it."""

    def __init__(self, row: SupportsInt, problem: str) -> None:
        self.row, self.problem = int(row), problem


class Texts(Sequence[str]):
    """Strings in one buffer, each followed by a zero. Bytes that are not UTF-8 are kept, as in file names."""

    def __init__(self, texts: Iterable[str] = ()) -> None:
        self.data, self.bounds, self.has_zeros = bytearray(), array("q", [0]), False
        for chunk in in_chunks(texts):
            self.extend(chunk)

    @classmethod
    def of_buffer(cls, data: bytes) -> "Texts":
        texts = cls()
        texts.data += data
        texts.bounds.frombytes((np.flatnonzero(np.frombuffer(data, np.uint8) == 0) + 1).tobytes())
        return texts

    def extend(self, chunk: Sequence[str]) -> None:
        data = _encoded("\0".join([*chunk, ""]))
        ends = np.flatnonzero(np.frombuffer(data, np.uint8) == 0) + 1
        if len(ends) != len(chunk):
            ends, self.has_zeros = np.cumsum([len(_encoded(text)) + 1 for text in chunk]), True
        self.bounds.frombytes((ends + len(self.data)).tobytes())
        self.data += data

    def __len__(self) -> int:
        return len(self.bounds) - 1

    def __getitem__(self, row: Any) -> Any:
        return self.data[self.bounds[row] : self.bounds[row + 1] - 1].decode(errors="surrogateescape")

    def __iter__(self) -> Iterator[str]:
        if self.has_zeros:
            return map(self.__getitem__, range(len(self)))
        cuts = itertools.pairwise([*self.bounds[:-1:CHUNK_ROWS], len(self.data)])
        blocks = (self.data[start : end - 1].decode(errors="surrogateescape") for start, end in cuts)
        return itertools.chain.from_iterable(block.split("\0") for block in blocks)


class ArrowCells(Sequence[Any]):
    """An Arrow column, whose values become Python's only when they are asked for."""

    def __init__(self, column: Any) -> None:
        self.column = column.cast("string") if str(column.type).startswith("time") else column  # with nanoseconds

    def __len__(self) -> int:
        return len(self.column)

    def __getitem__(self, row: Any) -> Any:
        return self.column[row].as_py()

    def __iter__(self) -> Iterator[Any]:
        for start in range(0, len(self), CHUNK_ROWS):
            yield from self.column.slice(start, CHUNK_ROWS).to_pylist()


@dataclass
class Categorical(Sequence[Any]):
    """Cells of a column that lists its classes. They hold names, or places in that list."""

    cells: Cells
    names: list[str]

    def __len__(self) -> int:
        return len(self.cells)

    def __getitem__(self, row: Any) -> Any:
        return self.cells[row]

    def __iter__(self) -> Iterator[Any]:
        yield from self.cells


@dataclass
class Rows(Sequence[dict[str, Any]]):
    """Named columns, as a dict for each row."""

    columns: dict[str, Cells]

    def __len__(self) -> int:
        return len(next(iter(self.columns.values())))

    def __getitem__(self, row: Any) -> Any:
        return {name: cells[row] for name, cells in self.columns.items()}


def as_cells(name: str, values: Any) -> Cells:
    """By position, whatever a Series' index. Only arrays of several dimensions and Arrow's buffers are not copied."""
    library = type(values).__module__.partition(".")[0]
    if library == "pandas" and values.ndim == 1:
        if isinstance(values.dtype, np.dtype) and values.dtype.kind in "biuf":
            return np.array(values)
        pieces = (values.array[start : start + CHUNK_ROWS] for start in range(0, len(values), CHUNK_ROWS))
        cells = _compact(itertools.chain.from_iterable(map(_objects, pieces)))
        return _with_names(cells, list(getattr(values.dtype, "categories", ())))
    if library in ("pyarrow", "polars"):
        return _of_arrow(values.to_arrow() if library == "polars" else values)
    if isinstance(values, Texts | ArrowCells | Categorical):
        return values
    if isinstance(values, str | bytes | os.PathLike | Mapping | set) or not isinstance(values, Iterable):
        raise TypeError(f"{name} must be a list, array, Series or Arrow array with an entry for each image")
    if hasattr(values, "__array__") and (given := np.asarray(values)).dtype.kind in "biuf":
        return given if given.ndim > 2 else given.copy()
    return _compact(values.tolist() if isinstance(values, np.ndarray) else values)


def as_columns(table: Any) -> dict[str, Cells]:
    """Those of a dict, a DataFrame or an Arrow table."""
    names = list(table.column_names if hasattr(table, "column_names") else getattr(table, "columns", table))
    if len(set(map(str, names))) < len(names):
        raise ValueError(f"the table's columns must have different names, unlike {names!r:.200}")
    return {str(name): as_cells(f"the column {name!r}", table[name]) for name in names}


def plain(value: Any) -> Any:
    """Cells, or a dict of them, in types that any later release can unpickle. `restored` is the way back."""
    if isinstance(value, Categorical):
        return {_CATEGORICAL: (plain(value.cells), value.names)}
    if isinstance(value, dict):
        return {name: plain(each) for name, each in value.items()}
    return value.column if isinstance(value, ArrowCells) else list(value) if isinstance(value, Texts) else value


def restored(value: Any) -> Any:
    if isinstance(value, dict) and _CATEGORICAL in value:
        return Categorical(as_cells("cells", value[_CATEGORICAL][0]), value[_CATEGORICAL][1])
    return {name: restored(each) for name, each in value.items()} if isinstance(value, dict) else value


def factorized(cells: Iterable[Hashable]) -> tuple[list[Any], NDArray[np.int32]]:
    """The distinct values in the order of their first rows, and each row's place among them."""
    places: defaultdict[Hashable, int] = defaultdict(itertools.count().__next__)
    codes = np.fromiter(map(places.__getitem__, cells), np.int32)
    return list(places), codes


def in_chunks(items: Iterable[Any]) -> Iterator[list[Any]]:
    remaining = iter(items)
    return iter(lambda: list(itertools.islice(remaining, CHUNK_ROWS)), [])


def as_json(value: Any) -> Any:
    """What is missing becomes None, and times and the like become text."""
    if value is None or type(value) in (str, int, bool):
        return value
    if isinstance(value, np.ndarray | np.number | np.bool_):
        return as_json(value.tolist())
    if isinstance(value, Mapping):
        return {str(name): as_json(each) for name, each in value.items()}
    if isinstance(value, list | tuple):
        return list(map(as_json, value))
    return (value if math.isfinite(value) else None) if isinstance(value, float) else str(value)


def as_array(values: list[Any]) -> NDArray[Any]:
    """Numbers as numbers, with NaN where one is missing; short text as text; and all else as objects."""
    kinds = set(map(type, values))
    if kinds <= {int, bool} or (kinds <= {int, float, type(None)} and kinds != {type(None)}):
        return np.array(values, None if kinds <= {int, bool} else float)
    is_short_text = kinds == {str} and max(map(len, values)) <= 64
    return np.array(values) if is_short_text else np.fromiter(values, object, len(values))


class TextColumn(np.ndarray[Any, Any]):
    """An array of text that may be compared with a number, as a CSV's "fold" is. NumPy would find them all unequal."""

    def __eq__(self, other: object) -> Any:
        is_number = isinstance(other, int | float | np.number)
        return (np.asarray(self).astype(float) if is_number else np.asarray(self)) == other

    def __ne__(self, other: object) -> Any:
        return ~(self == other)


def _encoded(text: str) -> bytes:
    try:
        return text.encode(errors="surrogateescape")
    except UnicodeEncodeError:  # JSON can hold half a character
        return text.encode(errors="backslashreplace")


def _compact(values: Iterable[Any]) -> Cells:
    texts, chunks = Texts(), in_chunks(values)
    for chunk in chunks:
        if isinstance(chunk[0], os.PathLike):
            chunk = [os.fspath(each) if isinstance(each, os.PathLike) else each for each in chunk]
        try:
            texts.extend(chunk)
        except TypeError:
            return [*texts, *chunk, *itertools.chain.from_iterable(chunks)]
    return texts


def _objects(piece: Any) -> list[Any]:
    """Those of a pandas array, with None for its various missing values."""
    return list(np.where(piece.isna(), np.array(None), np.asarray(piece.astype(object))))


def _of_arrow(column: Any) -> Cells:
    import pyarrow

    column = column if isinstance(column, pyarrow.ChunkedArray) else pyarrow.chunked_array([column])
    if pyarrow.types.is_dictionary(column.type):
        names = itertools.chain.from_iterable(chunk.dictionary.to_pylist() for chunk in column.chunks)
        return _with_names(_compact(ArrowCells(column)), list(dict.fromkeys(names)))
    if str(column.type).startswith(("int", "uint", "float", "double", "bool")) and not column.null_count:
        return column.to_numpy()
    return _compact(ArrowCells(column)) if "string" in str(column.type).partition("<")[0] else ArrowCells(column)


def _with_names(cells: Cells, categories: list[Any]) -> Cells:
    """Categories that are numbers mean those numbers."""
    return Categorical(cells, categories) if categories and all(isinstance(each, str) for each in categories) else cells
