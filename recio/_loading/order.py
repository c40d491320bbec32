"""Which record comes at each place of an epoch. Pure functions of seed and epoch, so nothing is stored."""

from typing import Literal

import numpy as np
from numpy.typing import NDArray

from recio import _native

Shuffle = bool | Literal["blocks"]

# A run is large enough to pay for a seek, and a window has enough runs to mix a file that is sorted by class.
_RUN_BYTES = 1 << 20
_WINDOW_RUNS = 512
_RECORDS, _RUNS, _WINDOWS, _AUGMENTATION = range(4)


class Order:
    def __init__(self, count: int, shuffle: Shuffle, seed: int, record_bytes: int) -> None:
        self.count = count
        self._shuffle = shuffle
        self._seed = seed
        self._run = max(min(_RUN_BYTES // record_bytes, count // _WINDOW_RUNS), 1)
        self._run_count = -(-count // self._run)
        # Equal windows, as a short last one would hold few classes.
        windows = -(-self._run_count // _WINDOW_RUNS)
        self.window = self._run * -(-self._run_count // windows) if shuffle == "blocks" else 0

    def augmentation_key(self, epoch: int) -> int:
        return self._key(epoch, _AUGMENTATION)

    def records(self, epoch: int, places: NDArray[np.int64]) -> NDArray[np.int64]:
        """Places past the end start over."""
        records = places % self.count
        if self._shuffle != "blocks":
            return self._permuted(records, self.count, self._key(epoch, _RECORDS)) if self._shuffle else records
        # The last run is short. Permuting its gaps again until they land on a record keeps this a permutation.
        unplaced = np.ones(len(records), bool)
        while unplaced.any():
            records[unplaced] = self._in_run_order(epoch, self._mixed_within_windows(epoch, records[unplaced]))
            unplaced = records >= self.count
        return records

    def records_in_disk_order(self, epoch: int, places: NDArray[np.int64]) -> NDArray[np.int64]:
        """The same records to within a window, with runs kept together."""
        if self._shuffle != "blocks":
            return self.records(epoch, places)
        records = self._in_run_order(epoch, places)
        return records[records < self.count]

    def _in_run_order(self, epoch: int, places: NDArray[np.int64]) -> NDArray[np.int64]:
        runs = self._permuted(places // self._run, self._run_count, self._key(epoch, _RUNS))
        return runs * self._run + places % self._run

    def _mixed_within_windows(self, epoch: int, places: NDArray[np.int64]) -> NDArray[np.int64]:
        mixed = places.copy()
        for window in np.unique(places // self.window).tolist():
            start = window * self.window
            inside = places // self.window == window
            size = min(self.window, self._run_count * self._run - start)
            key = _native.random_key(self._key(epoch, _WINDOWS), window)
            mixed[inside] = start + self._permuted(places[inside] - start, size, key)
        return mixed

    def _key(self, epoch: int, purpose: int) -> int:
        return _native.random_key(_native.random_key(self._seed, epoch), purpose)

    @staticmethod
    def _permuted(values: NDArray[np.int64], size: int, key: int) -> NDArray[np.int64]:
        _native.permute(values, size, key)
        return values
