"""Segmentation maps: a class id for each pixel, stored as a PNG. The errors here name no file."""

import io
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray
from PIL import Image

from recio._errors import DecodeError, UnsuitableError
from recio._imaging.pillow_codec import describe_image
from recio._imaging.pillow_opening import open_image

Ids = NDArray[Any]  # height x width, uint8 or uint16

_HIGHEST_ID = 2**16 - 1
_ID_MODES = ("1", "L", "P", "I", "I;16", "I;16B")
# A PNG's bit depth, colour type, compression, filter and interlacing, for those that are stored as they come.
_PNG_KIND = slice(24, 29)
_STORED_KINDS = [bytes([depth, color, 0, 0, 0]) for depth, color in [(8, 0), (16, 0), (1, 3), (2, 3), (4, 3), (8, 3)]]


def stored_map(segmentation: bytes | bytearray | memoryview | ArrayLike, image: bytes) -> bytes:
    """The PNG to store with this image, for an encoded map or an array."""
    if not isinstance(segmentation, bytes | bytearray | memoryview):
        ids, data = _as_ids(segmentation), b""
    else:
        ids = decode_map(data := bytes(segmentation))
    check_map_size(ids, image)
    if data.startswith(b"\x89PNG") and data[_PNG_KIND] in _STORED_KINDS:
        return data
    Image.fromarray(ids).save(buffer := io.BytesIO(), "PNG")
    return buffer.getvalue()


def decode_map(data: bytes) -> Ids:
    """Palette indices and gray values are the ids."""
    try:
        with open_image(data) as image:
            kind = "a JPEG, which blurs them" if data.startswith(b"\xff\xd8") else f"in the colour mode {image.mode}"
            pixels = np.asarray(image) if image.mode in _ID_MODES and not data.startswith(b"\xff\xd8") else None
    except MemoryError:
        raise
    except Exception as error:  # Pillow's parsers raise many kinds on damaged files
        cause = f"{str(error)!a:.200}"
        raise DecodeError(f"the segmentation map cannot be decoded ({cause}). Save it again as a PNG.") from None
    if pixels is None:
        raise UnsuitableError(
            f"the segmentation map must hold class ids, but is {kind}. Save the ids as a PNG with a palette, or in "
            "8- or 16-bit gray."
        )
    return _as_ids(pixels)


def check_map_size(ids: Ids, image: bytes) -> None:
    """An image without a readable header passes, as it is reported when it is decoded."""
    width, height, orientation, kind = describe_image(image)
    if kind and ids.shape != (height, width):
        remedy = "Give both one size."
        if orientation != 1 and ids.shape == (width, height):
            remedy = "The image has an EXIF orientation; `recio pack --standardize` turns it upright."
        sizes = f"{ids.shape[1]}x{ids.shape[0]}, and the image {width}x{height}"
        raise UnsuitableError(f"the segmentation map is {sizes}. {remedy}")


def _as_ids(values: ArrayLike) -> Ids:
    ids = np.asarray(values)
    if ids.dtype.kind not in "biu" or ids.ndim != 2 or not ids.size:
        raise UnsuitableError(
            f"the segmentation map is {ids.dtype.name} of shape {ids.shape}. Give a PNG's bytes, or integers of shape "
            "(height, width)."
        )
    lowest, highest = int(ids.min()), int(ids.max())
    if lowest < 0 or highest > _HIGHEST_ID:
        raise UnsuitableError(
            f"the segmentation map has ids from {lowest} to {highest}. Keep them within 0 to {_HIGHEST_ID}, and use "
            "one such as 255 for pixels to ignore."
        )
    return ids.astype(np.uint8 if highest < 256 and ids.dtype != np.uint16 else np.uint16, order="C")
