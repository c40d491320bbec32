"""Steps that hold other steps."""

from collections.abc import Callable, Iterable

import numpy as np
from numpy.typing import NDArray
from PIL import Image

from recio._steps.base import Transform
from recio._steps.checks import probability


class RandomApply(Transform):
    """Applies all of `transforms` with probability `p`, and otherwise none."""

    def __init__(self, transforms: Iterable[object], p: float = 0.5) -> None:
        self.transforms = list(transforms)
        self.p = probability(p)


class PIL(Transform):
    """Makes a step of a function from a Pillow image to another, such as torchvision's RandAugment()."""

    def __init__(self, fn: Callable[[Image.Image], Image.Image]) -> None:
        if not callable(fn):
            raise TypeError(f"T.PIL needs a function on Pillow images, not {fn!r}")
        self.fn = fn

    def __call__(self, image: NDArray[np.uint8]) -> NDArray[np.uint8]:
        given = Image.fromarray(image[..., 0] if image.shape[2] == 1 else image)
        result = self.fn(given)
        if not isinstance(result, Image.Image):
            raise TypeError(
                f"the function in T.PIL must return a Pillow image, not a {type(result).__name__}. Leave out "
                "ToTensor, and use recio's Normalize"
            )
        return np.asarray(result if result.mode in ("L", "RGB") else result.convert("RGB"))
