"""The steps that the C core runs: a class for each kind of `struct step` in csrc/image/step.h.

A user's transform becomes one or more of these. csrc/python/steps.c reads them by their class and field names.
"""

import math
from dataclasses import dataclass, field
from typing import NamedTuple

Range = tuple[float, float]
Color = tuple[int, ...]  # three levels

BLACK = (0, 0, 0)
UNLIMITED = (-math.inf, math.inf)
IMAGE_CENTER = (math.nan, math.nan)


class Amount(NamedTuple):
    """The distribution of a step's argument. A level is drawn, and the argument is base + slope * level."""

    level: Range  # uniform
    deviation: float = 0  # of normal noise on the level
    level_limits: Range = UNLIMITED
    slope: float = 1
    truncates: bool = False  # slope * level
    is_signed: bool = False  # slope * level gets a random sign
    base: float = 0
    limits: Range = UNLIMITED

    @classmethod
    def exactly(cls, value: float) -> "Amount":
        return cls((value, value))


_NO_AMOUNT = Amount.exactly(0)


@dataclass(frozen=True)
class Step:
    probability: float = field(default=1.0, kw_only=True)


class Moves(Step):
    """A step that can change boxes, as any does that moves pixels."""


class ChangesSize(Moves):
    """A step whose result may have another size."""


@dataclass(frozen=True)
class FixesSize(ChangesSize):
    """A step whose result has this size, whatever the image."""

    width: int
    height: int


class FlipHorizontal(Moves): ...


class FlipVertical(Moves): ...


@dataclass(frozen=True)
class CenterCrop(FixesSize):
    mode: str = "constant"
    fill: Color = BLACK


@dataclass(frozen=True)
class RandomCropOrPad(FixesSize):
    mode: str
    fill: Color


@dataclass(frozen=True)
class Trim(ChangesSize):
    border: int


class RandomCrop(FixesSize): ...


@dataclass(frozen=True)
class Crop(FixesSize):
    x: int
    y: int


@dataclass(frozen=True)
class Resize(FixesSize):
    interpolation: str
    antialias: bool


@dataclass(frozen=True)
class ResizeShorter(ChangesSize):
    shorter: int  # 0: the longer side becomes `longest`
    longest: int  # 0: no limit
    interpolation: str
    antialias: bool


@dataclass(frozen=True)
class ResizeKeepRatio(ChangesSize):
    """Covers the size if `longest` is 0, and fits inside it if that is 1."""

    width: int
    height: int
    interpolation: str
    antialias: bool
    longest: float
    scale_probability: float = 0
    scale: Range = (1, 1)
    scales_area: bool = False
    aspect_probability: float = 0
    aspect: Range = (1, 1)


@dataclass(frozen=True)
class ResizeToFit(ChangesSize):
    """Scales by the ratio that fits the image inside the size, times a random factor."""

    width: int
    height: int
    interpolation: str
    antialias: bool
    factor: Range = (1, 1)
    truncates: bool = False  # the sides, which are otherwise rounded


@dataclass(frozen=True)
class RandomResizedCrop(Resize):
    scale: Range
    ratio: Range


class MxnetResizedCrop(RandomResizedCrop): ...


@dataclass(frozen=True)
class MxnetCrop(Resize):
    at_random: bool


@dataclass(frozen=True)
class MxnetSquareCrop(MxnetCrop):
    side: Range


@dataclass(frozen=True)
class Pad(ChangesSize):
    left: int
    top: int
    right: int
    bottom: int
    mode: str
    fill: Color


@dataclass(frozen=True)
class PadIfNeeded(ChangesSize):
    width: int
    height: int
    mode: str
    fill: Color


@dataclass(frozen=True)
class ZoomOut(ChangesSize):
    factor: Range
    fill: Color


@dataclass(frozen=True)
class IouCrop(ChangesSize):
    scale: Range  # of each side
    ratio: Range
    overlaps: tuple[float, ...]
    trials: int


@dataclass(frozen=True)
class DropSmallBoxes(Moves):
    side: float  # in pixels
    area: float


@dataclass(frozen=True, kw_only=True)
class Warps(Moves):
    interpolation: str
    fill: Color
    center: Range = IMAGE_CENTER


@dataclass(frozen=True)
class Rotate(Warps):
    amount: Amount  # degrees, counter-clockwise
    expands: bool = False


@dataclass(frozen=True)
class Shear(Warps):
    """About the top-left corner."""

    amount: Amount
    is_vertical: bool


@dataclass(frozen=True)
class Translate(Warps):
    amount: Amount
    is_vertical: bool
    is_relative: bool  # to the side; otherwise in pixels
    is_whole: bool


@dataclass(frozen=True)
class Affine(Warps):
    degrees: Range  # clockwise
    translate: Range  # the most along x and y, in shares of the sides
    scale: Range
    shear_x: Range
    shear_y: Range


@dataclass(frozen=True)
class Apply(Step):
    """The next `count` steps happen only if this one does."""

    count: int


@dataclass(frozen=True)
class Choose(Step):
    """The next `count` steps are alternatives: each an Apply with its steps, whose probability is its weight."""

    count: int
    draws: int
    distinct: bool


@dataclass(frozen=True)
class Adjust(Step):
    adjustment: str  # ADJUSTMENT_NAMES in csrc/python/steps.c
    amount: Amount = _NO_AMOUNT


@dataclass(frozen=True)
class ColorJitter(Step):
    brightness: Range
    contrast: Range
    saturation: Range
    hue: Range


class MxnetJitter(ColorJitter): ...


@dataclass(frozen=True)
class Lighting(Step):
    deviation: float


@dataclass(frozen=True)
class Grayscale(Step):
    channels: int = 0  # of the result; 0: as before


@dataclass(frozen=True)
class Blur(Step):
    width: int
    height: int
    sigma: Range


@dataclass(frozen=True)
class Erase(Step):
    scale: Range
    ratio: Range
    fill: Color


@dataclass(frozen=True)
class EraseOutput(Step):
    """Erases after normalising."""

    scale: Range
    ratio: Range
    values: tuple[float, ...]  # three; NaN for noise
    random_color: bool = False  # instead, one draw of the noise for each channel
