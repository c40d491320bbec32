"""Checks of transforms' arguments."""

import math
from collections.abc import Sequence
from enum import Enum

import numpy as np

from recio._arguments import color as color
from recio._arguments import one_of
from recio._arguments import whole_numbers as whole_numbers

MAX_SIDE = 65535
INTERPOLATIONS = ("nearest", "bilinear", "bicubic", "lanczos")
WARP_INTERPOLATIONS = INTERPOLATIONS[:3]
_OTHER_FILTER_NAMES = {0: "nearest", 1: "lanczos", 2: "bilinear", 3: "bicubic", "nearest-exact": "nearest"}

Size = int | Sequence[int]
Interpolation = str | int | Enum


def interval(name: str, bounds: Sequence[float], lowest: float = 0, highest: float = math.inf) -> tuple[float, float]:
    if np.shape(bounds) != (2,) or not lowest <= bounds[0] <= bounds[1] <= highest or math.isinf(bounds[1]):
        raise ValueError(f"{name} must be (lowest, highest), from {lowest:g} to {highest:g}, not {bounds!r}")
    return float(bounds[0]), float(bounds[1])


def positive_interval(name: str, bounds: Sequence[float]) -> tuple[float, float]:
    checked = interval(name, bounds)
    if checked[0] == 0:
        raise ValueError(f"{name} must be above 0, not {bounds!r}")
    return checked


def probability(p: float) -> float:
    return number("p", p, 0, 1)


def channel_values(name: str, given: float | Sequence[float]) -> tuple[float, ...]:
    values = np.asarray(given, np.float64).ravel()
    if len(values) not in (1, 3) or not np.isfinite(values).all():
        raise ValueError(f"{name} must be 1 or 3 finite numbers, not {given!r}")
    return tuple(values.tolist())


def number(name: str, value: float, lowest: float, highest: float) -> float:
    if not lowest <= value <= highest:
        raise ValueError(f"{name} must lie between {lowest:g} and {highest:g}, not {value!r}")
    return float(value)


def interpolation(choice: Interpolation, allowed: Sequence[str] = INTERPOLATIONS) -> str:
    """The name of a filter that is given by name, or by torchvision's or Pillow's constant."""
    value = choice.value if isinstance(choice, Enum) else choice
    return one_of("interpolation", str(_OTHER_FILTER_NAMES.get(value, value)), allowed)
