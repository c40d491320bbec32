"""`randaugment` on the process pool: cropped libjpeg-turbo and OpenCV's resize, then torchvision's RandAugment.

It is v1's, on Pillow images, which is faster than v2's and than either on tensors.
"""

import numpy as np
import torch
import torchvision
from PIL import Image
from torchvision.transforms import RandAugment

from benchmarks.loaders import turbo_crop
from benchmarks.loaders.pool import load_into
from benchmarks.loaders.process_pool import Load, open_process_pool
from benchmarks.workloads import Epochs, Job


def _make_load() -> Load:
    torch.set_num_threads(1)
    torch.seed()  # forked workers would draw alike
    decoder, augment = turbo_crop.CroppingDecoder(), RandAugment().forward

    def load(views: list[np.ndarray], data: bytes) -> None:
        [out] = views
        load_into(out, data, "train", decoder)
        out[:] = augment(Image.fromarray(out))

    return load


def versions() -> str:
    return f"{turbo_crop.versions()}, torchvision {torchvision.__version__}"


def open_loader(job: Job) -> Epochs:
    return open_process_pool(job, _make_load)
