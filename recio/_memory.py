"""Asking the system whether there is memory, for libraries that do not say when they lack it."""

import mmap


def could_allocate(size: int) -> bool:
    try:
        mmap.mmap(-1, size, mmap.MAP_PRIVATE).close()
    except OSError:
        return False
    return True
