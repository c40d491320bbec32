"""One output of a pipeline: the steps that lead to it, and its format."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from recio._errors import RecioError
from recio._steps import core

ELEMENT_TYPES = ("uint8", "float32", "float16", "bfloat16")  # `enum element_type` of csrc/image/canvas.h
COLORS = ("rgb", "bgr", "gray")

Size = tuple[int, int]  # width, height


@dataclass(frozen=True)
class Output:
    steps: tuple[core.Step, ...] = ()
    color: str = "rgb"  # a sample that Python finishes may also be "rgba", and "int8"
    layout: str = "NHWC"
    element_type: str = "uint8"
    scale: tuple[float, ...] = (1.0, 1.0, 1.0)
    bias: tuple[float, ...] = (0.0, 0.0, 0.0)

    @property
    def channels(self) -> int:
        return 1 if self.color == "gray" else len(self.color)

    @property
    def storage(self) -> np.dtype[Any]:
        """The type of its array. NumPy has no bfloat16 of its own."""
        return np.dtype("int16" if self.element_type == "bfloat16" else self.element_type)

    @property
    def erasures(self) -> list[core.EraseOutput]:
        return [step for step in self.steps if isinstance(step, core.EraseOutput)]

    @property
    def fixed_size(self) -> Size | None:
        """Its size, if that depends neither on the image nor on chance."""
        size, optional_steps = None, 0
        for step in self.steps:
            if isinstance(step, core.ChangesSize):
                size = (step.width, step.height) if isinstance(step, core.FixesSize) and not optional_steps else None
            optional_steps = max(optional_steps - 1, step.count if isinstance(step, core.Apply) else 0)
        return size

    def shape(self, width: int, height: int) -> tuple[int, int, int]:
        return (height, width, self.channels) if self.layout == "NHWC" else (self.channels, height, width)

    def for_core(self) -> tuple[Any, ...]:
        layout = self.color == "bgr", self.layout == "NHWC", ELEMENT_TYPES.index(self.element_type)
        return self.steps, self.channels, *layout, self.scale, self.bias


def numpy_dtype(element_type: str) -> np.dtype[Any]:
    if element_type == "bfloat16":
        try:
            import ml_dtypes  # noqa: F401  (it teaches NumPy the name)
        except ImportError:
            raise RecioError('dtype="bfloat16" needs the ml_dtypes package: pip install ml_dtypes') from None
    dtype: np.dtype[Any] = np.dtype(element_type)
    return dtype
