"""What reading a data set needs of a file, be it local or remote."""

from abc import ABC, abstractmethod
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from recio import _native
from recio._errors import Failure, LocatedError
from recio._storage.urls import Place


class Traffic(NamedTuple):
    """What was fetched from slow storage."""

    size: int = 0
    requests: int = 0


class OpenFile(ABC):
    """A file for reading. It closes when its last user lets go, so that no read can race with the close."""

    path: Place  # for messages
    native: _native.File
    size: int
    modified_ns: int | None  # None where an upload has lost it

    def read(self, offset: int, size: int) -> bytes:
        """Shorter where the file ends, and empty if it has shrunk since it was opened."""
        try:
            return self.native.read(offset, min(size, self.size - offset)) if offset < self.size else b""
        except _native.Failure as failure:
            if failure.args[0] == "FILE_ENDS":
                return b""
            raise self.error(failure, offset) from None

    def error(self, failure: _native.Failure, offset: int | None = None) -> LocatedError:
        return Failure.from_core(*failure.args).error(self.path, offset=offset)

    def rest(self) -> None:  # noqa: B027
        """Says that no reads are coming for a while."""

    @abstractmethod
    def fetch_into(self, into: NDArray[np.uint8], offset: int) -> Traffic | None:
        """None if reading the records one by one would tell more of what is wrong."""

    @abstractmethod
    def expect_reads(self, ranges: Sequence[tuple[int, int]]) -> None:
        """Announces the offsets and sizes within which this thread reads next."""

    @abstractmethod
    def take_probes(self, ranges: Sequence[tuple[int, int]]) -> bytes:
        """Samples the content, so that other data in its place is noticed."""

    @abstractmethod
    def expect_probes(self, probes: bytes) -> None:
        """Raises unless it holds the data of which these were taken."""
