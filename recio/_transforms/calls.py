"""Steps in Python. A Call is one function with its way of being called, and a PythonStep some of those in a program."""

import inspect
import sys
from abc import ABC, abstractmethod
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any, ClassVar

import numpy as np
from PIL import Image

from recio import _native
from recio._caching import cached_property
from recio._transforms import core
from recio._transforms.annotation import MAP, NAMES, Annotation, Pixels
from recio._transforms.form import Form
from recio._transforms.listing import label
from recio._transforms.steps.wrappers import as_pillow

_OWN_PARAMETERS = {"rng", *filter(None, NAMES)}
# Those of torchvision's that can come to run in Python.
_COLOR_STEPS = {
    *("JPEG", "GaussianNoise", "GaussianBlur", "ColorJitter", "RandomErasing", "LinearTransformation", "Normalize"),
    *("ToTensor", "PILToTensor", "ToPILImage", "ToImage", "ToDtype", "ConvertImageDtype", "ToPureTensor"),
}


class Sample:
    """What goes through the steps beside the pixels: the randomness, and any boxes or map."""

    def __init__(self, key: int, annotation: Annotation | None) -> None:
        self._key, self.annotation = key, annotation

    def next_key(self) -> int:
        self._key = _native.random_key(self._key, 0)
        return self._key

    def next_fraction(self) -> float:
        return (self.next_key() >> 11) / 2**53

    @cached_property
    def generator(self) -> np.random.Generator:
        """Made on first use, as that takes longer than a small image."""
        return np.random.default_rng(self.next_key())


@dataclass(frozen=True)
class Call(ABC):
    """A step as the user gave it, and how to call it if it has to run in Python."""

    step: Any
    takes_arrays: ClassVar[bool] = True  # and otherwise Pillow images, until a step converts them

    @abstractmethod
    def __call__(self, image: Any, sample: Sample) -> Any: ...

    @property
    def keeps_places(self) -> bool:
        """Whether it is known to leave each pixel where it is."""
        return False

    def check_follows(self, annotation: str) -> None:
        """Raises ValueError unless it can run where the image has this annotation, or none."""
        if annotation and not self.keeps_places:
            others = "that runs in C" if annotation == "paired" else "of torchvision's v2 or albumentations"
            raise ValueError(
                f'labels="{annotation}" cannot follow {label(self.step)}, which might move pixels. Put it into a '
                f"function that takes `{annotation}` and returns (image, {annotation}), or use a step {others}."
            )

    @cached_property
    def _parameters(self) -> Mapping[str, inspect.Parameter]:
        return parameters_of(self.step)


class ArrayCall(Call):
    """A function on arrays. By the names of its parameters, it gets a generator and the labels."""

    def __call__(self, image: Any, sample: Sample) -> Any:
        options: dict[str, Any] = {"rng": sample.generator} if "rng" in self._parameters else {}
        if not (annotation := sample.annotation):
            return self.step(image, **options)
        name = NAMES[annotation.kind]
        result = self.step(image, **options, **{name: annotation.values})
        if not isinstance(result, tuple | list) or len(result) != 2:
            raise TypeError(f"a callable that takes `{name}` must return (image, {name}), not {described(result)}")
        sample.annotation = annotation.with_result(result[1])
        return result[0]

    def check_follows(self, annotation: str) -> None:
        for name, parameter in list(self._parameters.items())[1:]:
            if name in NAMES and name != annotation and parameter.default is parameter.empty:
                raise ValueError(f'{label(self.step)} takes `{name}`, so it needs a Loader with labels="{name}"')
        if annotation not in self._parameters:
            super().check_follows(annotation)


