"""The loader that is measured, and the clock."""

import time
from collections.abc import Callable

import recio
from benchmarks.gpu_report.settings import Settings
from benchmarks.workloads import MEAN, STD
from recio import transforms as T


def training_loader(settings: Settings, **options: object) -> recio.Loader:
    """ImageNet's recipe, in the form that a model in mixed precision takes."""
    sizes, job = settings.sizes, settings.job
    transform = [T.RandomResizedCrop(sizes.side), T.RandomHorizontalFlip(), T.Normalize(MEAN, STD)]
    options = {"threads": job.threads, "layout": "NHWC", "dtype": "float16", **options}
    return recio.Loader(job.rec, sizes.batch_size, transform=transform, shuffle=True, **options)


def seconds_per_call(call: Callable[[], object], wait: Callable[[], object], seconds: float, at_once: int) -> float:
    """`wait` returns when the GPU has caught up. Calls are made in rounds, and the first round is not counted."""
    for least_seconds in (0, seconds):
        wait()
        start, calls = time.perf_counter(), 0
        while not calls or time.perf_counter() - start < least_seconds:
            for _ in range(at_once):
                call()
            calls += at_once
    wait()
    return (time.perf_counter() - start) / calls
