"""Checks that a loader gives a task's batches. That recio's pixels are those of each library is for the tests."""

import dataclasses
from collections.abc import Callable

import numpy as np

from benchmarks.pixels import as_array
from benchmarks.workloads import BUCKETS, CROP, Epochs, Job


def jobs(job: Job) -> list[Job]:
    return [dataclasses.replace(job, data=job.data / "photographs")]


def find_fault(open_loader: Callable[[Job], Epochs], job: Job) -> str | None:
    [job], count = jobs(job), 0
    sizes, dtype = BUCKETS if job.workload == "buckets" else [(CROP, CROP)], "float32" if job.normalized else "uint8"
    shapes = [(3, *size) for size in sizes] + [(*size, 3) for size in sizes] * (not job.normalized)
    for batch in map(as_array, open_loader(job)()):
        if batch.dtype != dtype or batch.shape[1:] not in shapes or len(batch) != job.batch_size:
            return f"a batch is {batch.dtype} {batch.shape}, not {dtype} {(job.batch_size, *shapes[0])}"
        if not (np.isfinite(batch).all() and all(image.min() < image.max() for image in batch)):
            return "an image is blank, or holds NaN or infinity"
        count += len(batch)
    return None if count == len(job.files()) else f"an epoch has {count} images, not {len(job.files())}"
