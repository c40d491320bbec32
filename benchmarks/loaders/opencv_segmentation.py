"""`segmentation` on the thread pool: simplejpeg's and Pillow's decoders, and OpenCV's resize of only what is shown.

That part is rounded to whole pixels of the source and not antialiased, and the masks stay uint8.
"""

import io
import random
from concurrent.futures import ThreadPoolExecutor

import cv2
import numpy as np
import simplejpeg
from PIL import Image

from benchmarks.loaders import simplejpeg_pool
from benchmarks.loaders.pool import run_ahead
from benchmarks.workloads import BATCH_SIZE, IGNORED, SEGMENTATION_CROP, SEGMENTATION_SIDES, Epochs, Job

versions = simplejpeg_pool.versions

Pair = tuple[np.ndarray, np.ndarray]  # images and masks


def _spans(length: int, scale: float) -> tuple[slice, slice]:
    """Along one axis, what is shown of the source, and where in the crop."""
    shown = min(int(length * scale), SEGMENTATION_CROP)
    taken = min(round(shown / scale), length)
    source, target = random.randint(0, length - taken), random.randint(0, SEGMENTATION_CROP - shown)
    return slice(source, source + taken), slice(target, target + shown)


def _fill(batch: Pair, records: list[tuple[bytes, bytes]]) -> Pair:
    for *outs, (jpeg, png) in zip(*batch, records, strict=True):
        image, mask = simplejpeg.decode_jpeg(jpeg), np.asarray(Image.open(io.BytesIO(png)))
        scale, is_flipped = random.randrange(*SEGMENTATION_SIDES) / min(mask.shape), random.random() < 0.5
        source, target = zip(*(_spans(length, scale) for length in mask.shape), strict=True)
        for out, whole, padding, filter in zip(
            outs, (image, mask), (0, IGNORED), (cv2.INTER_LINEAR, cv2.INTER_NEAREST_EXACT), strict=True
        ):
            if (shown := out[target]).shape != out.shape:
                out.fill(padding)
            part = cv2.flip(whole[source], 1) if is_flipped else whole[source]
            cv2.resize(part, shown.shape[1::-1], shown, interpolation=filter)
    return batch


def open_loader(job: Job) -> Epochs:
    cv2.setNumThreads(0)
    records = [(path.read_bytes(), job.mask_of(path).read_bytes()) for path in job.files()]
    shape = BATCH_SIZE, job.side, job.side
    slots = [(np.empty((*shape, 3), np.uint8), np.empty(shape, np.uint8)) for _ in range(2 * job.threads + 1)]
    return run_ahead(ThreadPoolExecutor(job.threads), _fill, slots, records, job)
