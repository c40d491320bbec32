"""Samples of more than 8 bits as bytes: through the user's range, or else only where that keeps the picture."""

import re
from typing import Any

import numpy as np
from numpy.typing import NDArray
from PIL import Image

from recio import _native
from recio._codecs.decoding import AS_PILLOW, Decoding, UndecodableError
from recio._errors import FlattenedError

_NEARLY_BLACK = 16  # the high bytes of 12-bit samples stay below this


def has_16_bits(image: Any) -> bool:
    """Whether a file that Pillow has opened, and not yet loaded, holds such samples."""
    arguments = image.tile[0][3] if image.tile else None
    if image.format == "PPM" and isinstance(arguments, tuple) and isinstance(arguments[-1], int):
        return arguments[-1] > 255
    return bool(re.search(";16[BLN]?'", repr(arguments))) and image.format != "BMP"


def deep_samples(image: Image.Image, file: bytes | None, decoding: Decoding) -> NDArray[Any] | None:
    """Height x width x 1 or 3, or None if Pillow's bytes will do. `file` is given if that has 16 bits."""
    is_gray = image.mode.startswith(("I", "F"))
    if is_gray and not (file and image.format == "PPM" and decoding.value_range):  # which Pillow has stretched
        samples = np.asarray(image)[..., None]
        return samples.astype(np.uint16) if image.mode == "I" and image.format in ("PNG", "PPM") else samples
    if not file or decoding.convention != AS_PILLOW:
        return None
    if not decoding.value_range and _level_count(np.asarray(image.convert("RGB"))) > _native.FLAT_LEVELS:
        return None
    import cv2  # Pillow has kept only the high bytes

    stored = cv2.imdecode(np.frombuffer(file, np.uint8), cv2.IMREAD_UNCHANGED)
    if stored is None or stored.dtype != np.uint16 or stored.shape[:2] != (image.height, image.width):
        raise UndecodableError("the image's 16-bit samples cannot be read. Save it again as a PNG")
    return np.atleast_3d(stored)[..., 2::-1]


def as_bytes(samples: NDArray[Any], decoding: Decoding) -> NDArray[np.uint8]:
    """Without a range, 16 bits keep their high byte, and other samples are taken for levels from 0 to 255."""
    if decoding.value_range:
        low, high = decoding.value_range
        levels: NDArray[np.uint8] = np.empty(samples.shape, np.uint8)
        with np.errstate(all="ignore"):
            for row, values in zip(levels, samples, strict=True):  # as doubles, the whole would be too large
                row[:] = np.fmin(np.fmax((values.astype(np.float64) - low) * (255 / (high - low)) + 0.5, 0), 255)
        return levels
    is_16_bits = samples.dtype.kind == "u"
    levels = np.asarray(samples >> 8 if is_16_bits else np.fmin(np.fmax(samples, 0), 255), np.uint8)
    if decoding.convention == AS_PILLOW:
        if not is_16_bits and not (samples.min() >= 0 and samples.max() < 256):
            raise _flattened(samples, "which are no levels from 0 to 255")
        count = _level_count(levels)
        is_dark = levels.max() < _NEARLY_BLACK and samples.any() and samples.dtype.kind != "i"
        if is_dark or (count <= _native.FLAT_LEVELS and len(np.unique(samples)) >= 2 * count):
            raise _flattened(samples, f"which would leave {count} of 256 levels")
    return levels


def _level_count(levels: NDArray[np.uint8]) -> int:
    seen = np.zeros(256, bool)
    for row in levels:
        seen[row] = True
    return int(seen.sum())


def _flattened(samples: NDArray[Any], problem: str) -> FlattenedError:
    low, high = np.fmin.reduce(samples, axis=None), np.fmax.reduce(samples, axis=None)
    return FlattenedError(f"the image's {samples.dtype.name} samples run from {low:g} to {high:g}, {problem}")
