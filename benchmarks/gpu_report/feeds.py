"""The sources of training batches. Each yields, without end, normalised bfloat16 images with channels last in memory
and their labels, on the device."""

import itertools
import random
from collections.abc import Generator

import torch
from torch.utils import data
from torchvision import datasets, io
from torchvision.transforms import v2

from benchmarks.gpu_report.settings import Settings
from benchmarks.gpu_report.timing import training_loader
from benchmarks.measure import endless
from benchmarks.workloads import MEAN, STD, UnavailableError

Feed = Generator[tuple[torch.Tensor, torch.Tensor], None, None]


def synthetic(settings: Settings, device: str) -> Feed:
    """One batch that is on the device already."""
    sizes = settings.sizes
    images = torch.randn(sizes.batch_size, sizes.side, sizes.side, 3, dtype=torch.bfloat16, device=device)
    yield from itertools.repeat((images.permute(0, 3, 1, 2), torch.arange(sizes.batch_size, device=device) % 4))


def from_recio(settings: Settings, device: str) -> Feed:
    with training_loader(settings, device="cuda", framework="torch", dtype="bfloat16") as loader:
        for images, labels in endless(loader):
            yield images.permute(0, 3, 1, 2), labels


def from_recio_on_host(settings: Settings, device: str) -> Feed:
    """As a script does that has only changed its loader: float32 in pageable memory."""
    with training_loader(settings, framework="torch", dtype="float32", layout="NCHW") as loader:
        for images, labels in endless(loader):
            yield images.to(device).to(torch.bfloat16, memory_format=torch.channels_last), labels.to(device)


def from_data_loader(settings: Settings, device: str) -> Feed:
    """Workers make uint8 batches, which the GPU normalises. One long epoch spares them any restart."""
    dataset = datasets.ImageFolder(settings.job.rec.with_suffix(""), _augmentation(settings), loader=_decode)
    sampler = data.RandomSampler(dataset, replacement=True, num_samples=10**9)
    options = {"sampler": sampler, "num_workers": settings.job.threads, "pin_memory": True}
    normalize = _Normalizer(device)
    for images, labels in data.DataLoader(dataset, settings.sizes.batch_size, **options):
        yield normalize(images.to(device, non_blocking=True)), labels.to(device, non_blocking=True)


def from_gpu_decoder(settings: Settings, device: str) -> Feed:
    """nvJPEG decodes a batch of files that are in memory, and the GPU crops each image."""
    paths = settings.job.files()
    try:
        files = [io.read_file(str(path)) for path in paths[:: max(len(paths) // 1024, 1)]]
        io.decode_jpeg(files[:1], io.ImageReadMode.RGB, device)
    except (AttributeError, RuntimeError) as error:
        raise UnavailableError(str(error).partition("\n")[0]) from error
    augment, normalize = _augmentation(settings), _Normalizer(device)
    for _, labels in synthetic(settings, device):
        images = io.decode_jpeg(random.choices(files, k=len(labels)), io.ImageReadMode.RGB, device)
        yield normalize(torch.stack([augment(image) for image in images])), labels


def _decode(path: str) -> torch.Tensor:
    return io.decode_image(io.read_file(path), io.ImageReadMode.RGB)


def _augmentation(settings: Settings) -> v2.Compose:
    return v2.Compose([v2.RandomResizedCrop(settings.sizes.side), v2.RandomHorizontalFlip()])


class _Normalizer:
    """From uint8 images to the model's input."""

    def __init__(self, device: str) -> None:
        self._mean, self._std = (255 * torch.tensor(values, device=device).view(3, 1, 1) for values in (MEAN, STD))

    def __call__(self, images: torch.Tensor) -> torch.Tensor:
        return (images - self._mean).div_(self._std).to(torch.bfloat16, memory_format=torch.channels_last)
