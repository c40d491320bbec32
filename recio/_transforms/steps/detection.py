"""The steps of detection recipes."""

import math
from collections.abc import Sequence

from recio import _native
from recio._arguments import whole_number
from recio._transforms import checks, core
from recio._transforms.checks import Interpolation, Size
from recio._transforms.steps.base import NativeTransform
from recio._transforms.steps.geometry import filtering_of, height_and_width

_MOST_TRIALS = 10_000
_USUAL_OVERLAPS = (0.0, 0.1, 0.3, 0.5, 0.7, 0.9, 1.0)


class Letterbox(NativeTransform):
    """Resizes to fit inside (height, width), keeping the aspect ratio, and pads evenly with `fill` to that size.

    As in YOLO's trainers, the resize is bilinear and does not antialias.
    """

    def __init__(self, size: Size, fill: Size = 114) -> None:
        self.size = height_and_width(size)
        self.fill = checks.color("fill", fill)

    def _core_steps(self) -> list[core.Step]:
        height, width = self.size
        return [core.ResizeToFit(width, height, "bilinear", False), core.CenterCrop(width, height, fill=self.fill)]


class ScaleJitter(NativeTransform):
    """Resizes by the ratio that fits the image inside `target_size`, times a factor from `scale_range`.

    As in torchvision, `target_size` is (width, height) here.
    """

    def __init__(
        self,
        target_size: Size,
        scale_range: Sequence[float] = (0.1, 2.0),
        interpolation: Interpolation = "bilinear",
        antialias: bool | None = True,
    ) -> None:
        sides = checks.whole_numbers("target_size", target_size, (1, 2), 1, checks.MAX_SIDE)
        self.target_size = sides[0], sides[-1]
        self.scale_range = checks.positive_interval("scale_range", scale_range)
        self.interpolation, self.antialias = filtering_of(interpolation, antialias)

    def _core_steps(self) -> list[core.Step]:
        return [core.ResizeToFit(*self.target_size, self.interpolation, self.antialias, self.scale_range, True)]


class RandomZoomOut(NativeTransform):
    """With probability `p`, puts the image anywhere on a canvas of `fill`, with `side_range` times its sides."""

    def __init__(self, fill: Size | None = 0, side_range: Sequence[float] = (1.0, 4.0), p: float = 0.5) -> None:
        self.fill = checks.color("fill", 0 if fill is None else fill)
        self.side_range = checks.interval("side_range", side_range, 1)
        self.p = checks.probability(p)

    def _core_steps(self) -> list[core.Step]:
        return [core.ZoomOut(self.side_range, self.fill, probability=self.p)]


class RandomIoUCrop(NativeTransform):
    """SSD's crop, for labels="boxes". It removes the boxes whose centre lies outside.

    It draws one of `sampler_options`, and tries up to `trials` crops for one that a box overlaps by that much
    (intersection over union). An option of 1 leaves the image whole. The scales are shares of each side.
    """

    def __init__(
        self,
        min_scale: float = 0.3,
        max_scale: float = 1.0,
        min_aspect_ratio: float = 0.5,
        max_aspect_ratio: float = 2.0,
        sampler_options: Sequence[float] | None = None,
        trials: int = 40,
    ) -> None:
        self.min_scale, self.max_scale = checks.interval("(min_scale, max_scale)", (min_scale, max_scale), 0, 1)
        self.min_aspect_ratio, self.max_aspect_ratio = checks.positive_interval(
            "(min_aspect_ratio, max_aspect_ratio)", (min_aspect_ratio, max_aspect_ratio)
        )
        options = _USUAL_OVERLAPS if sampler_options is None else sampler_options
        if not 1 <= len(options) <= _native.MAX_OVERLAPS:
            raise ValueError(f"sampler_options must be 1 to {_native.MAX_OVERLAPS} numbers, not {len(options)}")
        self.sampler_options = tuple(checks.number("sampler_options", each, 0, math.inf) for each in options)
        self.trials = whole_number("trials", trials, 1, _MOST_TRIALS)

    def _core_steps(self) -> list[core.Step]:
        scale, ratio = (self.min_scale, self.max_scale), (self.min_aspect_ratio, self.max_aspect_ratio)
        return [core.IouCrop(scale, ratio, self.sampler_options, self.trials)]
