"""Crops, resizes and flips. Sizes are (height, width), as in torchvision."""

import math
from collections.abc import Sequence
from enum import Enum

import numpy as np

from recio._arguments import one_of, whole_number
from recio.transforms._native_steps import INTERPOLATIONS, PADDING_MODES, Kind, NativeStep, NativeTransform

_MAX_SIDE = 65535
_PILLOW_FILTERS = {0: "nearest", 2: "bilinear", 3: "bicubic"}

Size = int | Sequence[int]
Interpolation = str | int | Enum


class Resize(NativeTransform):
    """Resizes to (height, width) or, given one number, makes that the shorter side."""

    def __init__(
        self,
        size: Size,
        interpolation: Interpolation = "bilinear",
        max_size: int | None = None,
        antialias: bool | None = True,
    ) -> None:
        sides = _numbers("size", size, (1, 2), 1, _MAX_SIDE)
        if max_size is not None and len(sides) == 2:
            raise ValueError("max_size needs a size of one number, the shorter side")
        self.size = sides[0] if len(sides) == 1 else sides
        self.interpolation = _interpolation(interpolation)
        self.max_size = None if max_size is None else whole_number("max_size", max_size, sides[0] + 1, _MAX_SIDE)
        self.antialias = antialias is None or bool(antialias)

    def _native_steps(self) -> list[NativeStep]:
        filtering = INTERPOLATIONS.index(self.interpolation), self.antialias
        if isinstance(self.size, int):
            return [NativeStep(Kind.RESIZE_SHORTER, self.size, self.max_size or 0, *filtering)]
        return [NativeStep(Kind.RESIZE, self.size[1], self.size[0], *filtering)]


class CenterCrop(NativeTransform):
    """Cuts out the centre. A smaller image is padded with black."""

    def __init__(self, size: Size) -> None:
        self.size = _height_and_width(size)

    def _native_steps(self) -> list[NativeStep]:
        return [NativeStep(Kind.CENTER_CROP, self.size[1], self.size[0])]


class RandomCrop(NativeTransform):
    """Cuts at a random place, after optional padding: all sides, (x, y), or (left, top, right, bottom)."""

    def __init__(
        self,
        size: Size,
        padding: int | Sequence[int] | None = None,
        pad_if_needed: bool = False,
        fill: int | Sequence[int] = 0,
        padding_mode: str = "constant",
    ) -> None:
        self.size = _height_and_width(size)
        self.padding = (_numbers("padding", 0 if padding is None else padding, (1, 2, 4), 0, _MAX_SIDE) * 4)[:4]
        self.pad_if_needed = bool(pad_if_needed)
        self.fill = (_numbers("fill", fill, (1, 3), 0, 255) * 3)[:3]
        self.padding_mode = one_of("padding_mode", padding_mode, PADDING_MODES)

    def _native_steps(self) -> list[NativeStep]:
        kinds = [Kind.PAD, *[Kind.PAD_IF_NEEDED] * self.pad_if_needed, Kind.RANDOM_CROP]
        height, width = self.size
        mode = PADDING_MODES.index(self.padding_mode)
        return [
            NativeStep(kind, width, height, padding=self.padding, padding_mode=mode, fill=self.fill) for kind in kinds
        ]


class RandomResizedCrop(NativeTransform):
    """Cuts out a random share (`scale`) of the area with a random aspect `ratio`, and resizes it."""

    def __init__(
        self,
        size: Size,
        scale: Sequence[float] = (0.08, 1.0),
        ratio: Sequence[float] = (3 / 4, 4 / 3),
        interpolation: Interpolation = "bilinear",
        antialias: bool | None = True,
    ) -> None:
        self.size = _height_and_width(size)
        self.scale = _range("scale", scale)
        self.ratio = _range("ratio", ratio)
        if self.ratio[0] == 0:
            raise ValueError(f"ratio must be above 0, not {ratio!r}")
        self.interpolation = _interpolation(interpolation)
        self.antialias = antialias is None or bool(antialias)

    def _native_steps(self) -> list[NativeStep]:
        height, width = self.size
        filtering = INTERPOLATIONS.index(self.interpolation), self.antialias
        return [NativeStep(Kind.RANDOM_RESIZED_CROP, width, height, *filtering, scale=self.scale, ratio=self.ratio)]


class _RandomFlip(NativeTransform):
    _kind: Kind

    def __init__(self, p: float = 0.5) -> None:
        if not 0 <= p <= 1:
            raise ValueError(f"p must lie between 0 and 1, not {p!r}")
        self.p = float(p)

    def _native_steps(self) -> list[NativeStep]:
        return [NativeStep(self._kind, probability=self.p)]


class RandomHorizontalFlip(_RandomFlip):
    """Swaps left and right with probability `p`."""

    _kind = Kind.FLIP_HORIZONTAL


class RandomVerticalFlip(_RandomFlip):
    """Swaps top and bottom with probability `p`."""

    _kind = Kind.FLIP_VERTICAL


def _numbers(name: str, value: Size, counts: Sequence[int], lowest: int, highest: int) -> tuple[int, ...]:
    values = list(value) if isinstance(value, Sequence | np.ndarray) else [value]
    if len(values) not in counts:
        raise ValueError(f"{name} must be {' or '.join(map(str, counts))} numbers, not {value!r}")
    return tuple(whole_number(name, each, lowest, highest) for each in values)


def _height_and_width(size: Size) -> tuple[int, int]:
    sides = _numbers("size", size, (1, 2), 1, _MAX_SIDE)
    return sides[0], sides[-1]


def _range(name: str, bounds: Sequence[float]) -> tuple[float, float]:
    if np.shape(bounds) != (2,) or not 0 <= bounds[0] <= bounds[1] < math.inf:
        raise ValueError(f"{name} must be (lowest, highest), neither negative, not {bounds!r}")
    return float(bounds[0]), float(bounds[1])


def _interpolation(choice: Interpolation) -> str:
    name = choice.value if isinstance(choice, Enum) else choice
    return one_of("interpolation", str(_PILLOW_FILTERS.get(name, name)), INTERPOLATIONS)  # type: ignore[arg-type]
