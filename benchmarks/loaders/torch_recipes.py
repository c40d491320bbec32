"""The recipes as most users run them: torchvision's transforms in PyTorch's DataLoader.

RandAugment is fastest on Pillow images, and the views on uint8 tensors.
"""

from torchvision.datasets.folder import pil_loader
from torchvision.transforms import v2 as T

from benchmarks.loaders import torch_folder, torch_segmentation
from benchmarks.loaders.view_steps import view_steps
from benchmarks.workloads import CROP, CROPS, Epochs, Job

versions = torch_folder.versions


def open_loader(job: Job) -> Epochs:
    if job.workload == "segmentation":
        return torch_segmentation.open_loader(job)
    if job.workload == "randaugment":
        steps = [T.RandomResizedCrop(CROP), T.RandomHorizontalFlip(), T.RandAugment(), T.PILToTensor()]
        return torch_folder.open_folder(job, T.Compose(steps), pil_loader)
    views = [T.Compose(view_steps(T, crop, T.InterpolationMode.BICUBIC)) for crop in CROPS]
    return torch_folder.open_folder(job, lambda image: [view(image) for view in views])
