"""What a data set needs of each of its parts, be that a .rec or a folder of images."""

from abc import ABC, abstractmethod
from contextlib import AbstractContextManager
from typing import Any, cast

import numpy as np
from numpy.typing import NDArray

from recio._datasets.record_index import RecordIndex
from recio._errors import Failure, Key, LocatedError, located
from recio._recordio.frames import ImageFields
from recio._storage.urls import Place


class Part(ABC):
    """A run of records. Their rows are entries `first` onwards of an index, which a Catalog shares among its parts."""

    size: int  # in bytes
    typical_record_bytes: int
    sampled_label_count = 1  # the most that any of a few records has
    sampled_first_labels: frozenset[float] = frozenset()  # of those records
    has_metadata = False
    is_remote = False
    is_sparse = False  # most of its file lies between its records

    def __init__(self, path: Place) -> None:
        self.path = path
        # A later change of the working directory must not change which file is opened.
        self.absolute_path = path.absolute()

    def __len__(self) -> int:
        return self._count

    @property
    def offsets(self) -> NDArray[np.int64]:
        return self.index.offsets[self.first : self.first + self._count]

    def key_at(self, row: int) -> Key:
        key = self.index.keys.one(self.first + row)
        return key if self._has_text_keys else int(key)

    def error(self, row: int, failure: Failure, remedy: str = "") -> LocatedError:
        path, offset = self.place_of(row)
        return failure.error(path, self.key_at(row), offset, remedy)

    def locating(self, row: int) -> AbstractContextManager[None]:
        """Errors within it name this record."""
        path, offset = self.place_of(row)
        return located(path, self.key_at(row), offset)

    @property
    @abstractmethod
    def nbytes(self) -> int:
        """What it keeps in memory for each record, besides the index."""

    @abstractmethod
    def place_of(self, row: int) -> tuple[Place, int | None]:
        """The file that holds a record, and its offset there."""

    @abstractmethod
    def payload(self, row: int) -> bytes:
        """A record as a .rec holds it."""

    @abstractmethod
    def record(self, row: int) -> ImageFields: ...

    @abstractmethod
    def first_labels(self) -> NDArray[np.float32]: ...

    @abstractmethod
    def classes(self) -> list[str] | None: ...

    @abstractmethod
    def checksum(self, so_far: int) -> int:
        """Continues the data set's fingerprint."""

    @abstractmethod
    def for_core(self) -> tuple[Any, ...]:
        """What csrc/python/catalog.c reads. It keeps the files open."""

    @abstractmethod
    def release(self) -> None:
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

    def _set_index(self, index: RecordIndex) -> None:
        self.index, self.first, self._count = index, 0, len(index.offsets)
        self._has_text_keys = isinstance(index.keys.one(0), str)
