"""A usual fine-tuning transform of albumentations, and as a peer that on the process pool, after simplejpeg."""

import os
import warnings

os.environ["NO_ALBUMENTATIONS_UPDATE"] = "1"  # or importing it asks the network for a newer version

import albumentations as A
import cv2
import numpy as np

from benchmarks.loaders.process_pool import Load, open_process_pool
from benchmarks.workloads import CROP, Epochs, Job


def compose() -> A.Compose:
    with warnings.catch_warnings(action="ignore"):  # it would rather have Affine
        moves = [
            A.RandomResizedCrop((CROP, CROP), (0.5, 1)),
            A.HorizontalFlip(),
            A.RandomRotate90(),
            A.ShiftScaleRotate(),
        ]
    return A.Compose([*moves, A.RandomBrightnessContrast(), A.HueSaturationValue(), A.CoarseDropout(), A.Normalize()])


def _make_load() -> Load:
    import simplejpeg

    steps = compose()

    def load(views: list[np.ndarray], data: bytes) -> None:
        cv2.split(steps(image=simplejpeg.decode_jpeg(data))["image"], list(views[0]))

    return load


def versions() -> str:
    return f"albumentations {A.__version__}, OpenCV {cv2.__version__}"


def open_loader(job: Job) -> Epochs:
    return open_process_pool(job, _make_load)
