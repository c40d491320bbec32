"""The steps of a Loader's `transform` list, with torchvision's names, arguments and distributions."""

from recio._transforms.steps.detection import Letterbox, RandomIoUCrop, RandomZoomOut, ScaleJitter
from recio._transforms.steps.effects import (
    ColorJitter,
    GaussianBlur,
    Grayscale,
    Normalize,
    RandomAdjustSharpness,
    RandomAutocontrast,
    RandomEqualize,
    RandomErasing,
    RandomGrayscale,
    RandomInvert,
    RandomPosterize,
    RandomSolarize,
)
from recio._transforms.steps.geometry import (
    Buckets,
    CenterCrop,
    Pad,
    RandomCrop,
    RandomHorizontalFlip,
    RandomResizedCrop,
    RandomVerticalFlip,
    Resize,
)
from recio._transforms.steps.policies import AutoAugment, RandAugment, TrivialAugmentWide
from recio._transforms.steps.warps import RandomAffine, RandomRotation
from recio._transforms.steps.wrappers import PIL, RandomApply, RandomChoice, Views
from recio.transforms._compose import Compose

__all__ = [
    "PIL",
    "AutoAugment",
    "Buckets",
    "CenterCrop",
    "ColorJitter",
    "Compose",
    "GaussianBlur",
    "Grayscale",
    "Letterbox",
    "Normalize",
    "Pad",
    "RandAugment",
    "RandomAdjustSharpness",
    "RandomAffine",
    "RandomApply",
    "RandomAutocontrast",
    "RandomChoice",
    "RandomCrop",
    "RandomEqualize",
    "RandomErasing",
    "RandomGrayscale",
    "RandomHorizontalFlip",
    "RandomInvert",
    "RandomIoUCrop",
    "RandomPosterize",
    "RandomResizedCrop",
    "RandomRotation",
    "RandomSolarize",
    "RandomVerticalFlip",
    "RandomZoomOut",
    "Resize",
    "ScaleJitter",
    "TrivialAugmentWide",
    "Views",
]

for _name in __all__:  # so that a pickle holds this name, and the step's arguments
    globals()[_name].__module__ = __name__
