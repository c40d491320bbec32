"""PyTorch's DataLoader over ImageFolder with persistent workers, and torchvision's v2 transforms on uint8 tensors.

That is faster than Pillow images on every workload. Turning antialiasing off gains nothing.
"""

import functools
from collections.abc import Callable

import torch
import torchvision
from torchvision import datasets, io
from torchvision.transforms import v2 as T

from benchmarks.workloads import BATCH_SIZE, CROP, MEAN, STD, VAL_RESIZE, Epochs, Job

_SCALE = 1 / (255 * torch.tensor(STD).view(3, 1, 1))
_BIAS = -(torch.tensor(MEAN) / torch.tensor(STD)).view(3, 1, 1)
_decode_to_tensor = functools.partial(io.decode_image, mode="RGB")


def _normalize(image: torch.Tensor) -> torch.Tensor:
    """ToDtype and Normalize in fewer passes. The channels are separated while the image is still small."""
    return image.contiguous().float().mul_(_SCALE).add_(_BIAS)


def versions() -> str:
    return f"torch {torch.__version__}, torchvision {torchvision.__version__}"


def open_loader(job: Job) -> Epochs:
    steps = {
        "train": [T.RandomResizedCrop(CROP), T.RandomHorizontalFlip()],
        "val": [T.Resize(VAL_RESIZE), T.CenterCrop(CROP)],
        "flip": [T.RandomHorizontalFlip()],
    }[job.recipe] + [_normalize] * job.normalized
    return open_folder(job, T.Compose(steps))


def open_folder(job: Job, transform: Callable, decode: Callable[[str], object] = _decode_to_tensor) -> Epochs:
    dataset = datasets.ImageFolder(job.rec.with_suffix(""), transform, loader=decode)
    loader = torch.utils.data.DataLoader(
        dataset, BATCH_SIZE, job.shuffle, num_workers=job.threads, persistent_workers=True
    )
    return lambda: (images for images, _ in loader)
