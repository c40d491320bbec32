"""Working on the loader's GPU from the user's thread, without touching any other GPU."""

import contextlib
import functools
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor

from recio._cuda.runtime import import_cupy


@contextlib.contextmanager
def on_device(device: int) -> Iterator[None]:
    """Makes it this thread's current device for a while.

    CuPy's `with Device(n)` ends by setting the previous device, which creates a context there: hundreds of megabytes
    on GPU 0 for each rank. The driver can put back the context that the thread had, even if that is none.
    """
    cuda = import_cupy().cuda
    context = _primary_context(device)  # even if it is not needed yet: at exit, no thread could fetch it
    if cuda.runtime.getDevice() == device:
        yield
        return
    previous = cuda.driver.ctxGetCurrent()
    try:
        cuda.driver.ctxSetCurrent(context)
        yield
    finally:
        cuda.driver.ctxSetCurrent(previous)


@functools.cache
def _primary_context(device: int) -> int:
    """Fetched on a thread of its own, as the runtime remembers the device that a thread has set."""
    cuda = import_cupy().cuda

    def fetch() -> int:
        cuda.runtime.setDevice(device)
        return int(cuda.driver.ctxGetCurrent())

    with ThreadPoolExecutor(1, "recio-context") as thread:
        return thread.submit(fetch).result()
