"""An index as MXNet's `keys` list and `idx` dict, without a Python object for each record."""

import operator
from collections.abc import Callable, Iterator, Mapping, MutableSequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from recio._caching import cached_property

_CHUNK = 1 << 16


class OffsetsByKey(Mapping[Any, int]):
    """The last line of a repeated key counts."""

    def __init__(self, keys: NDArray[Any], offsets: NDArray[np.int64]) -> None:
        self._in_line_order = keys
        if (keys[1:] > keys[:-1]).all():
            self._keys, self._offsets = keys, offsets
        else:
            lines = np.argsort(keys, kind="stable")
            in_order = keys[lines]
            is_last = np.append(in_order[1:] != in_order[:-1], True)
            lines, in_order = (lines, in_order) if is_last.all() else (lines[is_last], in_order[is_last])
            self._keys, self._offsets = in_order, offsets[lines]

    def __getitem__(self, key: Any) -> int:
        if isinstance(key, str) == (self._keys.dtype.kind == "U"):
            try:
                # Any other type would make NumPy convert all the keys.
                row = self._keys.searchsorted(key if isinstance(key, str) else np.int64(key).astype(self._keys.dtype))
                if self._keys[row] == key:
                    return int(self._offsets[row])
            except (IndexError, OverflowError, TypeError, ValueError):
                pass
        raise KeyError(key)

    def __iter__(self) -> Iterator[Any]:
        return iter(KeyList(self._distinct))

    def __len__(self) -> int:
        return len(self._keys)

    def arrays(self) -> tuple[NDArray[Any], NDArray[np.int64]]:
        """Keys and offsets that give it again."""
        if self._distinct is self._keys:
            return self._keys, self._offsets
        return self._distinct, self._offsets[self._keys.searchsorted(self._distinct)]

    @cached_property
    def _distinct(self) -> NDArray[Any]:
        keys = self._in_line_order
        return keys if len(keys) == len(self) else keys[np.sort(np.unique(keys, return_index=True)[1])]


class KeyList(MutableSequence[Any]):
    """Becomes a real list when it is first changed, as by random.shuffle."""

    def __init__(self, keys: NDArray[Any]) -> None:
        self._keys: Any = keys

    def __len__(self) -> int:
        return len(self._keys)

    def __getitem__(self, index: Any) -> Any:
        found = self._keys[index]
        return found if isinstance(self._keys, list) else found.tolist()

    def __iter__(self) -> Iterator[Any]:
        for start in range(0, len(self), _CHUNK):
            yield from self[start : start + _CHUNK]

    def __array__(self, dtype: Any = None, copy: Any = None) -> NDArray[Any]:
        keys = np.array(self._keys, dtype)
        return keys.astype(np.int64) if dtype is None and keys.dtype.kind == "i" else keys

    def __eq__(self, other: object) -> bool:
        return isinstance(other, list | KeyList) and len(self) == len(other) and all(map(operator.eq, self, other))

    def __add__(self, other: Any) -> list[Any]:
        return [*self, *other]

    def __radd__(self, other: Any) -> list[Any]:
        return [*other, *self]

    def __repr__(self) -> str:
        return repr(self[:]) if len(self) <= 1000 else f"{self[:5]!r:.200}"[:-1] + f", ... {len(self):,} keys]"

    def __setitem__(self, index: Any, value: Any) -> None:
        self._as_list()[index] = value

    def __delitem__(self, index: Any) -> None:
        del self._as_list()[index]

    def insert(self, index: int, value: Any) -> None:
        self._as_list().insert(index, value)

    def sort(self, key: Callable[[Any], Any] | None = None, reverse: bool = False) -> None:
        self._as_list().sort(key=key, reverse=reverse)

    @property
    def stored(self) -> Any:
        """The array, or the list that it has become."""
        return self._keys

    def copy(self) -> list[Any]:
        return list(self)

    def _as_list(self) -> list[Any]:
        self._keys = self._keys if isinstance(self._keys, list) else self._keys.tolist()
        keys: list[Any] = self._keys
        return keys
