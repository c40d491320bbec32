"""The order is known, so the disk can be asked for records before a worker waits for them."""

import queue

import numpy as np
from numpy.typing import NDArray

from recio import _native
from recio._format.catalog import Catalog
from recio._format.part import Part
from recio._loading.order import Order

_CHUNK_BYTES = 16 << 20
_MOST_CHUNK_RECORDS = 4096
_CHUNKS_AHEAD = 3
_MOST_CHUNKS_BEHIND = 64


class ReadAhead:
    """`run` needs a thread of its own, because advice blocks while the device's queue is full."""

    def __init__(self, catalog: Catalog, order: Order, epoch: int) -> None:
        self._catalog = catalog
        self._order = order
        self._chunk = max(min(_CHUNK_BYTES // catalog.typical_record_bytes, _MOST_CHUNK_RECORDS), 1)
        self._asked_up_to = epoch * order.count
        self._chunks: queue.SimpleQueue[tuple[int, int, int] | None] = queue.SimpleQueue()
        self._stopped = False

    def keep_ahead_of(self, epoch: int, place: int) -> None:
        count = self._order.count
        wanted = epoch * count + place + min(self._order.window + _CHUNKS_AHEAD * self._chunk, count)
        while self._asked_up_to < wanted:
            chunk_epoch, start = divmod(self._asked_up_to, count)
            stop = min(start + self._chunk, count)
            self._chunks.put((chunk_epoch, start, stop))
            self._asked_up_to += stop - start

    def stop(self) -> None:
        self._stopped = True
        self._chunks.put(None)

    def run(self) -> None:
        while (chunk := self._chunks.get()) and not self._stopped:
            epoch, start, stop = chunk
            # Beside a busy training loop this thread can fall behind; what has been read needs no advice.
            if self._chunks.qsize() > self._order.window // self._chunk + _MOST_CHUNKS_BEHIND:
                continue
            records = np.sort(self._order.records_in_disk_order(epoch, np.arange(start, stop)))
            for number, _, rows in self._catalog.by_part(records):
                if len(rows):
                    _advise(self._catalog.parts[number], rows)


def _advise(part: Part, rows: NDArray[np.int64]) -> None:
    offsets = part.offsets[rows]
    # The index has no sizes, but the next line's offset is where the record ends, unless it lists a subset.
    sizes = part.offsets[np.minimum(rows + 1, len(part) - 1)] - offsets
    sizes[(sizes <= 0) | (sizes > 16 * part.typical_record_bytes)] = 2 * part.typical_record_bytes
    ends = offsets + sizes
    firsts = np.flatnonzero(np.append(True, offsets[1:] != ends[:-1]))
    lasts = np.append(firsts[1:], len(rows)) - 1
    file, rix = part.file(), part.rix()
    was_cold = _native.read_ahead(file.fd, np.stack([offsets[firsts], ends[lasts] - offsets[firsts]], axis=1))
    if was_cold and rix:
        spans = np.empty((len(firsts), 2), np.int64)
        spans[:, 0], spans[:, 1] = part.rix_rows_at(rows[firsts]), part.rix_rows_at(rows[lasts])
        _native.read_ahead_rix(rix.file.fd, rix.column_at["starts"], spans)
