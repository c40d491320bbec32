"""Rotations and affine maps."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from recio._transforms import checks, core
from recio._transforms.checks import Interpolation, Size
from recio._transforms.steps.base import NativeTransform

_MAX_DEGREES = 1e6
_MAX_COORDINATE = 1 << 28

Degrees = float | Sequence[float]


class Warping(NativeTransform):
    """A step that may warp. What then comes from outside the image gets `fill`."""

    def __init__(self, interpolation: Interpolation, fill: Size | None) -> None:
        self.interpolation = checks.interpolation(interpolation, checks.WARP_INTERPOLATIONS)
        self.fill = checks.color("fill", 0 if fill is None else fill)

    def _warping(self) -> dict[str, Any]:
        return {"interpolation": self.interpolation, "fill": self.fill}


class RandomRotation(Warping):
    """Turns counter-clockwise by an angle from (-degrees, degrees), or from a given range.

    It turns about `center`, an (x, y) in pixels, or the image's. With `expand` the result grows to hold the corners.
    """

    def __init__(
        self,
        degrees: Degrees,
        interpolation: Interpolation = "nearest",
        expand: bool = False,
        center: Sequence[float] | None = None,
        fill: Size | None = 0,
    ) -> None:
        self.degrees = _angles("degrees", degrees)
        self.expand = bool(expand)
        self.center = _pair("center", center, -_MAX_COORDINATE, _MAX_COORDINATE)
        super().__init__(interpolation, fill)

    def _core_steps(self) -> list[core.Step]:
        center = self.center or core.IMAGE_CENTER
        return [core.Rotate(core.Amount(self.degrees), self.expand, center=center, **self._warping())]


class RandomAffine(Warping):
    """Shears, turns clockwise and scales about the centre, then moves, all by random amounts and in one warp.

    `translate` is the furthest move along x and y, in shares of the sides. `shear` is in degrees: along x, or four
    numbers for x and y.
    """

    def __init__(
        self,
        degrees: Degrees,
        translate: Sequence[float] | None = None,
        scale: Sequence[float] | None = None,
        shear: Degrees | None = None,
        interpolation: Interpolation = "nearest",
        fill: Size | None = 0,
        center: Sequence[float] | None = None,
    ) -> None:
        self.degrees = _angles("degrees", degrees)
        self.translate = _pair("translate", translate, 0, 1)
        self.scale = None if scale is None else checks.positive_interval("scale", scale)
        self.shear: tuple[float, ...] | None = None
        if isinstance(shear, Sequence) and len(shear) == 4:
            self.shear = _angles("shear", shear[:2]) + _angles("shear", shear[2:])
        elif shear is not None:
            self.shear = _angles("shear", shear)
        self.center = _pair("center", center, -_MAX_COORDINATE, _MAX_COORDINATE)
        super().__init__(interpolation, fill)

    def _core_steps(self) -> list[core.Step]:
        low_x, high_x, low_y, high_y = (*(self.shear or ()), 0, 0, 0, 0)[:4]
        ranges = self.degrees, self.translate or (0, 0), self.scale or (1, 1), (low_x, high_x), (low_y, high_y)
        return [core.Affine(*ranges, center=self.center or core.IMAGE_CENTER, **self._warping())]


def _angles(name: str, degrees: Degrees) -> core.Range:
    if isinstance(degrees, Sequence | np.ndarray):
        return checks.interval(name, degrees, -_MAX_DEGREES, _MAX_DEGREES)
    widest = checks.number(name, degrees, 0, _MAX_DEGREES)
    return -widest, widest


def _pair(name: str, given: Sequence[float] | None, lowest: float, highest: float) -> core.Range | None:
    if given is None:
        return None
    if np.shape(given) != (2,):
        raise ValueError(f"{name} must be two numbers, for x and y, not {given!r}")
    return checks.number(name, given[0], lowest, highest), checks.number(name, given[1], lowest, highest)
