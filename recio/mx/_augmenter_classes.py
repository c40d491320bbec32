"""mx.image's augmenters: callables from one height x width x channels image to another."""

import dataclasses
import json
import math
import random
from collections.abc import Callable, Sequence
from typing import Any, TypeVar, dataclass_transform

import numpy as np
from numpy.typing import ArrayLike, DTypeLike

from recio.mx import _image_functions as F
from recio.mx._arrays import flip, wrap
from recio.mx._opencv import Image
from recio.mx._record_iter_steps import GRAY_WEIGHTS

T = TypeVar("T")
Step = Callable[[Image], Image]

_TO_YIQ = np.array([[0.299, 0.587, 0.114], [0.596, -0.274, -0.321], [0.211, -0.523, 0.311]])
_TO_GRAY = np.array([[0.21] * 3, [0.72] * 3, [0.07] * 3], np.float32)


@dataclass_transform(eq_default=False)
def augmenter(kind: type[T]) -> type[T]:
    """Makes a class's fields its arguments, and has pickles call it by its public name."""
    kind = dataclasses.dataclass(eq=False)(kind)
    kind.__module__ = "recio.mx.image"
    return kind


class Described:
    """Something whose settings are its fields, or else the keywords that it passes to this constructor."""

    def __init__(self, **kwargs: Any) -> None:
        self._kwargs = kwargs

    def dumps(self) -> Any:
        """The class's name and the settings, as JSON. An augmenter made of others gives a list instead."""
        return json.dumps([type(self).__name__.lower(), self._settings()], default=_for_json)

    def _settings(self) -> dict[str, Any]:
        if dataclasses.is_dataclass(self):
            return {field.name: getattr(self, field.name) for field in dataclasses.fields(self)}
        return self._kwargs

    def _dump_parts(self, parts: Sequence[Any]) -> list[Any]:
        return [type(self).__name__.lower(), [part.dumps() for part in parts]]


class Augmenter(Described):
    """The base class of augmenters. A subclass defines `__call__`."""

    __module__ = "recio.mx.image"

    def __call__(self, src: Image) -> Image:
        raise NotImplementedError(f"{type(self).__name__} must define __call__(src)")


@augmenter
class SequentialAug(Augmenter):
    """The augmenters `ts`, one after the other."""

    ts: Sequence[Step]

    def __call__(self, src: Image) -> Image:
        for step in self.ts:
            src = step(src)
        return src

    def dumps(self) -> Any:
        return self._dump_parts(self.ts)


@augmenter
class RandomOrderAug(Augmenter):
    """The augmenters `ts`, in a new order for each image."""

    ts: Sequence[Step]

    def __call__(self, src: Image) -> Image:
        return SequentialAug(random.sample(self.ts, len(self.ts)))(src)

    def dumps(self) -> Any:
        return self._dump_parts(self.ts)


@augmenter
class ResizeAug(Augmenter):
    """A resize that makes the shorter side `size`."""

    size: int
    interp: int = 2

    def __call__(self, src: Image) -> Image:
        return F.resize_short(src, self.size, self.interp)


@augmenter
class ForceResizeAug(Augmenter):
    """A resize to `size`, which is (width, height)."""

    size: F.Size
    interp: int = 2

    def __call__(self, src: Image) -> Image:
        return F.imresize(src, self.size[0], self.size[1], self.interp)


@augmenter
class CenterCropAug(Augmenter):
    """A crop of (width, height) from the middle."""

    size: F.Size
    interp: int = 2

    def __call__(self, src: Image) -> Image:
        return F.center_crop(src, self.size, self.interp)[0]


@augmenter
class RandomCropAug(Augmenter):
    """A crop of (width, height) from a random place."""

    size: F.Size
    interp: int = 2

    def __call__(self, src: Image) -> Image:
        return F.random_crop(src, self.size, self.interp)[0]


@augmenter
class RandomSizedCropAug(Augmenter):
    """A crop of random area and aspect ratio, resized to (width, height). A single `area` is the lowest share."""

    size: F.Size
    area: float | Sequence[float]
    ratio: Sequence[float]
    interp: int = 2

    def __call__(self, src: Image) -> Image:
        return F.random_size_crop(src, self.size, self.area, self.ratio, self.interp)[0]


