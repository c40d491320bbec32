"""Steps that change pixels and leave them in place."""

import math
from collections.abc import Sequence

from recio._steps import checks, core
from recio._steps.base import NativeTransform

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
        if not 0 <= threshold <= 256:
            raise ValueError(f"threshold must lie between 0 and 256, not {threshold!r}")
        self.threshold = float(threshold)
        self.p = checks.probability(p)

    def _core_steps(self) -> list[core.Step]:
        return [core.Solarize(self.threshold, probability=self.p)]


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

    def _step_after_normalize(self) -> core.Step:
        values = (math.nan,) if isinstance(self.value, str) else self.value
        return core.EraseOutput(self.scale, self.ratio, (values * 3)[:3], probability=self.p)


def _around(name: str, strength: Strength, neutral: float) -> tuple[float, float]:
    if not isinstance(strength, Sequence):
        spread = strength or 0
        strength = (max(neutral - spread, 0) if neutral else -spread, neutral + spread)
    return checks.interval(name, strength, 0, _MAX_FACTOR) if neutral else checks.interval(name, strength, -0.5, 0.5)
