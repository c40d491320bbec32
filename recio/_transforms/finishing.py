"""The end of a transform in Python, where its steps do not give back an image of bytes."""

import numbers
from dataclasses import dataclass, field
from typing import Any

import numpy as np
from numpy.typing import NDArray
from PIL import Image

from recio._transforms import core
from recio._transforms.annotation import Annotation, Pixels
from recio._transforms.calls import Call, Sample, as_given_to, described, pixels_of, run_calls
from recio._transforms.form import Form
from recio._transforms.nesting import flattened

_MOST_CHANNELS = 4


@dataclass(frozen=True)
class Finisher:
    """The calls up to the end of a transform, and the arrays that a batch holds of their result."""

    form: Form
    calls: tuple[Call, ...]
    color: str
    layout: str | None  # None leaves the axes as they are
    element_type: str | None  # of images; None leaves it

    def __call__(self, pixels: Pixels, sample: Sample) -> list[tuple[NDArray[Any], str]]:
        return self.arranged(run_calls(self.calls, as_given_to(self.calls[0], pixels, self.form), sample))

    def arranged(self, result: object) -> list[tuple[NDArray[Any], str]]:
        """Each of its values as an array, with its element type."""
        values = flattened(result)[0]
        return [self._arranged(value, may_be_other=len(values) > 1) for value in values]

    def _arranged(self, value: Any, may_be_other: bool) -> tuple[NDArray[Any], str]:
        array, own_type = _as_array(value)
        channels = _axis_of_channels(value, array)
        if may_be_other and channels is None:
            return _stored(array, own_type), own_type
        element_type = self.element_type or own_type
        if element_type == "uint8" and own_type != "uint8":
            raise TypeError(f'the steps gave {described(value)}, which dtype="uint8" cannot hold. Leave dtype out')
        if self.color == "bgr":
            if channels is None or array.shape[channels] not in (1, 3):
                problem = f"the steps gave {described(value)}, which has no channels to swap."
                raise TypeError(f'{problem} Leave out color="bgr"')
            array = np.flip(array, channels)
        if self.layout and channels is not None:
            array = np.moveaxis(array, channels, -1 if self.layout == "NHWC" else -3)
        return _stored(array, element_type), element_type


@dataclass(frozen=True, eq=False)
class Trial(core.Moves):
    """A step that runs calls on a real image, to see after how many of them the core can go on."""

    form: Form
    calls: tuple[Call, ...]
    annotation: str
    outcomes: list[tuple[int, Any, Annotation | None]] = field(default_factory=list)  # that number or 0, and the result

    def run(self, pixels: Pixels, sample: Sample) -> Pixels:
        own = Sample(0, sample.annotation and sample.annotation._replace(values=sample.annotation.values.copy()))
        result = as_given_to(self.calls[0], pixels.copy(), self.form)
        for count, call in enumerate(self.calls, 1):
            call.check_follows(self.annotation)
            result = call(result, own)
            image = None if self.form.is_float else pixels_of(result, self.calls[0], self.form)
            if image is not None and image.shape[2] == self.form.channels:
                self.outcomes.append((count, result, own.annotation))
                return pixels
        self.outcomes.append((0, result, own.annotation))
        return pixels


def axis_of_channels(value: Any) -> int | None:
    """None if it is no image."""
    return _axis_of_channels(value, _as_array(value)[0])


def _as_array(value: Any) -> tuple[NDArray[Any], str]:
    if hasattr(value, "detach"):
        element_type = str(value.dtype).removeprefix("torch.")
        return (value.float() if element_type == "bfloat16" else value).detach().numpy(), element_type
    array = np.asarray(value) if isinstance(value, Image.Image | np.ndarray | numbers.Real) else None
    if array is None or array.dtype.kind not in "biuf":
        raise TypeError(f"the steps must end in images, arrays, tensors or numbers, not {described(value)}")
    return np.atleast_3d(array) if isinstance(value, Image.Image) else array, array.dtype.name


def _axis_of_channels(value: Any, array: NDArray[Any]) -> int | None:
    is_plain = isinstance(value, np.ndarray) and array.ndim == 3 and array.shape[2] <= _MOST_CHANNELS < array.shape[0]
    if isinstance(value, Image.Image) or is_plain:
        return -1
    return -3 if array.ndim >= 3 and array.shape[-3] <= _MOST_CHANNELS else None


def _stored(array: NDArray[Any], element_type: str) -> NDArray[Any]:
    """NumPy has no bfloat16, which is the upper half of a float32, rounded to even."""
    if element_type != "bfloat16":
        return np.asarray(array, element_type, order="C")
    bits = np.asarray(array, np.float32, order="C").view(np.uint32)
    return np.asarray((bits + 0x7FFF + (bits >> 16 & 1)) >> 16).astype(np.uint16).view(np.int16)
