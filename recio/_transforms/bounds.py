"""The largest sizes that a pipeline can give, for setting memory aside where they vary. They may be too large."""

import math
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from recio._transforms import core, programs
from recio._transforms.output import Output
from recio._transforms.pipeline import Pipeline
from recio._transforms.programs import Program, Size

# A step in Python may give sides of up to this, the longest that it gets, or twice those that it gave first.
PYTHON_SIDE = 2048
_ROUNDING = 2  # by which it can change the ratio of sides that are only a few pixels


class Bound(NamedTuple):
    width: float
    height: float
    wide: float  # the most of width / height
    tall: float  # the most of height / width

    @classmethod
    def of(cls, sizes: NDArray[np.int64]) -> "Bound":
        """From rows of height and width."""
        heights, widths = sizes.clip(1).T
        return cls(*(float(each.max()) for each in (widths, heights, widths / heights, heights / widths)))

    @classmethod
    def within(cls, width: float, height: float) -> "Bound":
        return cls(width, height, width, height)

    def or_else(self, *others: "Bound") -> "Bound":
        return Bound(*map(max, zip(self, *others, strict=True)))

    def resized(self, width: float, height: float) -> "Bound":
        """With its ratio kept."""
        return Bound(width + 1, height + 1, self.wide * _ROUNDING, self.tall * _ROUNDING)


UNKNOWN = Bound.within(math.inf, math.inf)


def of_outputs(pipeline: Pipeline, source: Bound, first: Sequence[Size]) -> list[tuple[float, float]]:
    """`first` has their sizes for one image."""
    python_side = max(PYTHON_SIDE, 2 * max(map(max, first)))

    def after(output: Output, bound: Bound) -> Bound:
        if output.finisher and not output.is_image:
            return Bound.within(1, 1)
        if output.head:
            bound = after(output.head, bound)
            if not output.keeps_places:
                bound = Bound.within(*[max(bound.width, bound.height, python_side)] * 2)
        return _after_all(output.steps, bound)

    start = after(pipeline.shared, source) if pipeline.shared else source
    return [after(output, start)[:2] for output in pipeline.outputs]


def _after_all(program: Program, bound: Bound) -> Bound:
    for step, held in programs.blocks(program):
        after = _after_all(held, bound) if isinstance(step, core.Apply) else _after(step, bound)
        for _ in range(step.draws if isinstance(step, core.Choose) else 0):
            after = Bound.or_else(*(_after_all(steps, after) for _, steps in programs.blocks(held)))
        bound = after.or_else(bound) if step.probability < 1 else after
    return bound


def _after(step: core.Step, bound: Bound) -> Bound:
    width, height, wide, tall = bound
    match step:
        case core.FixesSize():
            return Bound(step.width, step.height, step.width / step.height, step.height / step.width)
        case core.Transpose():
            return Bound(height, width, tall, wide)
        case core.ResizeShorter():
            sides = (step.shorter * max(ratio, 1) if step.shorter else math.inf for ratio in (wide, tall))
            return bound.resized(*(min(side, step.longest or math.inf) for side in sides))
        case core.ResizeToFit():
            fitted = (
                min(side, step.longest or math.inf) for side in _fitted(bound, step.width, step.height, step.covers)
            )
            return bound.resized(*(side * step.factor[1] for side in fitted))
        case core.ResizeKeepRatio():
            stretch = max(step.aspect[1], 1 / step.aspect[0], 1)
            zoom = max(step.scale[1], step.scale[0] ** -0.5, 1) * stretch**0.5
            sides = (side * zoom for side in _fitted(bound, step.width, step.height, covers=step.longest < 1))
            return Bound(width, height, wide * stretch, tall * stretch).resized(*sides)
        case core.ZoomOut():
            return bound.resized(width * step.factor[1], height * step.factor[1])
        case core.IouCrop():
            return bound.or_else(Bound(1, 1, step.ratio[1], 1 / step.ratio[0]))
        case core.Rotate(expands=True):
            side, ratio = math.hypot(width, height) + 2, max(wide, tall)
            return Bound(side, side, ratio * _ROUNDING + 2, ratio * _ROUNDING + 2)
        case core.Pad():
            return _padded(
                bound,
                width + (across := step.left + step.right),
                height + (down := step.top + step.bottom),
                across,
                down,
            )
        case core.PadIfNeeded():
            return _padded(bound, max(width, 2 * step.width), max(height, 2 * step.height), step.width, step.height)
        case core.PadTo():
            across, down = max(step.width, step.multiple_x), max(step.height, step.multiple_y)
            padded = (max(width, across) + step.multiple_x - 1, max(height, down) + step.multiple_y - 1)
            return _padded(bound, *padded, across, down)
        case core.ChangesSize():
            return Bound.within(width, height)
    return bound


def _fitted(bound: Bound, width: float, height: float, covers: bool) -> tuple[float, float]:
    """A side of 0 does not count."""
    if not (width or height):
        return bound.width, bound.height
    pairs = (width, height and height * bound.wide), (height, width and width * bound.tall)
    across, down = ((max if covers else min)(filter(None, pair)) for pair in pairs)
    return across, down


def _padded(bound: Bound, width: float, height: float, across: int, down: int) -> Bound:
    """Its ratio lies between the image's and that of the border, or of the size that is padded to."""
    wide, tall = (across / down, down / across) if across and down else (bound.wide + across, bound.tall + down)
    return Bound(width, height, _ROUNDING * max(bound.wide, wide), _ROUNDING * max(bound.tall, tall))
