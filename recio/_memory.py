"""Memory straight from the system: the slots of a ring, and whether there is room for a large allocation."""

import contextlib
import mmap

from recio._errors import RecioError


def could_allocate(size: int) -> bool:
    """For libraries that do not say when they lack memory."""
    try:
        mmap.mmap(-1, size, mmap.MAP_PRIVATE).close()
    except OSError:
        return False
    return True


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
