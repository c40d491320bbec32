"""The cropping libjpeg-turbo on the thread pool, for CLIP's bicubic crops and for buckets with OpenCV's area filter."""

import functools
import math
import random
from concurrent.futures import ThreadPoolExecutor

import cv2
import numpy as np
from PIL import Image

from benchmarks.loaders import turbo_crop
from benchmarks.loaders.pool import Window, random_window, run_ahead
from benchmarks.workloads import BUCKETS, CLIP_AREAS, CROP, Epochs, Job

versions = turbo_crop.versions
_Size = tuple[int, int]  # height and width


def _covered(size: _Size, width: int, height: int) -> Window:
    scale = min(width / size[1], height / size[0])
    across, down = round(size[1] * scale), round(size[0] * scale)
    return (width - across) // 2, (height - down) // 2, across, down


def _fill(slot: tuple[np.ndarray, turbo_crop.CroppingDecoder], records: list[tuple[_Size, bytes]]) -> np.ndarray:
    (memory, decoder), size = slot, records[0][0]
    batch = np.ndarray((len(records), *size, 3), np.uint8, memory)
    choose = (
        functools.partial(_covered, size) if size in BUCKETS else functools.partial(random_window, areas=CLIP_AREAS)
    )
    for out, (_, data) in zip(batch, records, strict=True):
        window = decoder.decode_window(data, choose, min(size))
        cv2.resize(window, size[::-1], out, interpolation=cv2.INTER_AREA if size in BUCKETS else cv2.INTER_CUBIC)
    return batch


def _size_for(job: Job, path: object) -> _Size:
    if job.workload != "buckets":
        return CROP, CROP
    with Image.open(path) as image:
        return min(BUCKETS, key=lambda size: abs(math.log(size[1] / size[0] * image.height / image.width)))


def open_loader(job: Job) -> Epochs:
    cv2.setNumThreads(0)
    records = [(_size_for(job, path), path.read_bytes()) for path in job.files()]
    room = job.batch_size * 3 * max(math.prod(size) for size, _ in records)
    slots = [(np.empty(room, np.uint8), turbo_crop.CroppingDecoder()) for _ in range(2 * job.threads + 1)]

    def shuffle(records: list[tuple[_Size, bytes]]) -> None:
        """Each bucket has whole batches."""
        random.shuffle(records)
        records.sort(key=lambda record: record[0])

    return run_ahead(ThreadPoolExecutor(job.threads), _fill, slots, records, job, shuffle)