class TorchCall(Call):
    """A step as torchvision has them. One of v2, or one with a second parameter, also gets a target."""

    takes_arrays = False

    def __call__(self, image: Any, sample: Sample) -> Any:
        if not (annotation := sample.annotation) or self.keeps_places:
            return self.step(image, None)[0] if self._needs_target else self.step(image)
        import torch
        from torchvision import tv_tensors

        if annotation.kind == MAP:
            image, mask = self.step(image, tv_tensors.Mask(annotation.values))
            sample.annotation = annotation.with_result(mask)
            return image
        rows, (width, height) = annotation.values, _size_of(image)
        has_extras = rows.shape[1] > 5  # which only a row's number can keep track of
        corners = rows[:, 1:5] * np.array([width, height] * 2, np.float32)
        target = {
            "boxes": tv_tensors.BoundingBoxes(corners, format="XYXY", canvas_size=(height, width)),
            "labels": torch.arange(len(rows)) if has_extras else torch.tensor(rows[:, 0]).long(),
        }
        image, target = self.step(image, target)
        if getattr(target["boxes"], "format", None) not in (None, tv_tensors.BoundingBoxFormat.XYXY):
            raise ValueError("a batch's boxes are always xmin, ymin, xmax, ymax. Convert their format after loading")
        labels, corners = np.asarray(target["labels"]), np.asarray(target["boxes"]) / (_size_of(image) * 2)
        moved = np.column_stack([rows[labels, 0], corners, rows[labels, 5:]] if has_extras else [labels, corners])
        sample.annotation = annotation.with_result(moved)
        return image

    @property
    def keeps_places(self) -> bool:
        kind = type(self.step)
        return kind.__module__.startswith("torchvision.transforms") and kind.__name__ in _COLOR_STEPS

    def check_follows(self, annotation: str) -> None:
        v2 = sys.modules.get("torchvision.transforms.v2")
        is_v2 = v2 is not None and isinstance(self.step, v2.Transform)
        if annotation == "paired" or not (is_v2 or self._needs_target or "target" in self._parameters):
            super().check_follows(annotation)

    @cached_property
    def _needs_target(self) -> bool:
        second = list(self._parameters.values())[1:2]
        return any(each.default is each.empty and each.kind <= each.POSITIONAL_OR_KEYWORD for each in second)


@dataclass(frozen=True)
class PythonStep(core.Moves):
    """Calls that give back the form that they get, so that the core can go on."""

    form: Form
    calls: tuple[Call, ...]

    def run(self, pixels: Pixels, sample: Sample) -> Pixels:
        result = run_calls(self.calls, as_given_to(self.calls[0], pixels, self.form), sample)
        if (image := pixels_of(result, self.calls[0], self.form)) is None:
            if self.calls[0].takes_arrays and not self.form.conversions:
                wanted = "a uint8 array of height x width x 1 or 3 channels"
                raise TypeError(f"a callable must return {wanted}, not {described(result)}")
            raise TypeError(f"a step gave {described(result)}, unlike for the first image. It must keep to one kind")
        if sample.annotation:
            sample.annotation.check_fits(image.shape[:2])
        return image if image.shape[2] >= pixels.shape[2] else image.repeat(3, axis=2)


def as_given_to(call: Call, pixels: Pixels, form: Form) -> Any:
    """What it would have got from the steps before it."""
    takes_arrays = (form.conversions or [call])[0].takes_arrays
    image = np.require(pixels, requirements=["C", "W"]) if takes_arrays else as_pillow(pixels)
    return run_calls(form.conversions, image, Sample(0, None))


def run_calls(calls: Sequence[Call], image: Any, sample: Sample) -> Any:
    for call in calls:
        image = call(image, sample)
    return image


def pixels_of(result: Any, first: Call, form: Form) -> Pixels | None:
    """None unless it is an image of bytes in the form that the first call got."""
    if form.is_tensor:
        is_bytes = str(getattr(result, "dtype", "")) == "torch.uint8" and result.ndim == 3
        result = result.numpy().transpose(1, 2, 0) if is_bytes else None
    elif not first.takes_arrays:
        result = np.asarray(result) if isinstance(result, Image.Image) and result.mode in ("RGB", "L") else None
    if not isinstance(result, np.ndarray) or result.dtype != np.uint8 or result.ndim < 2 or not result.size:
        return None
    return np.atleast_3d(result) if result.shape[2:] in ((), (1,), (3,)) else None


def parameters_of(function: Callable[..., Any]) -> Mapping[str, inspect.Parameter]:
    try:
        return inspect.signature(getattr(function, "forward", function)).parameters
    except (ValueError, TypeError):  # many built-in functions have no signature
        return {}


def is_written_for_recio(function: Callable[..., Any]) -> bool:
    return not _OWN_PARAMETERS.isdisjoint(parameters_of(function))


def described(value: object) -> str:
    if isinstance(value, Image.Image):
        return f"a Pillow image of mode {value.mode}"
    shape = getattr(value, "shape", None)
    return f"a {type(value).__name__}" + (f" of {getattr(value, 'dtype', '')} {tuple(shape)}" if shape else "")


def _size_of(image: Any) -> tuple[int, ...]:
    return image.size if isinstance(image, Image.Image) else tuple(image.shape[:-3:-1])
