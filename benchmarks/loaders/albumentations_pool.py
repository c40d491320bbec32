"""`multi-crop` on the process pool: simplejpeg's decode, OpenCV's crops and flips, and albumentations' other steps.

Calling the steps one by one, on a crop that is made in place, is faster than albumentations' Compose. The pixels are
of the same kind: its RandomResizedCrop is OpenCV's bicubic resize too, without antialiasing.
"""

import functools
import os
import random

os.environ["NO_ALBUMENTATIONS_UPDATE"] = "1"  # or importing it asks the network for a newer version

import albumentations as A
import cv2
import numpy as np
import simplejpeg

from benchmarks import workloads
from benchmarks.loaders.pool import cut, random_window
from benchmarks.loaders.process_pool import Load, open_process_pool
from benchmarks.workloads import CROPS, Crop, Epochs, Job


def _color_steps(crop: Crop) -> list[A.ImageOnlyTransform]:
    steps = [
        A.ColorJitter(*workloads.JITTER, p=workloads.JITTER_CHANCE),
        A.ToGray(p=workloads.GRAY_CHANCE),
        A.GaussianBlur((workloads.BLUR_KERNEL,) * 2, workloads.BLUR_SIGMAS, p=crop.blur_chance),
        A.Solarize((workloads.SOLARIZE_THRESHOLD / 255,) * 2, p=crop.solarize_chance),
    ]
    return [step for step in steps if step.p]


def _make_load() -> Load:
    plans = [(functools.partial(random_window, areas=crop.areas), _color_steps(crop)) for crop in CROPS]

    def load(views: list[np.ndarray], data: bytes) -> None:
        image = simplejpeg.decode_jpeg(data)
        for out, (choose, steps) in zip(views, plans, strict=True):
            view = cv2.resize(cut(image, choose), out.shape[:2], out, interpolation=cv2.INTER_CUBIC)
            if random.random() < 0.5:
                cv2.flip(view, 1, view)
            for step in steps:
                view = step(image=view)["image"]
            out[:] = view

    return load


def versions() -> str:
    return f"simplejpeg {simplejpeg.__version__}, albumentations {A.__version__}, OpenCV {cv2.__version__}"


def open_loader(job: Job) -> Epochs:
    return open_process_pool(job, _make_load)
