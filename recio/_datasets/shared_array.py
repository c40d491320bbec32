"""An array that processes map instead of copy, when `multiprocessing` spawns them."""

from multiprocessing import context, heap
from typing import Any

import numpy as np
from numpy.typing import NDArray


class SharedOnSpawn:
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
