"""A file of this machine, open for reading. csrc/storage/ does the work, for the workers too."""

from collections.abc import Sequence
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from recio import _native
from recio._storage.open_file import OpenFile, Traffic
from recio._storage.urls import Place


class LocalFile(OpenFile):
    modified_ns: int

    def __init__(self, location: Path | int, path: Place) -> None:
        """`location` is where to open it, or a descriptor to duplicate. `path` is for messages."""
        self.path = path
        try:
            # It may be opened again later, in another working directory.
            self.native = _native.File(location if isinstance(location, int) else location.absolute())
        except _native.Failure as failure:
            raise self.error(failure) from None
        self.size, self.modified_ns = self.native.stamp()

    def fetch_into(self, into: NDArray[np.uint8], offset: int) -> Traffic | None:
        try:
            self.native.read_into(into, offset)
        except _native.Failure:
            return None
        return Traffic(len(into), 1)

    def expect_reads(self, ranges: Sequence[tuple[int, int]]) -> None:
        """The page cache needs no telling."""

    def take_probes(self, ranges: Sequence[tuple[int, int]]) -> bytes:
        try:
            return self.native.take_probes(np.array(ranges, np.int64))
        except _native.Failure as failure:
            raise self.error(failure) from None

    def expect_probes(self, probes: bytes) -> None:
        try:
            self.native.expect_probes(probes)
        except _native.Failure as failure:
            raise self.error(failure) from None
