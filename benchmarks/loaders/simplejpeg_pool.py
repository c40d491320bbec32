"""libjpeg-turbo through simplejpeg, and OpenCV's bilinear resize (no antialiasing), on a thread pool.

The records are in RAM, each task is a whole batch, and the pool runs on across epochs.
"""

import itertools
import math
import random
from collections import deque
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor

import cv2
import numpy as np
import simplejpeg

from benchmarks.workloads import BATCH_SIZE, CROP, MEAN, STD, VAL_RESIZE, Epochs, Job

_SCALE = (1 / (255 * np.array(STD))).astype(np.float32)
_BIAS = (-np.array(MEAN) / np.array(STD)).astype(np.float32)


def _random_window(image: np.ndarray) -> np.ndarray:
    height, width, _ = image.shape
    for _ in range(10):
        area = width * height * random.uniform(0.08, 1)
        ratio = math.exp(random.uniform(math.log(3 / 4), math.log(4 / 3)))
        across, down = round(math.sqrt(area * ratio)), round(math.sqrt(area / ratio))
        if 0 < across <= width and 0 < down <= height:
            x, y = random.randint(0, width - across), random.randint(0, height - down)
            return image[y : y + down, x : x + across]
    return _central_square(image, min(width, height))


def _central_square(image: np.ndarray, side: int) -> np.ndarray:
    y, x = (image.shape[0] - side) // 2, (image.shape[1] - side) // 2
    return image[y : y + side, x : x + side]


def _load_into(out: np.ndarray, data: bytes, recipe: str) -> None:
    if recipe == "flip":
        simplejpeg.decode_jpeg(data, buffer=out)
    else:
        image = simplejpeg.decode_jpeg(data)
        # For validation, cropping first gives the same view for less work.
        side = min(image.shape[:2]) * CROP // VAL_RESIZE
        cv2.resize(_random_window(image) if recipe == "train" else _central_square(image, side), (CROP, CROP), out)
    if recipe != "val" and random.random() < 0.5:
        cv2.flip(out, 1, out)


def _make_batch(records: list[bytes], job: Job) -> np.ndarray:
    if not job.normalized:
        batch = np.empty((len(records), job.side, job.side, 3), np.uint8)
        for out, data in zip(batch, records, strict=True):
            _load_into(out, data, job.recipe)
        return batch
    batch = np.empty((len(records), 3, job.side, job.side), np.float32)
    image = np.empty((job.side, job.side, 3), np.uint8)
    for out, data in zip(batch, records, strict=True):
        _load_into(image, data, job.recipe)
        for channel, plane in enumerate(cv2.split(image)):
            cv2.addWeighted(plane, float(_SCALE[channel]), plane, 0, float(_BIAS[channel]), out[channel], cv2.CV_32F)
    return batch


def open_loader(job: Job) -> Epochs:
    cv2.setNumThreads(0)
    records = [path.read_bytes() for path in job.files()]
    starts = range(0, len(records), BATCH_SIZE)

    def batches() -> Iterator[np.ndarray]:
        with ThreadPoolExecutor(job.threads) as pool:
            pending = deque()
            while True:
                if job.shuffle:
                    random.shuffle(records)
                for start in starts:
                    pending.append(pool.submit(_make_batch, records[start : start + BATCH_SIZE], job))
                    if len(pending) > 2 * job.threads:
                        yield pending.popleft().result()

    endless = batches()
    return lambda: itertools.islice(endless, len(starts))
