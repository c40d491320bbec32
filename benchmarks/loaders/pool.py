"""A thread pool around a decoder, with OpenCV's bilinear resize (no antialiasing).

The records are in RAM, each task is a whole batch, the batches' memory is reused, and the pool runs on across epochs.
"""

import itertools
import math
import random
from collections import deque
from collections.abc import Callable, Iterator
from concurrent.futures import Executor, ThreadPoolExecutor
from pathlib import Path
from typing import Protocol, TypeVar

import cv2
import numpy as np

from benchmarks.workloads import AREAS, BATCH_SIZE, CROP, MEAN, STD, VAL_RESIZE, Epochs, Job

_SCALE = [1 / (255 * std) for std in STD]
_BIAS = [-mean / std for mean, std in zip(MEAN, STD, strict=True)]
_LOG_RATIO = math.log(4 / 3)

Window = tuple[int, int, int, int]  # x, y, width, height
Chooser = Callable[[int, int], Window]  # takes the image's width and height
Slot, Record, Result = TypeVar("Slot"), TypeVar("Record"), TypeVar("Result")


class Decoder(Protocol):
    """Makes RGB pixels of an image. One thread uses it at a time."""

    def decode_into(self, out: np.ndarray, data: bytes) -> None:
        """Writes the whole image, which has the shape of `out`."""

    def decode_window(self, data: bytes, choose: Chooser) -> np.ndarray:
        """The chosen window's pixels, valid until the next call."""


def cut(image: np.ndarray, choose: Chooser) -> np.ndarray:
    x, y, across, down = choose(image.shape[1], image.shape[0])
    return image[y : y + down, x : x + across]


def random_window(width: int, height: int, areas: tuple[float, float] = AREAS) -> Window:
    for _ in range(10):
        area = width * height * random.uniform(*areas)
        ratio = math.exp(random.uniform(-_LOG_RATIO, _LOG_RATIO))
        across, down = round(math.sqrt(area * ratio)), round(math.sqrt(area / ratio))
        if 0 < across <= width and 0 < down <= height:
            return random.randint(0, width - across), random.randint(0, height - down), across, down
    across, down = min(width, round(height * 4 / 3)), min(height, round(width * 4 / 3))
    return (width - across) // 2, (height - down) // 2, across, down


def _central_window(width: int, height: int) -> Window:
    """What resizing and then cropping shows. Cropping first is less work."""
    side = max(1, min(width, height) * CROP // VAL_RESIZE)
    return (width - side) // 2, (height - side) // 2, side, side


def load_into(out: np.ndarray, data: bytes, recipe: str, decoder: Decoder) -> None:
    if recipe == "flip":
        decoder.decode_into(out, data)
    else:
        window = decoder.decode_window(data, random_window if recipe == "train" else _central_window)
        cv2.resize(window, (CROP, CROP), out)
    if recipe != "val" and random.random() < 0.5:
        cv2.flip(out, 1, out)


def _fill(batch: np.ndarray, records: list[bytes], job: Job, decoder: Decoder) -> np.ndarray:
    recipe = job.recipe
    if not job.normalized:
        for out, data in zip(batch, records, strict=True):
            load_into(out, data, recipe, decoder)
        return batch
    image = np.empty((job.side, job.side, 3), np.uint8)
    planes = list(np.empty((3, job.side, job.side), np.uint8))
    for out, data in zip(batch, records, strict=True):
        load_into(image, data, recipe, decoder)
        cv2.split(image, planes)
        for plane, scale, bias, target in zip(planes, _SCALE, _BIAS, out, strict=True):
            cv2.addWeighted(plane, scale, plane, 0, bias, target, cv2.CV_32F)
    return batch


def run_ahead(
    pool: Executor,
    fill: Callable[[Slot, list[Record]], Result],
    slots: list[Slot],
    records: list[Record],
    job: Job,
    shuffle: Callable[[list[Record]], None] = random.shuffle,
) -> Callable[[], Iterator[Result]]:
    """Epochs of what `fill` returns for each batch of records, with a task under way for every slot."""
    starts, free = range(0, len(records), job.batch_size), itertools.cycle(slots)

    def batches() -> Iterator[Result]:
        with pool:
            pending = deque()
            while True:
                if job.shuffle:
                    shuffle(records)
                for start in starts:
                    pending.append(pool.submit(fill, next(free), records[start : start + job.batch_size]))
                    if len(pending) == len(slots):
                        yield pending.popleft().result()

    endless = batches()
    return lambda: itertools.islice(endless, len(starts))


def open_pool(
    job: Job, make_decoder: Callable[[], Decoder], read: Callable[[Path], object] = Path.read_bytes
) -> Epochs:
    """A batch is valid until the next one is asked for."""
    cv2.setNumThreads(0)
    records = list(map(read, job.files()))
    shape, dtype = ((3, job.side, job.side), np.float32) if job.normalized else ((job.side, job.side, 3), np.uint8)
    slots = [(np.empty((BATCH_SIZE, *shape), dtype), make_decoder()) for _ in range(2 * job.threads + 1)]

    def fill(slot: tuple[np.ndarray, Decoder], chosen: list[bytes]) -> np.ndarray:
        batch, decoder = slot
        return _fill(batch, chosen, job, decoder)

    return run_ahead(ThreadPoolExecutor(job.threads), fill, slots, records, job)
