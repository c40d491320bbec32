"""Segmentation maps: a class id for each pixel, stored as a PNG. The errors here name no file."""

import io
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray
from PIL import Image

from recio._codecs.pillow_opening import open_image
from recio._data.headers import Header, upright_map
from recio._errors import DecodeError, UnsuitableError

Ids = NDArray[Any]  # height x width, uint8 or uint16

_HIGHEST_ID = 2**16 - 1
_ID_MODES = ("1", "L", "P", "I", "I;16", "I;16B", "RGB", "RGBA", "LA")
# A PNG's bit depth, colour type, compression, filter and interlacing, for those that are stored as they come.
_PNG_KIND = slice(24, 29)
_STORED_KINDS = [bytes([depth, color, 0, 0, 0]) for depth, color in [(8, 0), (16, 0), (1, 3), (2, 3), (4, 3), (8, 3)]]


def stored_map(
    segmentation: bytes | bytearray | memoryview | ArrayLike, header: Header, is_upright: bool = False
) -> bytes:
    """The PNG to store with an image, for an encoded map or an array."""
    if not isinstance(segmentation, bytes | bytearray | memoryview):
        ids, data = _as_ids(segmentation), b""
    else:
        ids = decode_map(data := bytes(segmentation))
    if is_upright and header.orientation != 1:
        ids, data = np.ascontiguousarray(upright_map(ids, header.way_back)), b""
    check_map_size(ids, header)
    return data if data.startswith(b"\x89PNG") and data[_PNG_KIND] in _STORED_KINDS else encode_map(ids)


def encode_map(ids: Ids) -> bytes:
    Image.fromarray(ids).save(buffer := io.BytesIO(), "PNG")
    return buffer.getvalue()


def refuse_soft_edges(data: bytes) -> None:
    """A two-level mask that was resized or drawn smoothly has a rim of levels, each of which would be a class."""
    ids = np.zeros((1, 1)) if not data else decode_map(data)
    is_between = (ids > 0) & (ids < 255)
    if (
        data[_PNG_KIND][1:2] == b"\3"
        or ids.max() != 255
        or is_between.mean() > 0.5
        or len(np.unique(ids[is_between])) < 8
    ):
        return
    is_inner = is_between[1:, 1:] & (ids[1:, 1:] == ids[:-1, 1:]) & (ids[1:, 1:] == ids[1:, :-1])
    if 4 * is_inner.sum() < is_between.sum():
        raise UnsuitableError(
            f"the segmentation map has soft edges, whose {len(np.unique(ids))} levels would each be a class. Threshold "
            "it to two levels, or if they are class ids, save it with a palette."
        )


def decode_map(data: bytes) -> Ids:
    """Palette indices and gray values are the ids, also where gray was saved as RGB."""
    try:
        with open_image(data) as image:
            kind = "a JPEG, which blurs them" if data.startswith(b"\xff\xd8") else f"in the colour mode {image.mode}"
            pixels = np.asarray(image) if image.mode in _ID_MODES and not data.startswith(b"\xff\xd8") else None
    except MemoryError:
        raise
    except Exception as error:  # Pillow's parsers raise many kinds on damaged files
        cause = f"{str(error)!a:.200}"
        raise DecodeError(f"the segmentation map cannot be decoded ({cause}). Save it again as a PNG.") from None
    if pixels is not None and pixels.ndim == 3:
        colors, alpha = (pixels, 255) if pixels.shape[2] == 3 else (pixels[..., :-1], pixels[..., -1])
        pixels = colors[..., 0] if (colors == colors[..., :1]).all() and np.all(alpha == 255) else None
    if pixels is None:
        raise UnsuitableError(
            f"the segmentation map must hold class ids, but is {kind}. Save the ids as a PNG with a palette, or in "
            "8- or 16-bit gray."
        )
    return _as_ids(pixels)


def check_map_size(ids: Ids, header: Header) -> None:
    """An image without a readable header passes, as it is reported when it is decoded."""
    if header.width and ids.shape != (header.height, header.width):
        remedy = "Give both one size."
        if ids.shape[::-1] == header.upright_size:
            remedy = "The image has an EXIF orientation, and a record's map is that of the image as it is stored."
        sizes = f"{ids.shape[1]}x{ids.shape[0]}, and the image {header.width}x{header.height}"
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
