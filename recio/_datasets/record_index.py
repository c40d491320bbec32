"""The index of a data set in memory: each record's offset and key, in as few bytes as they allow."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from recio._datasets.keys import ConsecutiveKeys, ListedKeys, compact_keys
from recio._datasets.shared_array import SharedOnSpawn
from recio._recordio.idx import narrowed


class RecordIndex:
    def __init__(self, keys: ConsecutiveKeys | ListedKeys, offsets: NDArray[np.int64]) -> None:
        self.keys, self._offsets = keys, SharedOnSpawn(offsets)

    @property
    def offsets(self) -> NDArray[np.int64]:
        return self._offsets.array

    @property
    def nbytes(self) -> int:
        return self.offsets.nbytes + self.keys.nbytes

    def all_keys(self) -> NDArray[Any]:
        return self.keys.at(np.arange(len(self.offsets)))


def joined(indexes: Sequence[RecordIndex]) -> RecordIndex:
    """One index for several files, so that a look-up costs the same however many there are."""
    keys = [narrowed(index.all_keys()) for index in indexes]
    if any(each.dtype.kind == "U" for each in keys):
        keys = [each.astype(str) for each in keys]
    return RecordIndex(compact_keys(np.concatenate(keys)), np.concatenate([index.offsets for index in indexes]))
