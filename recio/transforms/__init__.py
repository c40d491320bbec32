"""The steps of a Loader's `transform` list, with torchvision's names, arguments and distributions."""

from recio.transforms._effects import ColorJitter, GaussianBlur, RandomErasing, RandomGrayscale, RandomSolarize
from recio.transforms._geometry import (
    CenterCrop,
    Pad,
    RandomCrop,
    RandomHorizontalFlip,
    RandomResizedCrop,
    RandomVerticalFlip,
    Resize,
)
from recio.transforms._normalize import Normalize
from recio.transforms._wrappers import PIL, RandomApply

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
