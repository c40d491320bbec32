"""Steps that hold other steps."""

import math
from collections.abc import Callable, Iterable, Sequence

import numpy as np
from numpy.typing import NDArray
from PIL import Image

from recio import _native
from recio._transforms.checks import probability
from recio._transforms.steps.base import Transform
from recio._wording import counted


class RandomApply(Transform):
    """Applies all of `transforms` with probability `p`, and otherwise none."""

    def __init__(self, transforms: Iterable[object], p: float = 0.5) -> None:
        self.transforms = list(transforms)
        self.p = probability(p)


class RandomChoice(Transform):
    """Applies one of `transforms`, each a step or a list of steps. `p` gives their weights, which need not sum to 1."""

    def __init__(self, transforms: Iterable[object], p: Sequence[float] | None = None) -> None:
        self.transforms = list(transforms)
        if not self.transforms:
            raise ValueError("RandomChoice needs at least one step to choose from")
        weights = [1.0] * len(self.transforms) if p is None else p
        if np.shape(weights) != (len(self.transforms),) or min(weights) < 0 or not 0 < sum(weights) < math.inf:
            raise ValueError(
                f"p must be {counted(len(self.transforms), 'weight')}, none below 0 and not all 0, but is {p!r}"
            )
        self.p = [float(weight / sum(weights)) for weight in weights]


class Views(Transform):
    """Ends a list with several outputs of each image, which is decoded once. `batch.images` is then a list.

    Each of `views` is a transform, with draws and a size of its own. The steps before Views happen once, for all.
    """

    def __init__(self, views: Iterable[object]) -> None:
        self.views = list(views)
        if not 1 <= len(self.views) <= _native.MAX_OUTPUTS:
            raise ValueError(f"Views takes 1 to {_native.MAX_OUTPUTS} lists of steps, not {len(self.views)}")


class PIL(Transform):
    """Makes a step of a function from a Pillow image to another, such as ImageOps.flip."""

    def __init__(self, fn: Callable[[Image.Image], Image.Image]) -> None:
        if not callable(fn):
            raise TypeError(f"T.PIL needs a function on Pillow images, not {fn!r}")
        self.fn = fn

    def __call__(self, image: NDArray[np.uint8]) -> NDArray[np.uint8]:
        result = self.fn(as_pillow(image))
        if not isinstance(result, Image.Image):
            raise TypeError(
                f"the function in T.PIL must return a Pillow image, not a {type(result).__name__}. Leave out "
                "ToTensor, and use recio's Normalize"
            )
        return np.asarray(result if result.mode in ("L", "RGB") else result.convert("RGB"))


def as_pillow(pixels: NDArray[np.uint8]) -> Image.Image:
    return Image.fromarray(pixels[..., 0] if pixels.shape[2] == 1 else pixels)
