"""The form that an image has at some point of a list: a Pillow image or an array, a tensor of bytes, or floats.

The core keeps working on bytes throughout, and converts, normalises and erases as it writes the output. A Form tells
what the next step would have got, and what that last conversion has to do.
"""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from recio import _native
from recio._arguments import whole_number
from recio._transforms import core, programs
from recio._transforms.checks import channel_values

FULL = 255.0
# These give the same whether the image is normalised before or after them, but for rounding.
_COMMUTING = (
    *(core.FlipHorizontal, core.FlipVertical, core.Transpose, core.Crop, core.RandomCrop, core.CenterCut),
    *(core.Resize, core.ResizeShorter, core.ResizeToFit, core.Apply, core.Choose),
)


class UntranslatableError(ValueError):
    """A step that must run in Python. Its text says why."""


class ConflictError(ValueError):
    """A step contradicts the loader's arguments, so running it in Python would not help."""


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
    conversions: tuple[Any, ...] = ()  # the calls that make this form of the bytes
    is_closed: bool = False  # it has been made by steps that Python cannot repeat
    annotation: str = ""  # "boxes" or "segmentation", if those go with it
    label_fill: int | None = None  # of its map, if the user has stated one

    @property
    def is_float(self) -> bool:
        return self.element_type != "uint8"

    @property
    def is_final(self) -> bool:
        """Whether a step on the bytes would come too early."""
        return self.is_normalized or bool(self.erasures)

    def as_floats(self, element_type: str = "float32", unit: float = FULL) -> "Form":
        return replace(self, element_type=element_type, unit=(unit,) * 3)

    def as_bytes(self) -> "Form":
        return Form(self.channels, annotation=self.annotation, label_fill=self.label_fill)

    def after(self, call: Any, converted: "Form") -> "Form":
        """The form that a call converts this one to, with the way there."""
        is_plain = not (converted.is_tensor or converted.is_float)
        return replace(converted, conversions=() if is_plain else (*self.conversions, call))

    def commutes_with(self, steps: programs.Program) -> bool:
        """Whether they may run on the bytes, though they come after the conversion."""
        return all(
            isinstance(step, core.DropSmallBoxes) or (isinstance(step, _COMMUTING) and not self.erasures)
            for step in steps
        )

    def level(self, value: float) -> float:
        """A step's argument, on the scale of bytes."""
        return float(value) * self.unit[0]

    def fill(self, given: float | Sequence[float] | None) -> core.Color:
        if isinstance(given, dict):
            given = self.entry_for_image(given)
        values = self.by_channel("fill", 0 if given is None else given)
        return tuple(round(self.level(value)) if self.is_float else int(value) for value in values)

    def entry_for_image(self, by_type: Mapping[Any, Any]) -> Any:
        """What v2 takes for this image from an argument that is a dict by type."""
        names = [type(call.step).__name__ for call in self.conversions]
        is_plain = names.count("ToImage") == 0 or "ToPureTensor" in names[names.index("ToImage") :]
        wanted = (
            ("PIL", "Image") if not self.is_tensor else ("torch", "Tensor") if is_plain else ("torchvision", "Image")
        )
        return next((value for kind, value in by_type.items() if _name_of(kind) == wanted), by_type.get("others"))

    def normalized(self, mean: float | Sequence[float], std: float | Sequence[float]) -> "Form":
        means, stds = np.array(self.by_channel("mean", mean)), np.array(self.by_channel("std", std))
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

    def map_rules(self, fill: Any, is_stated: bool = False) -> core.LabelRules:
        """From a step's fill, or v2's dict of them. A colour leaves the map to the loader, and so does `label_fill`."""
        if isinstance(fill, dict):
            stated = [value for kind, value in fill.items() if _name_of(kind) == ("torchvision", "Mask")]
            fill, is_stated = (*stated, fill.get("others"))[0], bool(stated)
        values = np.unique(0 if fill is None else fill)
        if self.annotation != "segmentation" or len(values) > 1:
            return core.LabelRules()
        id = whole_number("the mask's fill", int(values[0]), -_native.ID_LIMIT, _native.ID_LIMIT - 1)
        if is_stated and self.label_fill not in (None, id):
            raise ConflictError(
                f"a step fills masks with {id}, and the loader with {self.label_fill}. Pass label_fill={id}."
            )
        return core.LabelRules(self.label_fill is None, id)

    def by_channel(self, name: str, given: float | Sequence[float]) -> tuple[float, ...]:
        values = channel_values(name, given)
        if len(values) > self.channels:
            raise UntranslatableError(f'the image has one channel here (as with color="gray"), so it needs one {name}')
        return (values * 3)[:3]


def _name_of(kind: Any) -> tuple[str, str]:
    """A class's package and name."""
    return str(getattr(kind, "__module__", "")).partition(".")[0], getattr(kind, "__name__", "")


def count_erasures(program: programs.Program) -> int:
    return programs.most_steps(program, lambda step: isinstance(step, core.EraseOutput))
