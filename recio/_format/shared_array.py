"""An array that processes map instead of copy, when `multiprocessing` spawns them."""

import ctypes
from multiprocessing import context, sharedctypes
from typing import Any

import numpy as np
from numpy.typing import NDArray


def is_spawning() -> bool:
    return context.get_spawning_popen() is not None


class SharedArray:
    def __init__(self, values: NDArray[Any]) -> None:
        self._dtype = values.dtype
        self._memory = sharedctypes.RawArray(ctypes.c_uint8, values.nbytes)
        self.array()[:] = values

    def array(self) -> NDArray[Any]:
        return np.frombuffer(memoryview(self._memory), self._dtype)
