"""Everything that a loader allocates from CUDA, all at its start, and the copies through it."""

import functools
import os
import weakref
from collections.abc import Iterable
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from recio import _native
from recio._cuda.runtime import explained
from recio._engine.config import SPARE_SLOTS, Config
from recio._engine.layout import aligned

# One being read by the consumer's stream, one ready, one being copied into.
DEVICE_SLOTS = 3


class DeviceSlot(NamedTuple):
    """A copy of a host slot, then the side area: labels and mask."""

    memory: Any
    consumed: Any  # an event behind the consumer's last read of it


class Staging:
    def __init__(self, cupy: Any, config: Config, side_bytes: int) -> None:
        self._cuda = cupy.cuda
        self._side_at = aligned(config.slot_bytes)
        self._pinned: list[Any] = []  # a forked child must not be the one to free these
        pin = functools.partial(_pin, self._cuda, self._pinned)
        self.ring = config.new_ring(pin)
        with explained(
            f"allocating {config.prefetch + SPARE_SLOTS} batches of {config.slot_bytes:,} bytes of pinned memory"
        ):
            [self.ring.lease() for _ in range(config.prefetch + SPARE_SLOTS)]  # they come straight back
            self._side = np.frombuffer(pin(side_bytes), np.uint8, side_bytes)
        with explained(f"allocating {DEVICE_SLOTS} batches of {config.slot_bytes:,} bytes of device memory"):
            size = self._side_at + side_bytes
            self.slots = [DeviceSlot(self._cuda.Memory(size), self._new_event()) for _ in range(DEVICE_SLOTS)]
            self._copied = self._new_event()
            self._stream = self._cuda.Stream(non_blocking=True)
        _ALIVE.add(self)

    @property
    def side_bytes(self) -> int:
        return len(self._side)

    def copy_in(
        self, slot: DeviceSlot, host_slot: _native.Lease, spans: Iterable[tuple[int, int]], others: list[NDArray[Any]]
    ) -> list[int]:
        """Returns their addresses on the device once they have arrived, when the host's slot is free again.

        `spans` are the offsets and sizes of what is in use of that.
        """
        addresses, used = [slot.memory.ptr], 0
        for array in others:
            addresses.append(slot.memory.ptr + self._side_at + used)
            self._side[used : used + array.nbytes] = np.frombuffer(array.tobytes(), np.uint8)
            used += aligned(array.nbytes)
        self._stream.wait_event(slot.consumed)
        start = np.frombuffer(host_slot, np.uint8).ctypes.data
        for offset, size in spans:
            self._copy(addresses[0] + offset, start + offset, size)
        self._copy(addresses[1], self._side.ctypes.data, used)
        self._copied.record(self._stream)
        self._copied.synchronize()
        return addresses

    def release(self) -> None:
        """The consumer's stream may still have reads of the slots queued."""
        try:
            for slot in self.slots:
                slot.consumed.synchronize()
        finally:
            self.ring.release()
            self._pinned.clear()
            self.slots, self._side = [], np.empty(0, np.uint8)
            self._stream = self._copied = None

    def _copy(self, target: int, source: int, size: int) -> None:
        runtime = self._cuda.runtime
        runtime.memcpyAsync(target, source, size, runtime.memcpyHostToDevice, self._stream.ptr)

    def _new_event(self) -> Any:
        # Without `block`, waiting would spin on a core that the workers need.
        return self._cuda.Event(block=True, disable_timing=True)


def _pin(cuda: Any, pinned: list[Any], size: int) -> Any:
    # CuPy's pool would round the size up to a power of two.
    pinned.append(cuda.PinnedMemory(size, cuda.runtime.hostAllocPortable))
    return cuda.PinnedMemoryPointer(pinned[-1], 0)


# CuPy's finalisers do not check for a fork, and CUDA must not be called in the child. So it never frees these.
_ALIVE: weakref.WeakSet[Staging] = weakref.WeakSet()
_INHERITED: list[Staging] = []
os.register_at_fork(after_in_child=lambda: _INHERITED.extend(_ALIVE))
