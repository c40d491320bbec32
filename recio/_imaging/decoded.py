"""What the codecs in Python hand to the core."""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from recio import _native


class Decoded(NamedTuple):
    pixels: NDArray[np.uint8]  # height x width x 1 or 3, with any strides
    orientation: int = 1


class UndecodableError(Exception):
    """Its text says what is wrong with the image."""


def orientation_in(exif: object) -> int:
    return _native.exif_orientation(exif.removeprefix(b"Exif\0\0")) if isinstance(exif, bytes) else 1
