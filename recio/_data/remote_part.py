"""A .rec in a store, as a part of a data set. It differs from a local one in making few requests."""

import logging
from typing import Any

import numpy as np
from numpy.typing import NDArray

from recio._data.rec_part import RecPart
from recio._errors import FormatError
from recio._recordio import frames
from recio._recordio.idx import Index, read_idx
from recio._recordio.opening import check_index, sampled_rows
from recio._recordio.rix import UnusableRixError
from recio._storage.open_file import OpenFile
from recio._storage.store_errors import MissingError, replaced
from recio._storage.urls import Place, Url

_log = logging.getLogger("recio")


class RemotePart(RecPart):
    path: Url
    is_remote = True
    _records_checked_at_open = 3

    def release(self) -> None:
        super().release()
        self.path.store.release()

    def pin(self) -> Any:
        return self.path.store.head(self.path).version

    def check_pin(self, pin: Any) -> None:
        if pin != self.pin():
            raise replaced(self.path)

    def sampled_record_bytes(self) -> int:
        keys, offsets = read_idx(self.path.with_suffix(".idx")) if self.has_metadata else (self.keys(), self.offsets)
        sizes = check_index(self.file(), keys, offsets).sizes
        return sum(sizes.values()) // len(sizes)

    def header_field(self, name: str) -> NDArray[np.generic]:
        _log.warning(
            "%s: without a .rix, its labels are in the records, so all are read. %s", self.path, self._how_to_index()
        )
        return super().header_field(name)

    def _find_index(self, file: OpenFile, idx: Place) -> Index:
        try:
            return read_idx(idx)
        except MissingError:
            raise FormatError(f"a remote .rec needs its .idx beside it. {self._how_to_index()}", idx) from None

    def _has_labels(self, labels: NDArray[np.float32]) -> bool:
        """An upload loses the modification time, so some records are compared."""
        offsets = self.offsets[rows := sampled_rows(self.offsets)]
        frames.expect_summaries(self.file(), offsets)
        if not np.array_equal(frames.summarize(self.file(), offsets).fields["label"], labels[rows]):
            raise UnusableRixError("has other labels than the .rec")
        return True

    def _how_to_index(self) -> str:
        return "Run `recio index` on a local copy, and upload what it writes."
