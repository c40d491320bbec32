"""One output of a pipeline: the steps that lead to it, and its format."""

import math
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np

from recio._errors import RecioError
from recio._transforms import core, programs
from recio._transforms.annotation import Pixels as Pixels
from recio._transforms.calls import Sample
from recio._transforms.finishing import Finisher
from recio._transforms.form import count_erasures
from recio._transforms.programs import Size

ELEMENT_TYPES = ("uint8", "float32", "float16", "bfloat16")  # `enum element_type` of csrc/image/canvas.h
COLORS = ("rgb", "bgr", "gray")


@dataclass(frozen=True)
class Output:
    """The steps and the format of one output.

    If it has a `head`, Python gets that. Then the steps follow, or the finisher makes the output."""

    steps: tuple[core.Step, ...] = ()
    color: str = "rgb"  # a sample that Python finishes may also be "rgba", and of any type
    layout: str = "NHWC"
    element_type: str = "uint8"
    scale: tuple[float, ...] = (1.0, 1.0, 1.0)
    bias: tuple[float, ...] = (0.0, 0.0, 0.0)
    source_channels: int | None = None  # what the steps start from, if not `channels`
    head: "Output | None" = None
    python: Callable[[Pixels, Sample], Pixels] | None = None
    finisher: Finisher | None = None
    finished_shape: tuple[int, ...] = ()
    is_image: bool = False  # what is finished has sides, which may vary. Anything else counts as one pixel
    keeps_places: bool = False  # Python leaves each pixel where it is

    @property
    def channels(self) -> int:
        return 1 if self.color == "gray" else len(self.color)

    @property
    def storage(self) -> np.dtype[Any]:
        """The type of its array. NumPy has no bfloat16 of its own."""
        return np.dtype("int16" if self.element_type == "bfloat16" else self.element_type)

    @property
    def most_erasures(self) -> int:
        return count_erasures(self.steps)

    @property
    def fixed_size(self) -> Size | None:
        """Its size, if that depends neither on the image nor on chance."""
        return None if self.finisher else programs.fixed_size(self.steps)

    @property
    def pixel_bytes(self) -> int:
        """Within one plane."""
        if self.finisher and not self.is_image:
            return math.prod(self.finished_shape) * self.storage.itemsize
        return (self.shape(1, 1)[-1] if self.layout == "NHWC" else 1) * self.storage.itemsize

    def shape(self, width: int, height: int) -> tuple[int, ...]:
        if self.finisher and not self.is_image:
            return self.finished_shape
        shape = self.finished_shape or (self.channels,) * 3
        return (*shape[:-3], height, width, shape[-1]) if self.layout == "NHWC" else (*shape[:-2], height, width)

    def size_of(self, shape: tuple[int, ...]) -> Size:
        if self.finisher and not (self.is_image and len(shape) > 2):
            return 1, 1
        height, width = shape[-3:-1] if self.layout == "NHWC" else shape[-2:]
        return width, height

    def for_core(self) -> tuple[Any, ...]:
        layout = self.color == "bgr", self.layout == "NHWC", ELEMENT_TYPES.index(self.element_type)
        return self.steps, (self.source_channels or self.channels) == 1, self.channels, *layout, self.scale, self.bias


def numpy_dtype(element_type: str) -> np.dtype[Any]:
    if element_type == "bfloat16":
        try:
            import ml_dtypes  # noqa: F401  (it teaches NumPy the name)
        except ImportError:
            raise RecioError('dtype="bfloat16" needs the ml_dtypes package: pip install ml_dtypes') from None
    dtype: np.dtype[Any] = np.dtype(element_type)
    return dtype
