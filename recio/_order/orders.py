"""Which record comes at each place of an epoch. Pure functions of the epoch's key, so nothing is stored."""

from collections.abc import Sequence
from typing import Literal

import numpy as np
from numpy.typing import NDArray

from recio import _native

Shuffle = bool | Literal["blocks", "stream"]
Places = NDArray[np.int64]

# A run is large enough to pay for a seek, and a window has enough runs to mix a file that is sorted by class.
_RUN_BYTES = 1 << 20
_WINDOW_RUNS = 512


def permuted(values: Places, size: int, key: int, rounds: Places | None = None) -> Places:
    """Where a shuffle of range(size) puts these values. With `rounds`, each value's round has a shuffle of its own."""
    values = np.array(values, np.int64)
    _native.permute(values, size, key, *[] if rounds is None else [np.ascontiguousarray(rounds, np.int64)])
    return values


class Order:
    """The order of the index. Other orders override what differs."""

    name = "sequential"  # part of a saved state
    repeats = False  # a record may come twice, so its random draws also depend on its place
    first_draw = 0  # added to those places, where each rank has an order of its own
    by_batches = False  # ranks take turns by whole batches
    foreseeable = True  # the next epoch is known before it starts
    window = 0  # how many places draw on the same runs of neighbouring records, if it has such
    checksum: int | None = None  # of an order that the seed does not decide
    nbytes = 0

    def __init__(self, count: int) -> None:
        self._count = count

    def __len__(self) -> int:
        return self._count

    def for_epoch(self, epoch: int, key: int) -> "Order":
        return self

    def records(self, key: int, places: Places) -> Places:
        return places

    def window_starts(self) -> Sequence[int]:
        """The places at which other runs begin."""
        return range(0, len(self), self.window)

    def check_ranks(self, world_size: int) -> None:
        """Warns if this many ranks do not suit it."""


class Shuffled(Order):
    name = "shuffled"

    def records(self, key: int, places: Places) -> Places:
        return permuted(places, len(self), key)


class Blocks(Order):
    name = "blocks"

    def __init__(self, count: int, record_bytes: int) -> None:
        super().__init__(count)
        self._run = max(min(_RUN_BYTES // record_bytes, count // _WINDOW_RUNS), 1)
        self._run_count = -(-count // self._run)
        # Equal windows, as a short last one would hold few classes.
        windows = -(-self._run_count // _WINDOW_RUNS)
        self.window = self._run * -(-self._run_count // windows)

    def records(self, key: int, places: Places) -> Places:
        # The last run is short. Permuting its gaps again until they land on a record keeps this a permutation.
        records, unplaced = places.copy(), np.ones(len(places), bool)
        while unplaced.any():
            records[unplaced] = self._in_run_order(key, self._mixed_within_windows(key, records[unplaced]))
            unplaced = records >= len(self)
        return records

    def in_disk_order(self, key: int, places: Places) -> Places:
        """The same records to within a window, with runs kept together."""
        records = self._in_run_order(key, places)
        return records[records < len(self)]

    def _in_run_order(self, key: int, places: Places) -> Places:
        return permuted(places // self._run, self._run_count, key) * self._run + places % self._run

    def _mixed_within_windows(self, key: int, places: Places) -> Places:
        mixed = places.copy()
        for window in np.unique(places // self.window).tolist():
            start = window * self.window
            inside = places // self.window == window
            size = min(self.window, self._run_count * self._run - start)
            mixed[inside] = start + permuted(places[inside] - start, size, _native.random_key(key, window))
        return mixed
