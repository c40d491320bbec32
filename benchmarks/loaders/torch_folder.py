"""PyTorch's DataLoader over torchvision's ImageFolder, with Pillow and persistent workers."""

import torch
from torchvision import datasets
from torchvision import transforms as T

from benchmarks.workloads import BATCH_SIZE, CROP, MEAN, STD, VAL_RESIZE, Epochs, Job


def open_loader(job: Job) -> Epochs:
    steps = {
        "train": [T.RandomResizedCrop(CROP), T.RandomHorizontalFlip()],
        "val": [T.Resize(VAL_RESIZE), T.CenterCrop(CROP)],
        "flip": [T.RandomHorizontalFlip()],
    }[job.recipe] + ([T.ToTensor(), T.Normalize(MEAN, STD, inplace=True)] if job.normalized else [T.PILToTensor()])
    dataset = datasets.ImageFolder(job.rec.with_suffix(""), T.Compose(steps))
    loader = torch.utils.data.DataLoader(
        dataset, BATCH_SIZE, job.shuffle, num_workers=job.threads, persistent_workers=True
    )
    return lambda: (images for images, _ in loader)
