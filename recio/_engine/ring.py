"""The ring: the memory that batches are decoded into."""

import contextlib
import mmap
import weakref
from collections import deque
from collections.abc import Callable
from typing import Any

import numpy as np
from numpy.typing import NDArray

from recio._engine.config import SPARE_SLOTS, Config
from recio._errors import RecioError

Slot = Any  # writable memory with the buffer protocol
_Described = tuple[Slot, dict[str, Any]]  # and its __array_interface__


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
    """A pool of slots. One is reused only after everything that refers to it has gone, be it a slice or a job.

    A `for` loop settles on prefetch + 2 slots. Each further batch that the user keeps costs one more, and a slot
    that comes back to a full ring is freed.
    """

    def __init__(self, config: Config, allocate: Callable[[int], Slot]) -> None:
        self._size, self._allocate = config.slot_bytes, allocate
        self._capacity = config.prefetch + SPARE_SLOTS
        self._free: deque[_Described] = deque()
        self.in_progress = 0
        """How many of the slots that are out hold batches that the user has not been given yet."""

    def fill(self) -> None:
        self._free.extend(self._new_slot() for _ in range(self._capacity))

    def lease(self) -> NDArray[np.uint8]:
        try:
            slot = self._free.pop()
        except IndexError:  # not tested beforehand, as another thread may release the ring
            slot = self._new_slot()
        return np.asarray(_Lease(slot, self))

    def take_back(self, slot: _Described) -> None:
        # This runs on any thread, at any time, so it takes no lock.
        if len(self._free) + self.in_progress < self._capacity:
            self._free.append(slot)

    def release(self) -> None:
        """Slots that are out are freed when they come back."""
        self._capacity = 0
        self._free.clear()

    def _new_slot(self) -> _Described:
        slot = self._allocate(self._size)
        return slot, np.frombuffer(slot, np.uint8, self._size).__array_interface__


class _Lease:
    """The base of every array on a slot. A finaliser on an array would fire while its slices still live."""

    _ring: weakref.ref[Ring] | None = None  # Ctrl-C may come before it is set

    def __init__(self, slot: _Described, ring: Ring) -> None:
        self._slot = slot
        self._ring = weakref.ref(ring)
        self.__array_interface__ = slot[1]

    def __del__(self) -> None:
        if self._ring and (ring := self._ring()) is not None:
            ring.take_back(self._slot)
