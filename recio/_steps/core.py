"""The steps that the C core runs: a class for each kind of `struct step` in csrc/image/step.h.

A user's transform becomes one or more of these. csrc/python/steps.c reads them by their class and field names.
"""

from dataclasses import dataclass, field

Range = tuple[float, float]
Color = tuple[int, ...]  # three levels


@dataclass(frozen=True)
class Step:
    probability: float = field(default=1.0, kw_only=True)


class Moves(Step):
    """A step that moves pixels, and so boxes too."""


class ChangesSize(Moves):
    """A step whose result may have another size."""


@dataclass(frozen=True)
class FixesSize(ChangesSize):
    """A step whose result has this size, whatever the image."""

    width: int
    height: int


class FlipHorizontal(Moves): ...


class FlipVertical(Moves): ...


class CenterCrop(FixesSize): ...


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
    shorter: int
    longest: int  # 0: no limit
    interpolation: str
    antialias: bool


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
class Apply(Step):
    """The next `count` steps happen only if this one does."""

    count: int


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


class Grayscale(Step): ...


@dataclass(frozen=True)
class Blur(Step):
    width: int
    height: int
    sigma: Range


@dataclass(frozen=True)
class Solarize(Step):
    threshold: float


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
