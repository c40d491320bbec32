"""The steps of a Loader's `transform` list, with torchvision's names, arguments and distributions."""

from recio._steps.effects import ColorJitter, GaussianBlur, RandomErasing, RandomGrayscale, RandomSolarize
from recio._steps.geometry import (
    CenterCrop,
    Pad,
    RandomCrop,
    RandomHorizontalFlip,
    RandomResizedCrop,
    RandomVerticalFlip,
    Resize,
)
from recio._steps.normalize import Normalize
from recio._steps.wrappers import PIL, RandomApply

__all__ = [
    "PIL",
    "CenterCrop",
    "ColorJitter",
    "GaussianBlur",
    "Normalize",
    "Pad",
    "RandomApply",
    "RandomCrop",
    "RandomErasing",
    "RandomGrayscale",
    "RandomHorizontalFlip",
    "RandomResizedCrop",
    "RandomSolarize",
    "RandomVerticalFlip",
    "Resize",
]
