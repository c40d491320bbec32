"""The order is known, so the disk can be asked for records before a worker waits for them."""

import contextlib
import queue
from collections.abc import Iterator

import numpy as np
from numpy.typing import NDArray

from recio import _native
from recio._datasets.catalog import Catalog
from recio._datasets.rec_part import Part
from recio._order.epoch_plan import EpochPlan
from recio._recordio.rix import Rix
from recio._storage.local_file import LocalFile

_CHUNK_BYTES = 16 << 20
_MOST_CHUNK_RECORDS = 4096
_CHUNKS_AHEAD = 3

_Chunk = tuple[EpochPlan, int, int]  # and the first step, and how many


class ReadAhead:
    """`run` needs a thread of its own, because advice blocks while the device's queue is full."""

    def __init__(self, catalog: Catalog) -> None:
        self._catalog = catalog
        self._chunk_records = min(_CHUNK_BYTES // catalog.typical_record_bytes, _MOST_CHUNK_RECORDS)
        self._upcoming: Iterator[_Chunk] = iter(())
        # These count steps: submitted to the workers, asked for, and how far the second should lead.
        self._submitted = self._asked = self._lead = 0
        self._chunks: queue.SimpleQueue[tuple[_Chunk, int] | None] = queue.SimpleQueue()
        self._stopped = False

    def begin(self, first: EpochPlan) -> None:
        steps = max(self._chunk_records // (first.places_per_step if first.order.window else first.batch_size), 1)
        self._upcoming = (
            (share, step, min(steps, len(share) - step))
            for share in first.and_following()
            for step in range(0, len(share), steps)
        )
        self._lead = min(-(-first.order.window // first.places_per_step) + _CHUNKS_AHEAD * steps, len(first))
        self._asked = self._submitted

    def step(self) -> None:
        while self._asked < self._submitted + self._lead and (chunk := next(self._upcoming, None)):
            self._asked += chunk[2]
            self._chunks.put((chunk, self._asked))
        self._submitted += 1

    def stop(self) -> None:
        self._stopped = True
        self._chunks.put(None)

    def run(self, files: list[tuple[LocalFile, Rix | None]]) -> None:
        while (task := self._chunks.get()) and not self._stopped:
            (share, step, steps), end = task
            if end < self._submitted - self._lead:  # this thread has fallen behind the workers
                continue
            with contextlib.suppress(MemoryError):  # it is only advice
                for number, _, rows in self._catalog.by_part(np.sort(share.records_to_read(step, steps))):
                    if len(rows):
                        _advise(self._catalog.parts[number], *files[number], rows)


def _advise(part: Part, file: LocalFile, rix: Rix | None, rows: NDArray[np.int64]) -> None:
    offsets = part.offsets[rows]
    # The index has no sizes, but the next line's offset is where the record ends, unless it lists a subset.
    sizes = part.offsets[np.minimum(rows + 1, len(part) - 1)] - offsets
    sizes[(sizes <= 0) | (sizes > 16 * part.typical_record_bytes)] = 2 * part.typical_record_bytes
    ends = offsets + sizes
    firsts = np.flatnonzero(np.append(True, offsets[1:] != ends[:-1]))
    lasts = np.append(firsts[1:], len(rows)) - 1
    was_cold = _native.read_ahead(file.fd, np.stack([offsets[firsts], ends[lasts] - offsets[firsts]], axis=1))
    if was_cold and rix:
        spans = np.empty((len(firsts), 2), np.int64)
        spans[:, 0], spans[:, 1] = part.rix_rows_at(rows[firsts]), part.rix_rows_at(rows[lasts])
        _native.read_ahead_rix(rix.file.fd, rix.column_at["starts"], spans)
