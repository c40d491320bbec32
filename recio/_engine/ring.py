"""The ring: the memory that batches are decoded into. csrc/python/ring.c keeps its slots.

A slot is reused only after everything that refers to it has gone, be it a slice or a job. A `for` loop settles on
prefetch + 2 slots, and each further batch that the user keeps costs one more.
"""

import contextlib
import mmap
from collections.abc import Callable

from recio import _native
from recio._engine.config import SPARE_SLOTS, Config
from recio._errors import RecioError


def map_slot(size: int) -> mmap.mmap:
    try:
        slot = mmap.mmap(-1, size, mmap.MAP_PRIVATE)
    except (OSError, OverflowError):
        problem = f"out of memory for a batch of {size:,} bytes. Lower batch_size or prefetch, or keep fewer batches."
        raise RecioError(problem) from None
    with contextlib.suppress(AttributeError, OSError):  # only Linux has it
        slot.madvise(mmap.MADV_HUGEPAGE)
    return slot


def new_ring(config: Config, allocate: Callable[[int], object]) -> _native.Ring:
    return _native.Ring(allocate, config.slot_bytes, config.prefetch + SPARE_SLOTS)
