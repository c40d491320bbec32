"""The index of a data set in memory: each record's key and offset, in as few bytes as they allow."""

from collections.abc import Sequence
from multiprocessing import context, heap
from typing import Any

import numpy as np
from numpy.typing import NDArray

from recio._caching import cached_property
from recio._errors import Key
from recio._recordio.idx import narrowed


class SharedOnSpawn:
    """An array that processes map instead of copy, when `multiprocessing` spawns them."""

    def __init__(self, array: NDArray[Any]) -> None:
        self.array = array
        self._memory: heap.Arena | None = None  # a nameless file, whose descriptor is what gets pickled

    def __reduce__(self) -> tuple[Any, ...]:
        if context.get_spawning_popen() is None:
            return SharedOnSpawn, (self.array,)
        if self._memory is None:
            memory = heap.Arena(self.array.nbytes)
            np.frombuffer(memory.buffer, self.array.dtype)[:] = self.array
            self._memory = memory
        return _mapped, (self._memory, self.array.dtype)


def _mapped(memory: heap.Arena, dtype: np.dtype[Any]) -> SharedOnSpawn:
    return SharedOnSpawn(np.frombuffer(memory.buffer, dtype))


class ConsecutiveKeys:
    nbytes = 0

    def __init__(self, first: int, count: int) -> None:
        self._first, self._count = first, count

    def at(self, rows: NDArray[np.int64]) -> NDArray[Any]:
        return rows + self._first

    def one(self, row: int) -> Key:
        return int(row) + self._first

    def rows_with(self, key: Key) -> list[int]:
        return [key - self._first] if isinstance(key, int) and 0 <= key - self._first < self._count else []


class ListedKeys:
    def __init__(self, keys: NDArray[Any]) -> None:
        self._keys = SharedOnSpawn(narrowed(keys))

    @property
    def nbytes(self) -> int:
        return self._keys.array.nbytes + (self._rows_by_key.nbytes if "_rows_by_key" in vars(self) else 0)

    def __getstate__(self) -> dict[str, Any]:
        return {name: value for name, value in vars(self).items() if name != "_rows_by_key"}

    def at(self, rows: NDArray[np.int64]) -> NDArray[Any]:
        keys = self._keys.array[rows]
        return keys.astype(np.int64) if keys.dtype.kind == "i" else keys

    def one(self, row: int) -> Key:
        key: Key = self._keys.array.item(row)
        return key

    def rows_with(self, key: Key) -> list[int]:
        keys = self._keys.array
        if isinstance(key, str) != (keys.dtype.kind == "U"):
            return []
        wanted: Any = key
        if isinstance(key, int):
            if not np.iinfo(keys.dtype).min <= key <= np.iinfo(keys.dtype).max:
                return []
            wanted = keys.dtype.type(key)  # any other type would make NumPy convert all the keys
        first, end = (
            keys.searchsorted(wanted, "left", self._rows_by_key),
            keys.searchsorted(wanted, "right", self._rows_by_key),
        )
        return list(self._rows_by_key[first:end].tolist())

    @cached_property
    def _rows_by_key(self) -> NDArray[np.intp]:
        return np.argsort(self._keys.array, kind="stable")


def compact_keys(keys: NDArray[Any]) -> ConsecutiveKeys | ListedKeys:
    if keys.dtype.kind == "i" and int(keys[-1]) - int(keys[0]) == len(keys) - 1 and (keys[1:] > keys[:-1]).all():
        return ConsecutiveKeys(int(keys[0]), len(keys))
    return ListedKeys(keys)


class RecordIndex:
    def __init__(self, keys: ConsecutiveKeys | ListedKeys, offsets: NDArray[np.int64] | None = None) -> None:
        self.keys, self._offsets = keys, SharedOnSpawn(np.empty(0, np.int64) if offsets is None else offsets)

    @property
    def offsets(self) -> NDArray[np.int64]:
        """Empty for records that lie in files of their own, or in memory."""
        return self._offsets.array

    @property
    def nbytes(self) -> int:
        return self.offsets.nbytes + self.keys.nbytes


def joined_keys(arrays: Sequence[NDArray[Any]]) -> ConsecutiveKeys | ListedKeys:
    has_text = any(each.dtype.kind == "U" for each in arrays)
    return compact_keys(np.concatenate([each.astype(str) for each in arrays] if has_text else arrays))
