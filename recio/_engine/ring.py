"""The memory that batches are decoded into."""

import contextlib
import math
import mmap
import weakref
from collections import deque
from collections.abc import Callable
from typing import Any

import numpy as np
from numpy.typing import NDArray

from recio._errors import RecioError

# Besides those being made ahead: the batch that the consumer has, and the one it is asking for.
SPARE_SLOTS = 2

Slot = Any  # writable memory with the buffer protocol


def map_slot(size: int) -> Slot:
    try:
        slot = mmap.mmap(-1, size, mmap.MAP_PRIVATE)
    except (OSError, OverflowError):
        problem = f"out of memory for a batch of {size:,} bytes. Lower batch_size or prefetch, or keep fewer batches."
        raise RecioError(problem) from None
    with contextlib.suppress(AttributeError, OSError):  # only Linux has it
        slot.madvise(mmap.MADV_HUGEPAGE)
    return slot


class Ring:
    """A slot is reused only after everything that refers to it has gone, be it a slice or the C core's job.

    A `for` loop settles on prefetch + 2 slots. Each further batch that the user keeps costs one more, and a slot
    that comes back to a full ring is freed.
    """

    def __init__(
        self, shape: tuple[int, ...], dtype: np.dtype[Any], prefetch: int, allocate: Callable[[int], Slot]
    ) -> None:
        self._shape, self._dtype, self._allocate = shape, dtype, allocate
        self._size = math.prod(shape) * dtype.itemsize
        self._capacity = prefetch + SPARE_SLOTS
        self._free: deque[Slot] = deque()
        self.in_progress = 0
        """How many of the slots that are out hold batches that the user has not been given yet."""

    def fill(self) -> None:
        self._free.extend(self._allocate(self._size) for _ in range(self._capacity))

    def lease(self) -> NDArray[Any]:
        slot = self._free.pop() if self._free else self._allocate(self._size)
        return np.asarray(_Lease(slot, self._size, self)).view(self._dtype).reshape(self._shape)

    def take_back(self, slot: Slot) -> None:
        # This runs on any thread, at any time, so it takes no lock.
        if len(self._free) + self.in_progress < self._capacity:
            self._free.append(slot)

    def release(self) -> None:
        """Slots that are out are freed when they come back."""
        self._capacity = 0
        self._free.clear()


class _Lease:
    """The base of every array on a slot. A finaliser on an array would fire while its slices still live."""

    _ring: weakref.ref[Ring] | None = None  # Ctrl-C may come before it is set

    def __init__(self, slot: Slot, size: int, ring: Ring) -> None:
        self._slot = slot
        self._ring = weakref.ref(ring)
        self.__array_interface__ = np.frombuffer(slot, np.uint8, size).__array_interface__

    def __del__(self) -> None:
        if self._ring and (ring := self._ring()) is not None:
            ring.take_back(self._slot)
