"""The form that an image has at some point of a list: a Pillow image, a tensor of bytes, or floats.

The core keeps working on bytes throughout, and converts, normalises and erases as it writes the output. A Form tells
what the next step would have got, and what that last conversion has to do.
"""

import math
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from recio import _native
from recio._steps import core, programs
from recio._steps.checks import channel_values
from recio._translation.reading import ConflictError, UntranslatableError

FULL = 255.0


@dataclass(frozen=True)
class Form:
    channels: int
    is_tensor: bool = False
    element_type: str = "uint8"
    # A value is (level + bias) / unit, for red, green and blue.
    unit: tuple[float, ...] = (1.0, 1.0, 1.0)
    bias: tuple[float, ...] = (0.0, 0.0, 0.0)
    is_normalized: bool = False
    erasures: tuple[core.Step, ...] = ()
    conversions: tuple[Callable[[Any], Any], ...] = ()  # the steps that make this form of a Pillow image
    map_fill: int | None = None  # of the segmentation map that goes with it

    @property
    def is_float(self) -> bool:
        return self.element_type != "uint8"

    @property
    def is_final(self) -> bool:
        """Whether a step on the bytes would come too early."""
        return self.is_normalized or bool(self.erasures)

    def as_floats(self, element_type: str = "float32", unit: float = FULL) -> "Form":
        return replace(self, is_tensor=True, element_type=element_type, unit=(unit,) * 3)

    def level(self, value: float) -> float:
        """A step's argument, on the scale of bytes."""
        return float(value) * self.unit[0]

    def fill(self, given: float | Sequence[float] | None) -> core.Color:
        if isinstance(given, dict):
            self._check_fill_of_masks(given)
            given = self.entry_for_image(given)
        values = self._by_channel("fill", 0 if given is None else given)
        return tuple(round(self.level(value)) if self.is_float else int(value) for value in values)

    def entry_for_image(self, by_type: Mapping[Any, Any]) -> Any:
        """What v2 takes for this image from an argument that is a dict by type."""
        names = [type(step).__name__ for step in self.conversions]
        is_plain = names.count("ToImage") == 0 or "ToPureTensor" in names[names.index("ToImage") :]
        wanted = (
            ("PIL", "Image") if not self.is_tensor else ("torch", "Tensor") if is_plain else ("torchvision", "Image")
        )
        return next((value for kind, value in by_type.items() if _name_of(kind) == wanted), by_type.get("others"))

    def normalized(self, mean: float | Sequence[float], std: float | Sequence[float]) -> "Form":
        means, stds = np.array(self._by_channel("mean", mean)), np.array(self._by_channel("std", std))
        if np.abs(stds).min() < 1e-30:
            raise UntranslatableError("its `std` is 0")

        def erased(step: core.Step) -> core.Step:
            if not isinstance(step, core.EraseOutput):
                return step
            if step.random_color or math.isnan(step.values[0]):
                raise UntranslatableError("it follows erasing with noise")
            return replace(step, values=tuple(((np.array(step.values) - means) / stds).tolist()))

        unit, bias = tuple((stds * self.unit).tolist()), tuple((self.bias - means * self.unit).tolist())
        return replace(self, unit=unit, bias=bias, is_normalized=True, erasures=tuple(map(erased, self.erasures)))

    def erased(self, steps: programs.Program) -> "Form":
        erasures = (*self.erasures, *steps)
        if count_erasures(erasures) > _native.MAX_ERASURES:
            raise UntranslatableError(f"up to {_native.MAX_ERASURES} RandomErasing rectangles may follow Normalize")
        return replace(self, erasures=erasures)

    def _check_fill_of_masks(self, by_type: Mapping[Any, Any]) -> None:
        for kind, fill in by_type.items():
            if _name_of(kind) == ("torchvision", "Mask") and self.map_fill not in (None, fill or 0):
                raise ConflictError(
                    f"a step fills masks with {fill}, and the loader with {self.map_fill}. Pass label_fill={fill or 0}."
                )

    def _by_channel(self, name: str, given: float | Sequence[float]) -> tuple[float, ...]:
        values = channel_values(name, given)
        if len(values) > self.channels:
            raise UntranslatableError(f'the image has one channel here (as with color="gray"), so it needs one {name}')
        return (values * 3)[:3]


def _name_of(kind: Any) -> tuple[str, str]:
    """A class's package and name."""
    return str(getattr(kind, "__module__", "")).partition(".")[0], getattr(kind, "__name__", "")


def count_erasures(program: programs.Program) -> int:
    return programs.most_steps(program, lambda step: isinstance(step, core.EraseOutput))
