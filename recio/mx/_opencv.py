"""OpenCV's resampling, as MXNet chooses and calls it. Images are height x width x channels."""

from collections.abc import Callable
from typing import Any

import numpy as np
from numpy.typing import NDArray

from recio._codecs.decoding import Decoded
from recio._transforms import core
from recio._transforms.output import Output
from recio._transforms.pipeline import Pipeline

Image = NDArray[Any]

_LEVELS = np.arange(256).reshape(256, 1, 1)
NEAREST, BILINEAR, BICUBIC, AREA, LANCZOS = range(5)
AUTOMATIC, AT_RANDOM = 9, 10
METHODS = (NEAREST, BILINEAR, BICUBIC, AREA, LANCZOS, AUTOMATIC, AT_RANDOM)


def choose_method(method: int, image: Image, width: int, height: int, up_to: Callable[[int], int]) -> int:
    if method not in METHODS:
        raise ValueError(f"the interpolation method must be one of {METHODS}, not {method!r}")
    if method != AUTOMATIC:
        return up_to(LANCZOS) if method == AT_RANDOM else method
    growth = np.sign([height - image.shape[0], width - image.shape[1]]).tolist()
    return BICUBIC if growth == [1, 1] else AREA if growth == [-1, -1] else BILINEAR


def resize(image: Image, width: int, height: int, method: int) -> Image:
    import cv2

    # Per thread. Intel's library, which some builds prefer, rounds differently.
    cv2.ipp.setUseIPP(False)
    return cv2.resize(np.asarray(image), (width, height), interpolation=method).reshape(height, width, -1)


def shorter_side_to(image: Image, side: int) -> tuple[int, int]:
    height, width = image.shape[:2]
    return (side, side * height // width) if height > width else (side * width // height, side)


class Warp:
    """A bilinear warp's result, of which only the part that is cut out is made.

    OpenCV 5 changed that warp. The core has the earlier one, which works in 32nds of a pixel.
    """

    def __init__(self, image: Image, inverse: NDArray[np.float64], width: int, height: int, fill: int) -> None:
        self._image, self._inverse, self._fill = image, inverse, fill
        self.shape = height, width, image.shape[2]

    def __array__(self, dtype: object = None, copy: object = None) -> Image:
        return self[:, :]

    def __getitem__(self, part: tuple[slice, slice]) -> Image:
        rows, columns = range(self.shape[0])[part[0]], range(self.shape[1])[part[1]]
        matrix = tuple((a, b, c + a * columns.start + b * rows.start) for a, b, c in self._inverse.tolist())
        border: dict[str, Any] = {"fraction_bits": 5, "mode": "constant", "fill": (self._fill,) * 3}
        step = core.OpencvWarp(len(columns), len(rows), matrix, columns.start, **border)

        def warped(planes: Image) -> Image:
            output = Output((step,), "gray" if planes.shape[2] == 1 else "rgb")
            return Pipeline((output,)).render(Decoded(planes))[0]

        image = self._image
        return np.dstack([warped(image[..., :3]), warped(image[..., 3:])]) if image.shape[2] == 4 else warped(image)


def warp(image: Image, matrix: NDArray[np.float32], width: int, height: int, method: int, fill: int) -> Any:
    """An Image, or a Warp that stands for one."""
    import cv2

    if method in (BILINEAR, AREA):
        return Warp(image, np.asarray(cv2.invertAffineTransform(matrix.astype(np.float64)), float), width, height, fill)
    warped = cv2.warpAffine(image, matrix, (width, height), flags=method, borderValue=(fill,) * 4)
    return warped.reshape(height, width, -1)


def mirrored(image: Image) -> Image:
    import cv2

    return cv2.flip(image, 1).reshape(image.shape)


def shift_hls(image: Image, hue: int, lightness: int, saturation: int) -> Image:
    """Hue is in half degrees, and wraps."""
    import cv2

    if image.shape[2] == 1:
        return np.asarray(np.clip(image.astype(int) + lightness, 0, 255), np.uint8)
    shifted = _LEVELS + np.array([hue, lightness, saturation])
    shifted[..., 0] %= 180
    hls = cv2.LUT(cv2.cvtColor(np.ascontiguousarray(image), cv2.COLOR_RGB2HLS), shifted.clip(0, 255).astype(np.uint8))
    return cv2.cvtColor(hls, cv2.COLOR_HLS2RGB)


def table_of(function: Callable[[Image], Image]) -> Image:
    """What a function of each channel's level gives for all of them."""
    return function(_LEVELS.astype(np.uint8))


def by_level(image: Image, table: Image) -> Image:
    """The result has its channels first."""
    import cv2

    table = np.broadcast_to(table, (256, 1, image.shape[2]))
    planes = np.empty((image.shape[2], *image.shape[:2]), table.dtype)
    for channel, plane in enumerate(cv2.split(image)):
        cv2.LUT(plane, np.ascontiguousarray(table[..., channel]), planes[channel])
    return planes
