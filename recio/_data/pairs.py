"""Second pictures, such as mattes. One is stored the same way up as its image. The errors here name no record."""

import io
from typing import Any

import numpy as np
from numpy.typing import NDArray
from PIL import Image

from recio._codecs.pillow_opening import open_image
from recio._data.headers import Header, header_of, upright_map
from recio._errors import Failure, UnsuitableError


def shows_upright(image: Header, pair: Header) -> bool | None:
    """Whether the pair, as a viewer shows it, goes with the upright image. None if nothing tells."""
    if pair.orientation != 1:
        return True
    fits_upright, fits_stored = (_has_ratio(pair[:2], size) for size in (image.upright_size, image[:2]))
    return None if fits_upright == fits_stored else fits_upright


def stored_pair(data: bytes, image: Header, is_upright: bool, name: str = "") -> bytes:
    """`name` is the pair's file, if it has one. An image without a readable header passes, as decoding reports it."""
    if not (pair := header_of(data)).width:
        raise Failure("BAD_PAIR").error(remedy=f"It is {name}." * bool(name))
    size, wanted = (pair.upright_size, image.upright_size) if is_upright else (pair[:2], image[:2])
    if image.width and not _has_ratio(size, wanted):
        raise UnsuitableError(
            f"the image is {wanted[0]}x{wanted[1]}, and its second picture {name}{' ' * bool(name)}is "
            f"{size[0]}x{size[1]}, which is not in one ratio with it. Crop one of them."
        )
    if not is_upright or pair.orientation == image.orientation:
        return data
    with open_image(data) as opened:
        pixels = np.asarray(opened if opened.mode in ("L", "RGB", "RGBA", "I;16") else opened.convert("RGBA"))
    return encode_png(upright_map(upright_map(pixels, pair.orientation), image.way_back))


def encode_png(pixels: NDArray[Any]) -> bytes:
    Image.fromarray(pixels).save(buffer := io.BytesIO(), "PNG", compress_level=1)
    return buffer.getvalue()


def _has_ratio(size: tuple[int, ...], other: tuple[int, ...]) -> bool:
    return size[0] * other[1] == size[1] * other[0]
