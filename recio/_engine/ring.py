"""The ring: the memory that batches are decoded into. csrc/python/ring.c keeps its slots.

A slot is reused only after everything that refers to it has gone, be it a slice or a job. A `for` loop settles on
prefetch + 2 slots, and each further batch that the user keeps costs one more.
"""

import contextlib
import mmap

from recio._errors import RecioError


def map_slot(size: int) -> mmap.mmap:
    return map_memory(size, "a batch. Lower batch_size or prefetch, or keep fewer batches")


def map_memory(size: int, purpose: str) -> mmap.mmap:
    try:
        memory = mmap.mmap(-1, size, mmap.MAP_PRIVATE)
    except (OSError, OverflowError):
        raise RecioError(f"out of memory for the {size:,} bytes of {purpose}.") from None
    with contextlib.suppress(AttributeError, OSError):  # only Linux has it
        memory.madvise(mmap.MADV_HUGEPAGE)
    return memory
