"""Copy bandwidth, overlap with a step on the GPU, and DALI's mixed decoder where it is installed."""

import importlib.util
from collections.abc import Callable

import numpy as np

from benchmarks.gpu_report.settings import Settings
from benchmarks.gpu_report.timing import seconds_per_call, training_loader
from benchmarks.measure import endless
from benchmarks.workloads import BATCH_SIZE

_SPIN = """
extern "C" __global__ void spin(long long cycles)
{
    for (long long end = clock64() + cycles; clock64() < end;) {}
}
"""
_CALIBRATION_CYCLES = 10**7
_ROUND = 8


def main(settings: Settings) -> None:
    cupy, sizes = settings.import_cupy(), settings.sizes
    runtime, batch_bytes = cupy.cuda.runtime, sizes.batch_size * 3 * sizes.side**2

    def timed(call: Callable[[], object]) -> float:
        return seconds_per_call(call, runtime.deviceSynchronize, sizes.seconds, _ROUND)

    def timed_alone(call: Callable[[], object]) -> float:
        """Waits after each call, or seconds of calls would queue minutes of work."""
        return seconds_per_call(lambda: (call(), runtime.deviceSynchronize()), lambda: None, sizes.seconds / 4, 1)

    target, pinned = cupy.cuda.Memory(batch_bytes), cupy.cuda.PinnedMemory(batch_bytes)
    pageable = np.ones(batch_bytes, np.uint8)
    for name, source in (("pinned", pinned.ptr), ("pageable", pageable.ctypes.data)):
        copy = target.ptr, source, batch_bytes, runtime.memcpyHostToDevice, 0
        seconds = timed_alone(lambda copy=copy: runtime.memcpyAsync(*copy))
        print(f"- A bare copy of {batch_bytes / 1e6:.1f} MB from {name} memory: {batch_bytes / seconds / 1e9:.1f} GB/s")

    with training_loader(settings, device="cuda") as loader:
        batches = endless(loader)
        loading, stats = timed(batches.__next__), loader.stats()
        bandwidth = stats["batches"] * batch_bytes / stats["copy_seconds"] / 1e9
        print(f"- recio, {settings.job.threads} threads: {sizes.batch_size / loading:,.0f} images/s")

        kernel = cupy.RawKernel(_SPIN, "spin")

        def spin(cycles: float) -> None:
            kernel((1,), (1,), (np.int64(cycles),))

        cycles = loading * _CALIBRATION_CYCLES / timed_alone(lambda: spin(_CALIBRATION_CYCLES))
        both = timed(lambda: (next(batches), spin(cycles)))
        print(f"- With a step as long as loading: {both / loading:.2f} times the time (1 is full overlap, 2 is none)")

    if importlib.util.find_spec("nvidia") and importlib.util.find_spec("nvidia.dali"):
        from benchmarks.loaders import dali

        epoch = dali.open_loader(settings.job, "mixed")
        mixed = seconds_per_call(lambda: list(epoch()), runtime.deviceSynchronize, sizes.seconds, 1)
        print(f"- DALI, mixed decoder: {sizes.records // BATCH_SIZE * BATCH_SIZE / mixed:,.0f} images/s")
    print(f"\nrecio's copies run at {bandwidth:.1f} GB/s.")


if __name__ == "__main__":
    main(Settings.of_this_part())
