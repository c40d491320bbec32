"""The memory that batches are decoded into."""

import contextlib
import math
import mmap
import weakref
from collections import deque
from typing import Any

import numpy as np
from numpy.typing import NDArray

from recio._errors import RecioError

# Besides those being made ahead: the batch that the consumer has, and the one it is asking for.
SPARE_SLOTS = 2


class Ring:
    """A slot is reused only after everything that refers to it has gone, be it a slice or the C core's job.

    A `for` loop settles on prefetch + 2 slots. Each further batch that the user keeps costs one more, and slots that
    come back beyond the spare ones are unmapped.
    """

    def __init__(self, shape: tuple[int, ...], dtype: np.dtype[Any]) -> None:
        self._shape = shape
        self._dtype = dtype
        self.slot_bytes = math.prod(shape) * dtype.itemsize
        self._free: deque[mmap.mmap] = deque(maxlen=SPARE_SLOTS)

    def lease(self) -> NDArray[Any]:
        slot = self._free.pop() if self._free else self._new_slot()
        return np.asarray(_Lease(slot, self._free)).view(self._dtype).reshape(self._shape)

    def release(self) -> None:
        """Slots that are out are unmapped when they come back."""
        self._free = deque(maxlen=SPARE_SLOTS)

    def _new_slot(self) -> mmap.mmap:
        try:
            slot = mmap.mmap(-1, self.slot_bytes, mmap.MAP_PRIVATE)
        except (OSError, OverflowError):
            raise RecioError(
                f"out of memory for a batch of {self.slot_bytes:,} bytes. Lower batch_size or prefetch, or keep "
                "fewer batches."
            ) from None
        with contextlib.suppress(AttributeError, OSError):  # only Linux has it
            slot.madvise(mmap.MADV_HUGEPAGE)
        return slot


class _Lease:
    """The base of every array on a slot. A finaliser on an array would fire while its slices still live."""

    def __init__(self, slot: mmap.mmap, free: deque[mmap.mmap]) -> None:
        self._slot = slot
        self._free = weakref.ref(free)
        self.__array_interface__ = np.frombuffer(slot, np.uint8).__array_interface__

    def __del__(self) -> None:
        # This runs on any thread, at any time, so it takes no lock.
        if (free := self._free()) is not None:
            free.append(self._slot)
