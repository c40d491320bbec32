"""CUDA through CuPy: importing it, working on the loader's GPU alone, and putting its errors into words."""

import contextlib
import functools
import importlib
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from typing import Any

from recio._errors import RecioError
from recio._versions import check_version

_OUT_OF_MEMORY, _INITIALIZATION, _NO_DRIVER, _NO_DEVICE = 2, 3, 35, 100
_REMEDIES = {
    _OUT_OF_MEMORY: "Lower batch_size or prefetch.",
    _INITIALIZATION: "CUDA cannot be used after a fork; start processes with the spawn method.",
    _NO_DRIVER: 'Install an NVIDIA driver as new as CuPy\'s CUDA version, or pass device="cpu".',
    _NO_DEVICE: 'Check CUDA_VISIBLE_DEVICES, or pass device="cpu".',
}
_FAULT = "An earlier kernel of this process may be the cause; run again with CUDA_LAUNCH_BLOCKING=1 to find it."


def import_cupy() -> Any:
    try:
        cupy = importlib.import_module("cupy")
    except ImportError as error:
        raise RecioError(
            'device="cuda" needs CuPy. Install recio with the extra cuda12 or cuda13, whichever your driver and '
            'PyTorch are for: for example, pip install ".[cuda13]" in its folder.'
        ) from error
    check_version(cupy)
    return cupy


@contextlib.contextmanager
def explained(doing: str) -> Iterator[None]:
    cuda = import_cupy().cuda
    try:
        yield
    except (cuda.runtime.CUDARuntimeError, cuda.driver.CUDADriverError) as error:
        raise RecioError(f"CUDA failed while {doing} ({error}). {_REMEDIES.get(error.status, _FAULT)}") from error
    except cuda.memory.OutOfMemoryError as error:
        raise RecioError(f"CUDA failed while {doing} ({error}). Lower batch_size, or keep fewer batches.") from error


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
