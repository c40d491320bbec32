"""RecordFile: one or more .rec files as a sequence."""

import operator
import os
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, TypeAlias, overload

import numpy as np
from numpy.typing import NDArray

from recio._caching import cached_property
from recio._datasets.catalog import Catalog
from recio._datasets.rec_part import Part
from recio._errors import Failure, FormatError, Key, UnsuitableError
from recio._recordio.classes import read_classes
from recio._recordio.frames import Label, unpack_image

Source: TypeAlias = "str | os.PathLike[str] | Iterable[str | os.PathLike[str]] | RecordFile"


@dataclass(frozen=True, eq=False)
class Record:
    """`label` is a float, or a float32 array if it was stored as one. `data` is the encoded image."""

    key: Key
    label: Label
    id: int
    id2: int
    data: bytes = field(repr=False)

    def __eq__(self, other: object) -> bool:
        if not isinstance(other, Record):
            return NotImplemented
        plain = operator.attrgetter("key", "id", "id2", "data")
        return plain(self) == plain(other) and np.array_equal(self.label, other.label, equal_nan=True)


class RecordFile(Sequence[Record]):
    """The image records of a .rec, a list of them, or a folder with one. Safe across threads, fork and pickling."""

    __module__ = "recio"

    def __init__(self, source: Source) -> None:
        self._catalog: Catalog = (
            source._catalog if isinstance(source, RecordFile) else Catalog([Part(path) for path in rec_paths(source)])
        )

    def __getstate__(self) -> dict[str, Any]:
        return {name: value for name, value in vars(self).items() if name not in ("keys", "labels")}

    def __len__(self) -> int:
        return len(self._catalog)

    @overload
    def __getitem__(self, position: int) -> Record: ...
    @overload
    def __getitem__(self, position: slice) -> list[Record]: ...
    def __getitem__(self, position: int | slice) -> Record | list[Record]:
        if isinstance(position, slice):
            return [self[each] for each in range(len(self))[position]]
        if not -len(self) <= operator.index(position) < len(self):
            raise IndexError(f"position {position} is outside {self!r}; `get` takes a key")
        return _read(*self._catalog.locate(operator.index(position) % len(self)))

    def __repr__(self) -> str:
        parts = self._catalog.parts
        more = f" and {len(parts) - 1} more" if len(parts) > 1 else ""
        return f"<RecordFile {parts[0].path}{more}: {len(self):,} records>"

    def get(self, key: Key) -> Record:
        """The record with this .idx key. KeyError if there is none."""
        key = key if isinstance(key, str) else operator.index(key)
        found = [(part, row) for part in self._catalog.parts for row in part.keys.rows_with(key)]
        if not found:
            raise KeyError(f"{self!r} has no image with key {key!r}")
        if len(found) > 1:
            problem = f"this key is ambiguous, as {len(found)} records have it. Use a position, as in dataset[i]."
            raise UnsuitableError(problem, found[0][0].path, key)
        return _read(*found[0])

    @cached_property
    def keys(self) -> NDArray[Any]:
        """Each record's .idx key."""
        return _read_only(self._catalog.keys(np.arange(len(self))))

    @cached_property
    def labels(self) -> NDArray[Any]:
        """Each record's first label: int64 if all are whole numbers, otherwise float32."""
        labels = np.concatenate([part.first_labels() for part in self._catalog.parts])
        return _read_only(labels.astype(np.int64) if is_class(labels).all() else labels)

    @cached_property
    def classes(self) -> list[str] | None:
        """The class names that `recio pack` wrote; None if there are none, or the files disagree."""
        first, *others = (read_classes(part.absolute_path) for part in self._catalog.parts)
        return first if all(names == first for names in others) else None

    @cached_property
    def num_classes(self) -> int:
        """The number of class names or, without them, one more than the highest label."""
        if self.classes is not None:
            return len(self.classes)
        if self.labels.dtype.kind == "f":
            problem = "the labels are not whole numbers, so there are no classes. Read them from `labels`."
            raise UnsuitableError(problem, self._catalog.parts[0].path)
        return int(self.labels.max()) + 1


def is_class(labels: NDArray[np.float32]) -> NDArray[np.bool_]:
    with np.errstate(invalid="ignore"):  # damage can make a signalling NaN
        return np.asarray((labels == np.rint(labels)) & (np.abs(labels) < 2.0**63))


def rec_paths(source: str | os.PathLike[str] | Iterable[str | os.PathLike[str]]) -> list[Path]:
    paths = [Path(source)] if isinstance(source, str | os.PathLike) else [Path(each) for each in source]
    if not paths:
        raise ValueError("source is an empty list; give at least one .rec")
    return [_only_rec_in(path) if path.is_dir() else path for path in paths]


def _only_rec_in(folder: Path) -> Path:
    found = sorted(path for path in folder.iterdir() if path.suffix.lower() == ".rec" and path.name[0] != ".")
    if not found:
        raise FormatError("this folder holds no .rec. `recio pack FOLDER OUT.rec` makes one from images.", folder)
    if len(found) > 1:
        names = ", ".join(path.name for path in found[:4])
        raise FormatError(f"this folder holds {len(found)} .rec files ({names}). Name one, or pass a list.", folder)
    return found[0]


def _read(part: Part, row: int) -> Record:
    fields = unpack_image(part.read(row))
    if fields is None:
        raise part.error(row, Failure("BAD_HEADER"))
    return Record(part.key_at(row), *fields)


def _read_only(array: NDArray[Any]) -> NDArray[Any]:
    array.flags.writeable = False
    return array
