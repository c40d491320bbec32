"""What a data set needs of each of its parts, be that a .rec or a table."""

from abc import ABC, abstractmethod
from collections.abc import Iterable
from typing import Any, NamedTuple, cast

import numpy as np
from numpy.typing import NDArray

from recio import _native
from recio._data.columns import Files
from recio._data.headers import Header, header_of
from recio._data.record_index import RecordIndex
from recio._errors import Failure, Key, LocatedError
from recio._recordio.footer import decode_meta, split_body
from recio._recordio.frames import ImageFields, Label
from recio._storage.open_file import OpenFile
from recio._storage.urls import Place

# A file of seek points, where its entries start, and each record's entry unless record i has entry i.
EntryRanges = tuple[OpenFile, NDArray[np.int64], NDArray[np.uint32] | None]


class CorePart(NamedTuple):
    """What csrc/python/catalog.c reads. It keeps the files open."""

    rows: int
    typical_bytes: int
    file: _native.File | None = None
    offsets: NDArray[np.int64] | None = None
    rix: _native.File | None = None
    rix_starts_at: int = 0
    rix_rows: NDArray[np.uint32] | None = None
    labels: tuple[Any, ...] = ()
    is_relabelled: bool = False
    table: tuple[Any, ...] | None = None


class Part(ABC):
    """A run of records, which several data sets may share. Its keys are entries `first` onwards of `index`.

    An error about a row has no place until `blamed` gives it one.
    """

    size: int  # in bytes
    typical_record_bytes: int
    label_kind: str | None = None  # None if only the labels' values can tell, and "none" if it has no labels
    label_shape: tuple[int, ...] | None = None
    sampled_label_count = 1  # the most that any of a few records has
    sampled_first_labels: frozenset[float] = frozenset()  # of those records
    description = ""  # of how its source was read
    has_metadata = False  # InsightFace's
    is_remote = False
    is_sparse = False  # most of its file lies between its records
    is_streamed = False

    def __init__(self, path: Place) -> None:
        self.path = path
        # A later change of the working directory must not change which file is opened.
        self.absolute_path = path.absolute()

    def __len__(self) -> int:
        return self._count

    @property
    def offsets(self) -> NDArray[np.int64]:
        return self.index.offsets[self.first : self.first + self._count]

    def keys(self) -> NDArray[Any]:
        return self.index.keys.at(np.arange(self.first, self.first + self._count))

    def key_at(self, row: int) -> Key:
        key = self.index.keys.one(self.first + row)
        return key if self._has_text_keys else int(key)

    @property
    @abstractmethod
    def nbytes(self) -> int:
        """What it keeps in memory for each record, besides the index."""

    @abstractmethod
    def blamed(self, row: int, error: LocatedError) -> LocatedError:
        """The error, with the record's place."""

    @abstractmethod
    def record(self, row: int) -> ImageFields:
        """As a .rec holds it."""

    @abstractmethod
    def first_labels(self) -> NDArray[np.float32]: ...

    @abstractmethod
    def classes(self) -> list[str] | None: ...

    @abstractmethod
    def checksum(self, so_far: int) -> int:
        """Continues the data set's fingerprint."""

    @abstractmethod
    def for_core(self, label_kind: str, keeps_meta: bool) -> CorePart: ...

    def label(self, row: int) -> Label:
        return self.record(row)[0]

    def header(self, row: int) -> Header:
        return header_of(self.record(row)[3])

    def known_headers(self) -> NDArray[Any] | None:
        """Each row's width, height and orientation, if an index has them."""
        return None

    def meta(self, row: int) -> dict[str, Any] | None:
        return decode_meta(split_body(self.record(row)[3]).meta)

    def meta_from(self, row: int, copied: bytes) -> dict[str, Any] | None:
        """From the bytes that a worker has copied for it."""
        return decode_meta(copied)

    def meta_values(self, name: str, rows: list[int]) -> Iterable[Any]:
        return ((self.meta(row) or {}).get(name) for row in rows)

    def names(self, rows: list[int]) -> Iterable[str]:
        return map(str, map(self.key_at, rows))

    def record_bytes(self, row: int) -> int:
        """About."""
        return self.typical_record_bytes

    def file(self) -> OpenFile | None:
        """The one in which its records lie, at `offsets`."""
        return None

    def loose_files(self, label_kind: str) -> tuple[Files | None, Files | None]:
        """The images, and the pictures that are their labels, where each has a file of its own."""
        return None, None

    @property
    def likely_bytes(self) -> int:
        """Its size, or where that takes a look at every row, an estimate."""
        return self.size

    def entry_ranges(self) -> EntryRanges | None:
        return None

    def fails_checksum(self, row: int) -> bool:
        """Whether a record that does not match its entry has changed. Otherwise only the entry is at fault."""
        return False

    def has_seek_points(self) -> bool:
        return False

    def release(self) -> None:  # noqa: B027
        """Lets go of open files. They are opened again when needed."""

    def sampled_record_bytes(self) -> int:
        """The same wherever the data lies, as an order depends on it."""
        return self.typical_record_bytes

    def pin(self) -> Any:
        """Plain values by which a pickle knows its content again, where the fingerprint is not enough."""
        return None

    def check_pin(self, pin: Any) -> None:
        if pin != self.pin():
            raise Failure("FILE_CHANGED").error(self.path)

    def closed_twin(self) -> "Part":
        twin = object.__new__(type(self))
        vars(twin).update(cast(dict[str, Any], self.__getstate__()))
        return twin

    def _set_index(self, index: RecordIndex, count: int) -> None:
        self.index, self.first, self._count = index, 0, count
        self._has_text_keys = isinstance(index.keys.one(0), str)
