"""Hugging Face's image processor for CLIP on the process pool, after Pillow."""

import io

import numpy as np
import torch
import transformers
from PIL import Image

from benchmarks.loaders.process_pool import Load, open_process_pool
from benchmarks.workloads import Epochs, Job


def _make_load() -> Load:
    torch.set_num_threads(1)
    processor = transformers.CLIPImageProcessor()

    def load(views: list[np.ndarray], data: bytes) -> None:
        views[0][:] = np.asarray(processor(Image.open(io.BytesIO(data))).pixel_values[0])

    return load


def prepare(job: Job) -> None:
    transformers.CLIPImageProcessor()  # which imports late


def versions() -> str:
    return f"transformers {transformers.__version__}"


def open_loader(job: Job) -> Epochs:
    return open_process_pool(job, _make_load)
