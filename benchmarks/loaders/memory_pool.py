"""Decoded arrays in memory on the thread pool, so that only OpenCV's resize is left to do."""

from pathlib import Path

import cv2
import numpy as np

from benchmarks.loaders.pool import Chooser, cut, open_pool
from benchmarks.workloads import Epochs, Job


def _read(path: Path) -> np.ndarray:
    return cv2.imread(str(path), cv2.IMREAD_COLOR_RGB | cv2.IMREAD_IGNORE_ORIENTATION)


class _Decoder:
    def decode_into(self, out: np.ndarray, data: np.ndarray) -> None:
        out[:] = data

    def decode_window(self, data: np.ndarray, choose: Chooser) -> np.ndarray:
        return cut(data, choose)


def versions() -> str:
    return f"OpenCV {cv2.__version__}"


def open_loader(job: Job) -> Epochs:
    return open_pool(job, _Decoder, _read)
