"""libjpeg-turbo through simplejpeg, which decodes whole images, on the thread pool."""

import cv2
import numpy as np
import simplejpeg

from benchmarks.loaders.pool import Chooser, cut, open_pool
from benchmarks.workloads import Epochs, Job


class _Decoder:
    def decode_into(self, out: np.ndarray, data: bytes) -> None:
        simplejpeg.decode_jpeg(data, buffer=out)

    def decode_window(self, data: bytes, choose: Chooser) -> np.ndarray:
        return cut(simplejpeg.decode_jpeg(data), choose)


def versions() -> str:
    return f"simplejpeg {simplejpeg.__version__}, OpenCV {cv2.__version__}"


def open_loader(job: Job) -> Epochs:
    return open_pool(job, _Decoder)
