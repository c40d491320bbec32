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


class LabelRules(NamedTuple):
    """What a step does to the labels that follow the image."""

    fills_map: bool = False  # otherwise a map has the loader's fill
    map_fill: int = 0
    map_floors: bool = False  # a resize takes the pixel under the corner, as OpenCV does, not the centre
    least_visible: float = 0  # the share of a box that must stay in view


@dataclass(frozen=True)
class Step:
    probability: float = field(default=1.0, kw_only=True)
    rules: LabelRules = field(default=LabelRules(), kw_only=True)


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


@dataclass(frozen=True)
class RandomCrop(FixesSize):
    shrinks: bool = False  # to fit a smaller image; then a resize follows


class CenterCut(FixesSize):
    """Rounds its place down, and does not pad."""


class Transpose(Moves): ...


@dataclass(frozen=True)
class PadTo(ChangesSize):
    """Pads up to a size, and then to multiples. `place` is the share of that before the image, or NaN for any."""

    width: int
    height: int
    multiple_x: int = 1
    multiple_y: int = 1
    place: Range = (0.5, 0.5)
    rounds_up: bool = False
    mode: str = "constant"
    fill: Color = BLACK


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
    """Scales by the ratio that fits the image inside the size, times a random factor. A side of 0 does not count."""

    width: int
    height: int
    interpolation: str
    antialias: bool
    factor: Range = (1, 1)
    truncates: bool = False  # the sides, in single precision
    floors: bool = False  # the same in double precision; otherwise they are rounded
    covers: bool = False  # the size, instead of fitting inside it
    longest: int = 0  # the longer side's limit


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
    width: float = 0
    height: float = 0
    ratio: float = math.inf  # the most, of the longer side to the shorter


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


@dataclass(frozen=True, kw_only=True)
class OpencvWarps(Moves):
    """Bilinear, and blended with what `mode` puts beyond the edge."""

    fraction_bits: int  # of a place: 0 is the nearest pixel, 5 is OpenCV 4, and 8 within a level of OpenCV 5
    mode: str
    fill: Color


@dataclass(frozen=True)
class OpencvAffine(OpencvWarps):
    """Scales, turns counter-clockwise and shears about the centre, then moves by whole pixels."""

    degrees: Range
    scale_x: Range = (1, 1)
    scale_y: Range = (1, 1)
    shear_x: Range = (0, 0)
    shear_y: Range = (0, 0)
    translate_x: Range = (0, 0)
    translate_y: Range = (0, 0)
    keeps_ratio: bool = False
    is_balanced: bool = False  # it is as likely to shrink as to grow
    is_relative: bool = False  # the move is in shares of the sides


@dataclass(frozen=True)
class OpencvWarp(OpencvWarps, FixesSize):
    matrix: tuple[tuple[float, ...], ...]  # from a pixel's indices to those of its source
    first_column: int = 0  # places are rounded as in a wider result, of which this is a part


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
    keeps_order: bool = False  # those that are drawn happen in the list's order
    by_shape: bool = False  # instead of a draw: the weights are aspect ratios, and the nearest to the original's counts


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


class OpencvJitter(ColorJitter): ...


@dataclass(frozen=True)
class BrightnessContrast(Step):
    gain: Range
    offset: Range  # in shares of 255, or of the image's mean
    by_mean: bool


@dataclass(frozen=True)
class ShiftHsv(Step):
    hue: Range  # 180 to a turn
    saturation: Range
    value: Range


class ShuffleChannels(Step): ...


@dataclass(frozen=True)
class Noise(Step):
    mean: Range
    deviation: Range
    is_shared: bool  # by the channels


@dataclass(frozen=True)
class Holes(Step):
    count: Range
    width: Range
    height: Range
    is_relative: bool  # to the image's sides
    filling: str  # "fill", "noise" or "color"
    fill: Color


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
    reach: float = 0  # if above 0, the kernel ends at this many sigmas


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
