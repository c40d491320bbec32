"""recio.decode: one encoded image to its pixels."""

import functools
from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray

from recio import _native
from recio._arguments import one_of, whole_number
from recio._codecs.decoding import Background, Decoding, ValueRange
from recio._transforms.core import Crop
from recio._transforms.output import COLORS, Output
from recio._transforms.pipeline import Pipeline, RenderError


def decode(
    data: bytes | bytearray | memoryview,
    color: str = "rgb",
    crop: Sequence[int] | None = None,
    exif: bool = False,
    *,
    background: Background = None,
    value_range: ValueRange = None,
) -> NDArray[np.uint8]:
    """Encoded bytes to a (height, width, channels) array with Pillow's pixels.

    `crop` is (x, y, width, height), counted after `exif` has turned the image upright. `background` is the level or
    colour under transparent pixels; without it, alpha is dropped. `value_range` is the (low, high) of deep samples that
    become 0 and 255.
    """
    decoding = Decoding.checked(exif, background, value_range, one_of("color", color, COLORS))
    pipeline = _pipeline(color, None if crop is None else _crop_step(crop), decoding)
    try:
        return pipeline.render(data if isinstance(data, bytes) else memoryview(data).tobytes())[0]
    except RenderError as error:
        raise error.failure.error() from None


@functools.lru_cache(maxsize=16)
def _pipeline(color: str, crop: Crop | None, decoding: Decoding) -> Pipeline:
    return Pipeline((Output((crop,) if crop else (), color),), decoding)


def _crop_step(crop: Sequence[int]) -> Crop:
    if len(crop) != 4:
        raise ValueError(f"crop must be (x, y, width, height), not {crop!r}")
    x, y = (whole_number("crop's corner", value, 0, _native.MAX_PIXELS) for value in crop[:2])
    width, height = (whole_number("crop's size", value, 1, _native.MAX_PIXELS) for value in crop[2:])
    return Crop(width, height, x, y)
