"""A pool of forked processes, for steps that hold the GIL too long for threads.

As in the thread pool, the records are in RAM and each task is a whole batch. Workers write into shared batches that are
reused, so no pixels are pickled or collated.
"""

import math
import mmap
import multiprocessing
from collections.abc import Callable
from concurrent.futures import ProcessPoolExecutor

import cv2
import numpy as np

from benchmarks.loaders.pool import run_ahead
from benchmarks.workloads import BATCH_SIZE, Epochs, Job

Load = Callable[[list[np.ndarray], bytes], None]  # writes each view of one record

_worker: tuple[Load, list[bytes], list[list[np.ndarray]]]


def _start_worker(make_load: Callable[[], Load], records: list[bytes], slots: list[list[np.ndarray]]) -> None:
    global _worker
    _worker = make_load(), records, slots


def _fill(slot: int, numbers: list[int]) -> int:
    load, records, slots = _worker
    for row, number in enumerate(numbers):
        load([view[row] for view in slots[slot]], records[number])
    return slot


def _shared_batch(side: int, normalized: bool) -> np.ndarray:
    shape, dtype = ((3, side, side), np.float32) if normalized else ((side, side, 3), np.uint8)
    # Populated, so that the pages count in this process's memory.
    memory = mmap.mmap(-1, BATCH_SIZE * math.prod(shape) * dtype().itemsize, mmap.MAP_SHARED | mmap.MAP_POPULATE)
    return np.ndarray((BATCH_SIZE, *shape), dtype, memory)


def open_process_pool(job: Job, make_load: Callable[[], Load]) -> Epochs:
    """A batch is valid until the next one is asked for. Every worker calls `make_load` once."""
    cv2.setNumThreads(0)
    records = [path.read_bytes() for path in job.files()]
    slots = [[_shared_batch(side, job.normalized) for side in job.sides] for _ in range(2 * job.threads + 1)]
    pool = ProcessPoolExecutor(
        job.threads, multiprocessing.get_context("fork"), _start_worker, (make_load, records, slots)
    )
    epoch = run_ahead(pool, _fill, list(range(len(slots))), list(range(len(records))), job)
    return lambda: (slots[slot] if len(job.sides) > 1 else slots[slot][0] for slot in epoch())
