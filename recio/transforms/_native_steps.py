"""What a transform becomes for the C core: `struct step` of csrc/image/step.h."""

from abc import ABC, abstractmethod
from enum import IntEnum, auto
from typing import NamedTuple

INTERPOLATIONS = ("nearest", "bilinear", "bicubic")
OPENCV_NEAREST = 3  # OpenCV's bilinear follows it
PADDING_MODES = ("constant", "edge", "reflect", "symmetric")


class Kind(IntEnum):
    RESIZE = 0
    RESIZE_SHORTER = auto()
    CENTER_CROP = auto()
    RANDOM_CROP = auto()
    RANDOM_RESIZED_CROP = auto()
    FLIP_HORIZONTAL = auto()
    FLIP_VERTICAL = auto()
    PAD = auto()
    PAD_IF_NEEDED = auto()
    MXNET_CROP = auto()
    MXNET_SQUARE_CROP = auto()
    MXNET_RESIZED_CROP = auto()
    CROP = auto()
    APPLY = auto()
    COLOR_JITTER = auto()
    MXNET_JITTER = auto()
    LIGHTING = auto()
    GRAYSCALE = auto()
    BLUR = auto()
    SOLARIZE = auto()
    ERASE = auto()
    ERASE_OUTPUT = auto()

    @property
    def moves_pixels(self) -> bool:
        return self <= Kind.CROP

    @property
    def changes_size(self) -> bool:
        return self.moves_pixels and self not in (Kind.FLIP_HORIZONTAL, Kind.FLIP_VERTICAL)


class NativeStep(NamedTuple):
    kind: Kind
    width: int = 1
    height: int = 1
    interpolation: int = 0
    antialias: bool = True
    padding: tuple[int, ...] = (0, 0, 0, 0)  # left, top, right, bottom
    padding_mode: int = 0
    fill: tuple[int, ...] = (0, 0, 0)
    probability: float = 1.0
    scale: tuple[float, float] = (1.0, 1.0)
    ratio: tuple[float, float] = (1.0, 1.0)
    values: tuple[float, ...] = (0.0,) * 8


class Transform:
    """Public attributes are the checked arguments."""

    def __repr__(self) -> str:
        arguments = ", ".join(f"{name}={value!r}" for name, value in vars(self).items())
        return f"{type(self).__name__}({arguments})"


class NativeTransform(Transform, ABC):
    @abstractmethod
    def _native_steps(self) -> list[NativeStep]: ...
