"""OpenCV's decoders on the thread pool."""

import cv2
import numpy as np

from benchmarks.loaders.pool import Chooser, cut, open_pool
from benchmarks.workloads import Epochs, Job


def _decode(data: bytes) -> np.ndarray:
    return cv2.imdecode(np.frombuffer(data, np.uint8), cv2.IMREAD_COLOR_RGB | cv2.IMREAD_IGNORE_ORIENTATION)


class _Decoder:
    def decode_into(self, out: np.ndarray, data: bytes) -> None:
        out[:] = _decode(data)

    def decode_window(self, data: bytes, choose: Chooser) -> np.ndarray:
        return cut(_decode(data), choose)


def versions() -> str:
    return f"OpenCV {cv2.__version__}"


def open_loader(job: Job) -> Epochs:
    return open_pool(job, _Decoder)
