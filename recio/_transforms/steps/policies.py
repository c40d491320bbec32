"""Policies, which draw a few operations for each image. A magnitude is one of some evenly spaced bins."""

from collections.abc import Sequence
from enum import Enum
from typing import NamedTuple

import numpy as np

from recio import _native
from recio._arguments import one_of, whole_number
from recio._transforms import core, programs
from recio._transforms.checks import Interpolation, Size
from recio._transforms.steps.learned_policies import POLICIES, SubPolicy
from recio._transforms.steps.warps import Warping

_MAX_BINS = 1024
_LEARNED_BINS = 10
_ENHANCEMENTS = {"Brightness": "brightness", "Color": "saturation", "Contrast": "contrast", "Sharpness": "sharpness"}
_GRADED = ("ShearX", "ShearY", "TranslateX", "TranslateY", "Rotate", *_ENHANCEMENTS, "Posterize", "Solarize")
DRAWN = ("Identity", *_GRADED, "AutoContrast", "Equalize")


class _Strongest(NamedTuple):
    """What the last bin does."""

    shear: float
    translation: float  # below 1, a share of the side; otherwise pixels
    degrees: float
    enhancement: float
    dropped_bits: int


class Policy(Warping):
    _strongest = _Strongest(0.3, 150 / 331, 30, 0.9, 4)
    _solarize_scale = 255  # torchvision's v2 works out its thresholds from 0 to 1, and rounds some differently

    def _operation(self, name: str, bin: int, bins: int) -> list[core.Step]:
        strongest, is_vertical = self._strongest, name.endswith("Y")

        def either_way(most: float, base: float = 0) -> core.Amount:
            return core.Amount.exactly(_spaced(0, most, bin, bins))._replace(is_signed=True, base=base)

        match name:
            case "Identity":
                return []
            case "ShearX" | "ShearY":
                return [core.Shear(either_way(strongest.shear), is_vertical, **self._warping())]
            case "TranslateX" | "TranslateY":
                amount, is_relative = either_way(strongest.translation), strongest.translation < 1
                if is_relative:  # single precision would lose a pixel of some sides
                    amount = amount._replace(level=(bin / (bins - 1),) * 2, slope=strongest.translation)
                return [core.Translate(amount, is_vertical, is_relative, is_whole=True, **self._warping())]
            case "Rotate":
                return [core.Rotate(either_way(strongest.degrees), **self._warping())]
            case "Brightness" | "Color" | "Contrast" | "Sharpness":
                return [core.Adjust(_ENHANCEMENTS[name], either_way(strongest.enhancement, base=1))]
            case "Posterize":
                dropped = np.float32(bin) / np.float32((bins - 1) / strongest.dropped_bits)
                return [core.Adjust("posterize", core.Amount.exactly(8 - round(dropped)))]
            case "Solarize":
                threshold = 255 / self._solarize_scale * _spaced(self._solarize_scale, 0, bin, bins)
                return [core.Adjust("solarize", core.Amount.exactly(threshold))]
        return [core.Adjust(one_of("an operation", name, ("AutoContrast", "Equalize", "Invert")).lower())]


class RandAugment(Policy):
    """Applies `num_ops` operations, each drawn from 14, at bin `magnitude`."""

    def __init__(
        self,
        num_ops: int = 2,
        magnitude: int = 9,
        num_magnitude_bins: int = 31,
        interpolation: Interpolation = "nearest",
        fill: Size | None = None,
    ) -> None:
        self.num_ops = whole_number("num_ops", num_ops, 0, _native.MAX_STEPS)
        self.num_magnitude_bins = whole_number("num_magnitude_bins", num_magnitude_bins, 2, _MAX_BINS)
        self.magnitude = whole_number("magnitude", magnitude, 0, self.num_magnitude_bins - 1)
        super().__init__(interpolation, fill)

    def _core_steps(self) -> list[core.Step]:
        operations = [self._operation(name, self.magnitude, self.num_magnitude_bins) for name in DRAWN]
        return programs.choice(operations, draws=self.num_ops)


class TrivialAugmentWide(Policy):
    """Applies one of 14 operations, at a random bin of a wide range."""

    _strongest = _Strongest(0.99, 32, 135, 0.99, 6)

    def __init__(
        self, num_magnitude_bins: int = 31, interpolation: Interpolation = "nearest", fill: Size | None = None
    ) -> None:
        self.num_magnitude_bins = whole_number("num_magnitude_bins", num_magnitude_bins, 2, _MAX_BINS)
        super().__init__(interpolation, fill)

    def _core_steps(self) -> list[core.Step]:
        bins = self.num_magnitude_bins
        return programs.choice(
            [
                programs.choice([self._operation(name, bin, bins) for bin in range(bins if name in _GRADED else 1)])
                for name in DRAWN
            ]
        )


class AutoAugment(Policy):
    """Applies one of 25 pairs of operations that were learned on "imagenet", "cifar10" or "svhn"."""

    def __init__(
        self, policy: str | Enum = "imagenet", interpolation: Interpolation = "nearest", fill: Size | None = None
    ) -> None:
        self.policy = one_of("policy", str(policy.value if isinstance(policy, Enum) else policy), POLICIES)
        super().__init__(interpolation, fill)

    def _core_steps(self) -> list[core.Step]:
        return self._steps_of(POLICIES[self.policy])

    def _steps_of(self, sub_policies: Sequence[SubPolicy]) -> list[core.Step]:
        alternatives: list[list[core.Step]] = []
        for operations in sub_policies:
            alternatives.append([])
            for name, probability, bin in operations:
                bin = whole_number("a bin", bin or 0, 0, _LEARNED_BINS - 1)
                alternatives[-1] += programs.optional(self._operation(name, bin, _LEARNED_BINS), probability)
        return programs.choice(alternatives)


def _spaced(first: float, last: float, bin: int, bins: int) -> float:
    """One of evenly spaced values, rounded as in torch.linspace, which counts from the nearer end."""
    first, last = float(np.float32(first)), float(np.float32(last))
    step = float(np.float32(last - first) / np.float32(bins - 1))
    return float(np.float32(first + step * bin if bin < bins // 2 else last - step * (bins - 1 - bin)))
