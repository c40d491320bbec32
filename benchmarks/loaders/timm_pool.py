"""`timm-recipe` on the process pool: Pillow's decoder and timm's transform, without a DataLoader's copies."""

import io

import numpy as np
import PIL
import timm.data
import torch
from PIL import Image

from benchmarks.loaders.process_pool import Load, open_process_pool
from benchmarks.workloads import CROP, TIMM_OPTIONS, Epochs, Job


def _make_load() -> Load:
    torch.set_num_threads(1)
    torch.seed()  # forked workers would draw alike
    np.random.seed()
    transform = timm.data.create_transform(CROP, **TIMM_OPTIONS)

    def load(views: list[np.ndarray], data: bytes) -> None:
        image = Image.open(io.BytesIO(data))
        views[0][:] = transform(image if image.mode == "RGB" else image.convert("RGB")).numpy()

    return load


def versions() -> str:
    return f"timm {timm.__version__}, Pillow {PIL.__version__}"


def open_loader(job: Job) -> Epochs:
    return open_process_pool(job, _make_load)
