"""OpenCV's resampling, as MXNet chooses and calls it. Images are height x width x channels."""

from collections.abc import Callable
from typing import Any

import numpy as np
from numpy.typing import NDArray

Image = NDArray[Any]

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
    return cv2.resize(image, (width, height), interpolation=method).reshape(height, width, -1)


def shorter_side_to(image: Image, side: int) -> tuple[int, int]:
    height, width = image.shape[:2]
    return (side, side * height // width) if height > width else (side * width // height, side)


def warp(image: Image, matrix: NDArray[np.float32], width: int, height: int, method: int, fill: int) -> Image:
    import cv2

    if method not in (BILINEAR, AREA):
        return cv2.warpAffine(image, matrix, (width, height), flags=method, borderValue=(fill,) * 4).reshape(
            height, width, -1
        )
    # OpenCV 5 changed its bilinear warp. This is the earlier one, which works in 32nds of a pixel.
    inverse = cv2.invertAffineTransform(matrix.astype(np.float64))
    xs, ys = np.arange(width), np.arange(height)[:, None]
    x, y = ((np.rint(1024 * (a * xs)) + np.rint(1024 * (b * ys + c)) + 16).astype(np.int64) >> 5 for a, b, c in inverse)
    padded = np.pad(image, ((1, 1), (1, 1), (0, 0)), constant_values=fill).astype(np.int32)
    total = np.full((height, width, image.shape[2]), 512, np.int32)
    for down, y_weight in enumerate((32 - (y & 31), y & 31)):
        for right, x_weight in enumerate((32 - (x & 31), x & 31)):
            rows = np.clip((y >> 5) + down + 1, 0, padded.shape[0] - 1)
            columns = np.clip((x >> 5) + right + 1, 0, padded.shape[1] - 1)
            total += padded[rows, columns] * (x_weight * y_weight).astype(np.int32)[..., None]
    return (total >> 10).astype(np.uint8)


def shift_hls(image: Image, hue: int, lightness: int, saturation: int) -> Image:
    """Hue is in half degrees, and wraps."""
    import cv2

    if image.shape[2] == 1:
        return np.asarray(np.clip(image.astype(int) + lightness, 0, 255), np.uint8)
    hls = cv2.cvtColor(np.ascontiguousarray(image[..., :3]), cv2.COLOR_RGB2HLS) + np.array([hue, lightness, saturation])
    hls[..., 0] %= 180
    return np.dstack([cv2.cvtColor(hls.clip(0, 255).astype(np.uint8), cv2.COLOR_HLS2RGB), image[..., 3:]])
