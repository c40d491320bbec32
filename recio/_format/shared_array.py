"""An array that processes map instead of copy, when `multiprocessing` spawns them."""

from multiprocessing import context, heap
from typing import Any

import numpy as np
from numpy.typing import NDArray


def is_spawning() -> bool:
    return context.get_spawning_popen() is not None


class SharedArray:
    def __init__(self, values: NDArray[Any]) -> None:
        self._dtype = values.dtype
        self._memory = heap.Arena(values.nbytes)  # a nameless file, whose descriptor is what gets pickled
        self.array()[:] = values

    def array(self) -> NDArray[Any]:
        return np.frombuffer(self._memory.buffer, self._dtype)
