"""The steps of `multi-crop`, for torchvision's v2 transforms and for recio's alike."""

from types import ModuleType

from benchmarks import workloads
from benchmarks.workloads import Crop


def view_steps(T: ModuleType, crop: Crop, bicubic: object) -> list[object]:
    steps = [
        T.RandomResizedCrop(crop.side, scale=crop.areas, interpolation=bicubic),
        T.RandomHorizontalFlip(),
        T.RandomApply([T.ColorJitter(*workloads.JITTER)], workloads.JITTER_CHANCE),
        T.RandomGrayscale(workloads.GRAY_CHANCE),
    ]
    if crop.blur_chance:
        steps.append(T.RandomApply([T.GaussianBlur(workloads.BLUR_KERNEL, workloads.BLUR_SIGMAS)], crop.blur_chance))
    if crop.solarize_chance:
        steps.append(T.RandomSolarize(workloads.SOLARIZE_THRESHOLD, crop.solarize_chance))
    return steps
