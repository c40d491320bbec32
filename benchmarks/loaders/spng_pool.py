"""libspng through pyspng, in forked processes. Threads would queue for the GIL between such short calls."""

import importlib.metadata

import cv2
import numpy as np
import pyspng

from benchmarks.loaders.pool import Chooser, cut, load_into
from benchmarks.loaders.process_pool import open_process_pool
from benchmarks.workloads import Epochs, Job


class _Decoder:
    def decode_into(self, out: np.ndarray, data: bytes) -> None:
        out[:] = pyspng.load(data, "RGB")

    def decode_window(self, data: bytes, choose: Chooser) -> np.ndarray:
        return cut(pyspng.load(data, "RGB"), choose)


def versions() -> str:
    return f"pyspng {importlib.metadata.version('pyspng')}, OpenCV {cv2.__version__}"


def open_loader(job: Job) -> Epochs:
    return open_process_pool(job, lambda: lambda views, data: load_into(views[0], data, job.recipe, _Decoder()))
