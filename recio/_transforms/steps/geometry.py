"""Crops, resizes and flips. Sizes are (height, width), as in torchvision."""

from collections.abc import Iterable, Sequence
from dataclasses import replace

from recio._arguments import one_of, whole_number
from recio._transforms import checks, core, programs
from recio._transforms.checks import (
    MAX_SIDE,
    Interpolation,
    Size,
    color,
    interval,
    positive_interval,
    probability,
    whole_numbers,
)
from recio._transforms.steps.base import NativeTransform

PADDING_MODES = ("constant", "edge", "reflect", "symmetric")
_MOST_BUCKETS = 1024


class Resize(NativeTransform):
    """Resizes to (height, width). One number is the shorter side, and with None, `max_size` is the longer."""

    def __init__(
        self,
        size: Size | None,
        interpolation: Interpolation = "bilinear",
        max_size: int | None = None,
        antialias: bool | None = True,
    ) -> None:
        sides = () if size is None else whole_numbers("size", size, (1, 2), 1, MAX_SIDE)
        if max_size is not None and len(sides) == 2:
            raise ValueError("max_size needs a size of one number, the shorter side")
        if max_size is None and not sides:
            raise ValueError("Resize needs a size, or a max_size for the longer side")
        self.size = sides[0] if len(sides) == 1 else sides or None
        self.interpolation, self.antialias = filtering_of(interpolation, antialias)
        self.max_size = None if max_size is None else whole_number("max_size", max_size, sum(sides) + 1, MAX_SIDE)

    def _core_steps(self) -> list[core.Step]:
        filtering = self.interpolation, self.antialias
        if isinstance(self.size, tuple):
            return [core.Resize(self.size[1], self.size[0], *filtering)]
        return [core.ResizeShorter(self.size or 0, self.max_size or 0, *filtering)]


class CenterCrop(NativeTransform):
    """Cuts out the centre. A smaller image is padded with black."""

    def __init__(self, size: Size) -> None:
        self.size = height_and_width(size)

    def _core_steps(self) -> list[core.Step]:
        return [core.CenterCrop(self.size[1], self.size[0])]


class Pad(NativeTransform):
    """Adds a border: to all sides, (x, y), or (left, top, right, bottom)."""

    def __init__(self, padding: Size, fill: Size = 0, padding_mode: str = "constant") -> None:
        self.padding = (whole_numbers("padding", padding, (1, 2, 4), 0, MAX_SIDE) * 4)[:4]
        self.fill = color("fill", fill)
        self.padding_mode = one_of("padding_mode", padding_mode, PADDING_MODES)

    def _core_steps(self) -> list[core.Step]:
        left, top, right, bottom = self.padding
        return [core.Pad(left, top, right, bottom, self.padding_mode, self.fill)]


class RandomCrop(NativeTransform):
    """Cuts at a random place, after optional padding as in Pad."""

    def __init__(
        self,
        size: Size,
        padding: Size | None = None,
        pad_if_needed: bool = False,
        fill: Size = 0,
        padding_mode: str = "constant",
    ) -> None:
        pad = Pad(0 if padding is None else padding, fill, padding_mode)
        self.size = height_and_width(size)
        self.padding, self.fill, self.padding_mode = pad.padding, pad.fill, pad.padding_mode
        self.pad_if_needed = bool(pad_if_needed)

    def _core_steps(self) -> list[core.Step]:
        height, width = self.size
        steps = Pad(self.padding, self.fill, self.padding_mode)._core_steps()
        if self.pad_if_needed:
            steps.append(core.PadIfNeeded(width, height, self.padding_mode, self.fill))
        return [*steps, core.RandomCrop(width, height)]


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
        self.size = height_and_width(size)
        self.scale = interval("scale", scale)
        self.ratio = positive_interval("ratio", ratio)
        self.interpolation, self.antialias = filtering_of(interpolation, antialias)

    def _core_steps(self) -> list[core.Step]:
        height, width = self.size
        return [core.RandomResizedCrop(width, height, self.interpolation, self.antialias, self.scale, self.ratio)]


class _RandomFlip(NativeTransform):
    _kind: type[core.Moves]

    def __init__(self, p: float = 0.5) -> None:
        self.p = probability(p)

    def _core_steps(self) -> list[core.Step]:
        return [self._kind(probability=self.p)]


class RandomHorizontalFlip(_RandomFlip):
    """Swaps left and right with probability `p`."""

    _kind = core.FlipHorizontal


class RandomVerticalFlip(_RandomFlip):
    """Swaps top and bottom with probability `p`."""

    _kind = core.FlipVertical


def height_and_width(size: Size) -> tuple[int, int]:
    sides = whole_numbers("size", size, (1, 2), 1, MAX_SIDE)
    return sides[0], sides[-1]


def filtering_of(choice: Interpolation, antialias: bool | None) -> tuple[str, bool]:
    name, antialias = checks.interpolation(choice), antialias is None or bool(antialias)
    if name == "lanczos" and not antialias:
        raise ValueError('interpolation="lanczos" always antialiases. Leave antialias out.')
    return name, antialias


class Buckets(NativeTransform):
    """Resizes each image to cover the one of `sizes` that is nearest its aspect ratio, and crops it to that.

    A loader then makes each batch of one size. `crop` is "center" or "random".
    """

    def __init__(self, sizes: Iterable[Size], interpolation: Interpolation = "bilinear", crop: str = "center") -> None:
        self.sizes = [(whole_numbers("each of sizes", size, (1, 2), 1, MAX_SIDE) * 2)[:2] for size in sizes]
        if not 1 <= len(self.sizes) <= _MOST_BUCKETS:
            raise ValueError(f"Buckets takes 1 to {_MOST_BUCKETS} sizes of (height, width), not {len(self.sizes)}")
        by_ratio = {width / height: (height, width) for height, width in self.sizes}
        for height, width in self.sizes:
            if (other := by_ratio[width / height]) != (height, width):
                raise ValueError(f"{(height, width)} and {other} have one aspect ratio. Keep one of them.")
        self.sizes = list(by_ratio.values())
        self.interpolation = checks.interpolation(interpolation)
        self.crop = one_of("crop", crop, ("center", "random"))

    def _core_steps(self) -> list[core.Step]:
        crop = core.CenterCrop if self.crop == "center" else core.RandomCrop
        resizes = [
            core.ResizeToFit(width, height, self.interpolation, True, covers=True) for height, width in self.sizes
        ]
        return [*self._by_shape(resizes), *self._by_shape([crop(width, height) for height, width in self.sizes])]

    def _by_shape(self, steps: Sequence[core.Step]) -> list[core.Step]:
        choose, *held = programs.choice([[step] for step in steps], [width / height for height, width in self.sizes])
        return [replace(choose, by_shape=True), *held]  # type: ignore[call-arg]
