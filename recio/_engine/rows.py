"""The rows of one batch, as the workers leave them."""

from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from recio import _native
from recio._errors import Failure

# `struct trace` of csrc/image/plan.h.
ERASURE = np.dtype([("area", "<i4", 4), ("noise_key", "<u8")])
TRACE = np.dtype([("mappings", "<f8", (2, 4)), ("transposed", "<i8"), ("erasures", ERASURE, _native.MAX_ERASURES)])


class Outcome(NamedTuple):
    """What became of the rows of one job."""

    first_labels: NDArray[np.float32]
    lengths: NDArray[np.uint32]
    vectors: dict[int, NDArray[np.float32]]
    traces: NDArray[Any]  # empty unless asked for
    failures: dict[int, Failure]
    rix_mismatches: list[int]
    counters: dict[str, int]


class Rows:
    """The decoded rows, gathered at the front of their slot."""

    def __init__(self, images: NDArray[Any], traced: bool) -> None:
        self.images = images
        self.count = 0
        self.records = np.empty(len(images), np.int64)
        self.first_labels = np.empty(len(images), np.float32)
        self.lengths = np.empty(len(images), np.int64)
        self.vectors: dict[int, NDArray[np.float32]] = {}  # only the rows with several label values
        self.traces = np.empty(len(images) if traced else 0, TRACE)

    def add(self, records: NDArray[np.int64], outcome: Outcome) -> None:
        """Takes the good rows of a job that was decoded into the rest of the slot."""
        good: Any = slice(None)  # much faster than a list of all rows
        if outcome.failures:
            good = np.delete(np.arange(len(records)), list(outcome.failures))
            for target in np.flatnonzero(good != np.arange(len(good))):
                self.images[self.count + target] = self.images[self.count + good[target]]
        added = slice(self.count, self.count + len(records) - len(outcome.failures))
        self.records[added] = records[good]
        self.first_labels[added] = outcome.first_labels[good]
        self.lengths[added] = outcome.lengths[good]
        if len(self.traces):
            self.traces[added] = outcome.traces[good]
        if outcome.vectors:
            targets = np.searchsorted(np.arange(len(records))[good], list(outcome.vectors)) + self.count
            self.vectors.update(zip(targets.tolist(), outcome.vectors.values(), strict=True))
        self.count = added.stop