@augmenter
class HorizontalFlipAug(Augmenter):
    """A mirror image, with probability `p`."""

    p: float

    def __call__(self, src: Image) -> Image:
        return flip(src, 1) if random.random() < self.p else src


@augmenter
class CastAug(Augmenter):
    """A conversion to the element type `typ`."""

    typ: DTypeLike = "float32"

    def __call__(self, src: Image) -> Image:
        return wrap(src.astype(self.typ))

    def _settings(self) -> dict[str, Any]:
        return {"type": np.dtype(self.typ).name}


@augmenter
class BrightnessJitterAug(Augmenter):
    """A random move towards or away from black, by a share of up to `brightness`."""

    brightness: float

    def __call__(self, src: Image) -> Image:
        return _blend(src, self.brightness, lambda image: 0)


@augmenter
class ContrastJitterAug(Augmenter):
    """A random move towards or away from the image's mean gray, by a share of up to `contrast`."""

    contrast: float

    def __call__(self, src: Image) -> Image:
        return _blend(src, self.contrast, lambda image: float(_gray(image).mean()))


@augmenter
class SaturationJitterAug(Augmenter):
    """A random move towards or away from each pixel's gray, by a share of up to `saturation`."""

    saturation: float

    def __call__(self, src: Image) -> Image:
        return _blend(src, self.saturation, _gray)


class ColorJitterAug(RandomOrderAug):
    """Jitter of brightness, contrast and saturation, in random order."""

    __module__ = "recio.mx.image"

    def __init__(self, brightness: float, contrast: float, saturation: float) -> None:
        # Those of strength 0 stay in: leaving them out would change what a seed gives.
        super().__init__(
            [BrightnessJitterAug(brightness), ContrastJitterAug(contrast), SaturationJitterAug(saturation)]
        )


@augmenter
class HueJitterAug(Augmenter):
    """A random turn of the hue, by up to `hue` half turns."""

    hue: float

    def __call__(self, src: Image) -> Image:
        angle = math.pi * random.uniform(-self.hue, self.hue)
        turn = np.array([[1, 0, 0], [0, math.cos(angle), -math.sin(angle)], [0, math.sin(angle), math.cos(angle)]])
        return wrap(src @ (np.linalg.inv(_TO_YIQ) @ turn @ _TO_YIQ).T.astype(np.float32))


@augmenter
class LightingAug(Augmenter):
    """A random colour cast along the principal components, which are `eigvec`'s columns. It draws from np.random."""

    alphastd: float
    eigval: ArrayLike
    eigvec: ArrayLike

    def __call__(self, src: Image) -> Image:
        amounts = np.random.normal(0, self.alphastd, 3) * np.asarray(self.eigval)
        return wrap(src + (np.asarray(self.eigvec) @ amounts).astype(np.float32))


@augmenter
class RandomGrayAug(Augmenter):
    """Gray in all three channels, with probability `p`."""

    p: float

    def __call__(self, src: Image) -> Image:
        return wrap(src @ _TO_GRAY) if random.random() < self.p else src


@augmenter
class ColorNormalizeAug(Augmenter):
    """`(image - mean) / std`, where either may be None. It changes a floating-point image in place."""

    mean: Any
    std: Any

    def __call__(self, src: Image) -> Image:
        return F.color_normalize(src, self.mean, self.std)


def _blend(image: Image, strength: float, other: Callable[[Image], Any]) -> Image:
    image = wrap(image if image.dtype.kind == "f" else image.astype(np.float32))
    if not strength:
        return image
    factor = 1 + random.uniform(-strength, strength)
    return wrap(factor * image + (1 - factor) * other(image))


def _gray(image: Image) -> Image:
    return wrap((image @ GRAY_WEIGHTS)[..., None])


def _for_json(value: object) -> Any:
    return value.tolist() if isinstance(value, np.ndarray | np.generic) else repr(value)
