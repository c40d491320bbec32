"""Running steps of other libraries that the core lacks, on what they would have got there: Pillow images or tensors."""

import sys
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from typing import Any

import numpy as np
from numpy.typing import NDArray
from PIL import Image

from recio._imaging.output import Pixels
from recio._steps.wrappers import as_pillow
from recio._translation.form import Form

Function = Callable[[Any], Any]
_MOST_CHANNELS = 4


@dataclass(frozen=True)
class Detour:
    """Steps that give back the form that they get, so that the core can go on."""

    form: Form
    steps: Sequence[Function]

    def __call__(self, pixels: Pixels) -> Pixels:
        return self._pixels(_run(self.steps, _run(self.form.conversions, as_pillow(pixels))))

    def _with_target(self, pixels: Pixels, target: object) -> tuple[Pixels, Any]:
        result, target = _run(self.steps, (_run(self.form.conversions, as_pillow(pixels)), target))
        return self._pixels(result), target

    def _pixels(self, result: object) -> Pixels:
        if (returned := _pixels_of(result, self.form)) is None:
            raise TypeError(f"a step gave {_describe(result)}, unlike for the first image. It must keep to one kind")
        return returned


class BoxesDetour(Detour):
    """v2's steps, which get the boxes too."""

    def __call__(self, pixels: Pixels, boxes: NDArray[np.float32]) -> tuple[Pixels, NDArray[np.float32]]:  # type: ignore[override]
        torch, tv_tensors = sys.modules["torch"], sys.modules["torchvision.tv_tensors"]
        corners = boxes[:, 1:5] * np.array(pixels.shape[1::-1] * 2, np.float32)
        target = {
            "boxes": tv_tensors.BoundingBoxes(corners, format="XYXY", canvas_size=pixels.shape[:2]),
            "labels": torch.arange(len(boxes)),
        }
        image, target = self._with_target(pixels, target)
        if target["boxes"].format != tv_tensors.BoundingBoxFormat.XYXY:
            raise ValueError("a batch's boxes are always xmin, ymin, xmax, ymax. Convert their format after loading")
        kept = boxes[target["labels"].numpy()]
        kept[:, 1:5] = target["boxes"].numpy() / np.array(image.shape[1::-1] * 2)
        return image, kept


class MapDetour(Detour):
    """v2's steps, which get the segmentation map too."""

    def __call__(self, pixels: Pixels, segmentation: NDArray[np.int32]) -> tuple[Pixels, NDArray[np.int32]]:  # type: ignore[override]
        image, mask = self._with_target(pixels, sys.modules["torchvision.tv_tensors"].Mask(segmentation))
        return image, mask.numpy()


def takes_targets(step: object) -> bool:
    """Whether it is one of v2's steps, which move boxes and masks with the image."""
    v2 = sys.modules.get("torchvision.transforms.v2")
    return v2 is not None and isinstance(step, v2.Transform)


@dataclass(frozen=True)
class Finisher:
    """The steps up to the end of a list, and the array that a batch holds of their result."""

    steps: Sequence[Function]
    color: str
    layout: str
    element_type: str

    def __call__(self, pixels: Pixels) -> NDArray[Any]:
        return self.arrange(_run(self.steps, as_pillow(pixels)))

    def arrange(self, result: object) -> NDArray[Any]:
        torch = sys.modules["torch"]
        tensor = as_tensor(result)
        if self.element_type == "uint8" and tensor.dtype != torch.uint8:
            raise TypeError(f'the steps gave {_describe(result)}, which dtype="uint8" cannot hold. Leave dtype out')
        is_image = tensor.ndim >= 3 and tensor.shape[-3] <= _MOST_CHANNELS
        if self.color == "bgr" and not (is_image and tensor.shape[-3] in (1, 3)):
            raise TypeError(f'the steps gave {_describe(result)}, which has no channels to swap. Leave out color="bgr"')
        if self.color == "bgr":
            tensor = tensor.flip(-3)
        if self.layout == "NHWC" and is_image:
            tensor = tensor.movedim(-3, -1)
        tensor = tensor.to(getattr(torch, self.element_type)).contiguous()
        array: NDArray[Any] = (tensor.view(torch.int16) if self.element_type == "bfloat16" else tensor).numpy()
        return array


@dataclass
class Trial:
    """A callable that runs the steps on a real image, to see after how many of them the core can go on."""

    form: Form
    steps: Sequence[Function]
    detour_length: int = 0  # 0: never, and `result` is what all of them give
    result: Any = field(default=None, repr=False)

    def __call__(self, pixels: Pixels) -> Pixels:
        self.result = _run(self.form.conversions, as_pillow(pixels.copy()))
        for count, step in enumerate(self.steps, 1):
            self.result = step(self.result)
            returned = None if self.form.is_float else _pixels_of(self.result, self.form)
            if returned is not None and returned.shape[2] == self.form.channels:
                self.detour_length = count
                break
        return pixels


def as_tensor(result: object) -> Any:
    """An image gets its channels first."""
    torch = sys.modules["torch"]
    if isinstance(result, torch.Tensor):
        return result.detach().as_subclass(torch.Tensor)
    if not isinstance(result, Image.Image | np.ndarray):
        raise TypeError(
            f"the steps must end in an image, an array or a tensor, not {_describe(result)}. For several views of an "
            "image, use T.Views, or stack them in one tensor"
        )
    array = np.array(result)
    if isinstance(result, Image.Image) or (array.ndim == 3 and array.shape[2] <= _MOST_CHANNELS < array.shape[0]):
        array = np.atleast_3d(array).transpose(2, 0, 1)
    return torch.from_numpy(array)


def _run(steps: Sequence[Function], value: Any) -> Any:
    for step in steps:
        value = step(value)
    return value


def _pixels_of(value: Any, form: Form) -> Pixels | None:
    """None unless it is an image of bytes in this form."""
    if not form.is_tensor:
        return (
            np.atleast_3d(np.asarray(value)) if isinstance(value, Image.Image) and value.mode in ("RGB", "L") else None
        )
    if str(getattr(value, "dtype", "")) != "torch.uint8" or value.ndim != 3 or len(value) not in (1, 3):
        return None
    pixels: Pixels = value.numpy().transpose(1, 2, 0)
    return pixels


def _describe(value: object) -> str:
    if isinstance(value, Image.Image):
        return f"a Pillow image of mode {value.mode}"
    shape = getattr(value, "shape", None)
    return f"a {type(value).__name__}" + (f" of {getattr(value, 'dtype', '')} {tuple(shape)}" if shape else "")
