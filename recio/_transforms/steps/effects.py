"""Steps that change pixels and leave them in place, and Normalize."""

import math
from collections.abc import Sequence

from recio._arguments import one_of, whole_number
from recio._transforms import checks, core
from recio._transforms.checks import channel_values
from recio._transforms.steps.base import NativeTransform, Transform

_MAX_FACTOR = 1000
_MAX_KERNEL_SIDE = 1023

Strength = float | Sequence[float] | None


class ColorJitter(NativeTransform):
    """Changes brightness, contrast, saturation and hue by random amounts, in a random order.

    A number v means a factor from max(0, 1 - v) to 1 + v, or for hue a shift of up to v turns (at most 0.5).
    """

    def __init__(
        self, brightness: Strength = 0, contrast: Strength = 0, saturation: Strength = 0, hue: Strength = 0
    ) -> None:
        self.brightness = _around("brightness", brightness, 1)
        self.contrast = _around("contrast", contrast, 1)
        self.saturation = _around("saturation", saturation, 1)
        self.hue = _around("hue", hue, 0)

    def _core_steps(self) -> list[core.Step]:
        return [core.ColorJitter(self.brightness, self.contrast, self.saturation, self.hue)]


class Grayscale(NativeTransform):
    """Turns the image gray, with one channel or three equal ones."""

    def __init__(self, num_output_channels: int = 1) -> None:
        self.num_output_channels = int(one_of("num_output_channels", num_output_channels, (1, 3)))

    def _core_steps(self) -> list[core.Step]:
        return [core.Grayscale(self.num_output_channels)]


class RandomGrayscale(NativeTransform):
    """Turns the image gray with probability `p`. It keeps its channels."""

    def __init__(self, p: float = 0.1) -> None:
        self.p = checks.probability(p)

    def _core_steps(self) -> list[core.Step]:
        return [core.Grayscale(probability=self.p)]


class GaussianBlur(NativeTransform):
    """Blurs with a kernel of odd size, one number or (width, height), and a `sigma` drawn from a range."""

    def __init__(self, kernel_size: int | Sequence[int], sigma: float | Sequence[float] = (0.1, 2.0)) -> None:
        sides = checks.whole_numbers("kernel_size", kernel_size, (1, 2), 1, _MAX_KERNEL_SIDE)
        if not all(side % 2 for side in sides):
            raise ValueError(f"kernel_size must be odd, not {kernel_size!r}")
        self.kernel_size = sides[0], sides[-1]
        self.sigma = checks.positive_interval("sigma", sigma if isinstance(sigma, Sequence) else (sigma, sigma))

    def _core_steps(self) -> list[core.Step]:
        return [core.Blur(*self.kernel_size, self.sigma)]


class RandomSolarize(NativeTransform):
    """With probability `p`, inverts every value from `threshold` (0 to 255) up."""

    def __init__(self, threshold: float, p: float = 0.5) -> None:
        self.threshold = checks.number("threshold", threshold, 0, 256)
        self.p = checks.probability(p)

    def _core_steps(self) -> list[core.Step]:
        return [core.Adjust("solarize", core.Amount.exactly(self.threshold), probability=self.p)]


class RandomPosterize(NativeTransform):
    """With probability `p`, keeps only the highest `bits` (0 to 8) of every value."""

    def __init__(self, bits: int, p: float = 0.5) -> None:
        self.bits = whole_number("bits", bits, 0, 8)
        self.p = checks.probability(p)

    def _core_steps(self) -> list[core.Step]:
        return [core.Adjust("posterize", core.Amount.exactly(self.bits), probability=self.p)]


class RandomAdjustSharpness(NativeTransform):
    """With probability `p`, smooths (`sharpness_factor` below 1) or sharpens (above 1)."""

    def __init__(self, sharpness_factor: float, p: float = 0.5) -> None:
        self.sharpness_factor = checks.number("sharpness_factor", sharpness_factor, 0, _MAX_FACTOR)
        self.p = checks.probability(p)

    def _core_steps(self) -> list[core.Step]:
        return [core.Adjust("sharpness", core.Amount.exactly(self.sharpness_factor), probability=self.p)]


class _RandomAdjustment(NativeTransform):
    _adjustment: str

    def __init__(self, p: float = 0.5) -> None:
        self.p = checks.probability(p)

    def _core_steps(self) -> list[core.Step]:
        return [core.Adjust(self._adjustment, probability=self.p)]


class RandomInvert(_RandomAdjustment):
    """Gives the negative with probability `p`."""

    _adjustment = "invert"


class RandomAutocontrast(_RandomAdjustment):
    """With probability `p`, stretches each channel until it reaches from 0 to 255."""

    _adjustment = "autocontrast"


class RandomEqualize(_RandomAdjustment):
    """With probability `p`, flattens each channel's histogram."""

    _adjustment = "equalize"


class RandomErasing(NativeTransform):
    """With probability `p`, fills a random rectangle with `value`.

    After Normalize, `value` is on the normalised scale and may be "random" for noise. Otherwise it is 0 to 255.
    """

    def __init__(
        self,
        p: float = 0.5,
        scale: Sequence[float] = (0.02, 0.33),
        ratio: Sequence[float] = (0.3, 3.3),
        value: float | Sequence[float] | str = 0,
        inplace: bool = False,
    ) -> None:
        self.p = checks.probability(p)
        self.scale = checks.interval("scale", scale, 0, 1)
        self.ratio = checks.positive_interval("ratio", ratio)
        if isinstance(value, str) and value != "random":
            raise ValueError(f'value must be numbers or "random", not {value!r}')
        self.value = value if isinstance(value, str) else checks.channel_values("value", value)

    def _core_steps(self) -> list[core.Step]:
        if isinstance(self.value, str) or not all(level in range(256) for level in self.value):
            raise ValueError(f"RandomErasing(value={self.value!r}) must follow Normalize; before it, value is 0 to 255")
        fill = checks.color("value", [int(level) for level in self.value])
        return [core.Erase(self.scale, self.ratio, fill, probability=self.p)]

    def _step_on_floats(self) -> core.EraseOutput:
        values = (math.nan,) if isinstance(self.value, str) else self.value
        return core.EraseOutput(self.scale, self.ratio, (values * 3)[:3], probability=self.p)


def _around(name: str, strength: Strength, neutral: float) -> tuple[float, float]:
    if not isinstance(strength, Sequence):
        spread = strength or 0
        strength = (max(neutral - spread, 0) if neutral else -spread, neutral + spread)
    return checks.interval(name, strength, 0, _MAX_FACTOR) if neutral else checks.interval(name, strength, -0.5, 0.5)


class Normalize(Transform):
    """(pixel / 255 - mean) / std, with one value for each output channel or one for all.

    `inplace` is accepted for torchvision's sake; there is no copy to save.
    """

    def __init__(self, mean: float | Sequence[float], std: float | Sequence[float], inplace: bool = False) -> None:
        self.mean = channel_values("mean", mean)
        self.std = channel_values("std", std)
        if min(map(abs, self.std)) < 1e-30:
            raise ValueError(f"std must not be 0, but is {std!r}")
        if max(map(abs, self.mean)) > 1:
            raise ValueError(f"mean and std are on the 0 to 1 scale, but mean is {mean!r}. Divide both by 255.")
