"""`make bench-gpu`: copy bandwidth, overlap with a training step, and DALI's mixed decoder where it is installed."""

import argparse
import importlib.util
import time
from collections.abc import Callable
from pathlib import Path

import cupy
import numpy as np

from benchmarks import datasets
from benchmarks.loaders.recio_rix import make_loader
from benchmarks.peers import ROOT
from benchmarks.workloads import BATCH_SIZE, CROP, Epochs, Job
from recio._cpus import thread_count

_SPIN = """
extern "C" __global__ void spin(long long cycles)
{
    for (long long end = clock64() + cycles; clock64() < end;) {}
}
"""
_CALIBRATION_CYCLES = 10**7


def _seconds_per_batch(epoch: Epochs, step: Callable[[], object], epochs: int) -> float:
    for timed_epochs in (1, epochs):  # the first warms up
        cupy.cuda.Device().synchronize()
        start = time.perf_counter()
        batches = len([step() for _ in range(timed_epochs) for _ in epoch()])
        cupy.cuda.Device().synchronize()
    return (time.perf_counter() - start) / batches


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("images", type=datasets.photo_folder, help="a folder of JPEG photographs")
    parser.add_argument("--threads", type=int, default=thread_count(None))
    parser.add_argument("--epochs", type=int, default=10)
    parser.add_argument("--work", type=Path, default=ROOT / "build" / "bench")
    options = parser.parse_args()
    datasets.build(options.images, options.work / "data")
    job = Job(options.work / "data", "train-orig", normalized=True, threads=options.threads)

    loader = make_loader(job, job.rec, device="cuda")
    loading = _seconds_per_batch(lambda: loader, lambda: None, options.epochs)
    stats = loader.stats()
    print(f"recio, {job.threads} threads: {BATCH_SIZE / loading:,.0f} images/s")
    print(f"copies: {stats['images_decoded'] * 3 * CROP * CROP / stats['copy_seconds'] / 1e9:.1f} GB/s")

    spin = cupy.RawKernel(_SPIN, "spin")

    def step_of(cycles: float) -> Callable[[], object]:
        return lambda: spin((1,), (1,), (np.int64(cycles),))

    cycles_per_second = _CALIBRATION_CYCLES / _seconds_per_batch(lambda: range(10), step_of(_CALIBRATION_CYCLES), 1)
    both = _seconds_per_batch(lambda: loader, step_of(loading * cycles_per_second), options.epochs)
    print(f"with a step as long as loading: {both / loading:.2f} times the time (1 is full overlap, 2 is none)")
    loader.close()

    if importlib.util.find_spec("nvidia") and importlib.util.find_spec("nvidia.dali"):
        from benchmarks.loaders import dali

        mixed = _seconds_per_batch(dali.open_loader(job, "mixed"), lambda: None, options.epochs)
        print(f"DALI, mixed decoder: {BATCH_SIZE / mixed:,.0f} images/s")
    else:
        print("DALI is not installed")


if __name__ == "__main__":
    main()
