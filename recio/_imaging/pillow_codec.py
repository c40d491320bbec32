"""Pillow decodes what the other codecs decline."""

import re
import warnings
from collections.abc import Callable
from typing import Any

import numpy as np
from PIL import Image

from recio import _native
from recio._imaging.decoded import Decoded, UndecodableError, orientation_in
from recio._imaging.jpeg_scans import outline
from recio._imaging.pillow_opening import OVER_PILLOWS_LIMIT, allocate_large_tiff, open_image
from recio._memory import could_allocate

# At its peak Pillow holds the image and either a progressive JPEG's coefficients or converted copies.
BYTES_PER_PIXEL = 16
CMYK_JPEG = "CMYK JPEG"
_END_MARKER = b"\xff\xd9"
_CUT_SHORT = "the JPEG is truncated: its data stops early"
_CONVERT = "Scale such images to 8 bits before you pack them."


def decode_with_pillow(data: bytes, reserve: Callable[[int], None] = lambda size: None) -> Decoded:
    """`reserve` is told how much memory is about to be used, and may wait until that is allowed."""
    needed = 0
    try:
        image = open_image(data)
        reserve(needed := BYTES_PER_PIXEL * image.width * image.height + 2 * len(data))
        if data.startswith(b"\xff\xd8"):
            return _decode_jpeg(data, image)
        if decoded := _stored_pixels(image, data):
            return decoded
        has_16_bits = bool(re.search(";16[BLN]", str(getattr(image, "tile", "")[:1])))
        allocate_large_tiff(image)
        _load(image)
    except (UndecodableError, MemoryError):
        raise
    except OVER_PILLOWS_LIMIT:
        raise UndecodableError("the image is over Pillow's limit. Raise PIL.Image.MAX_IMAGE_PIXELS") from None
    except Exception as error:  # Pillow's parsers raise many kinds on damaged files
        if needed and not could_allocate(needed):  # libjpeg's lack of memory arrives as a "broken data stream"
            raise MemoryError from None
        raise UndecodableError(f"the image is damaged ({ascii(str(error))[1:-1][:200]})") from None
    return decoded_from(image, has_16_bits)


def describe_image(data: bytes) -> tuple[int, int, int, str]:
    """Width, height, orientation and kind, from the header alone. The kind is empty if that is unreadable."""
    try:
        with open_image(data) as image:
            kind = str(image.format)
            if data.startswith(b"\xff\xd8"):
                kind = (
                    CMYK_JPEG if image.mode == "CMYK" else "progressive JPEG" if "progressive" in image.info else "JPEG"
                )
            return image.width, image.height, orientation_in(image.info.get("exif")), kind
    except Exception:
        return 0, 0, 1, ""


def decoded_from(image: Image.Image, has_16_bits: bool = False) -> Decoded:
    """The pixels of a Pillow image of any mode, as gray or RGB bytes."""
    if image.mode.startswith("I;16") or (image.mode == "I" and image.format in ("PNG", "PPM")):
        pixels, has_16_bits = (np.asarray(image) >> 8).astype(np.uint8)[..., None], True
    else:
        if image.mode in ("I", "F"):
            _warn_if_lost(image)
        pixels = np.atleast_3d(np.asarray(image if image.mode in ("L", "RGB") else image.convert("RGB")))
    if has_16_bits and pixels.max() < _native.NEARLY_BLACK:
        warnings.warn(
            f"a 16-bit image comes out nearly black, as only its high bytes are kept. {_CONVERT}", stacklevel=1
        )
    return Decoded(pixels, orientation_in(image.info.get("exif")))


def _decode_jpeg(data: bytes, image: Image.Image) -> Decoded:
    markers = outline(data)
    if markers.scans > _native.MAX_SCANS:
        raise UndecodableError(f"the JPEG has more than the limit of {_native.MAX_SCANS} scans")
    if markers.has_end_marker:
        return decoded_from(_load(image))
    if not markers.has_all_scans:
        raise UndecodableError(_CUT_SHORT)
    # libjpeg does not say whether the last scan ran dry. If it is complete, what follows it cannot matter.
    endings = (data.removesuffix(b"\xff") + filler * 256 + _END_MARKER for filler in (b"", b"\xaa", b"\x5e"))
    first, *others = (decoded_from(_load(open_image(each))) for each in endings)
    if not all(np.array_equal(other.pixels, first.pixels) for other in others):
        raise UndecodableError(_CUT_SHORT)
    return first


def _load(image: Image.Image) -> Image.Image:
    image.load()
    return image


def _stored_pixels(image: Any, data: bytes) -> Decoded | None:
    """A view of an uncompressed BMP or PPM, which needs no decoding."""
    if image.format not in ("BMP", "PPM") or len(image.tile) != 1:
        return None
    decoder, _, offset, arguments = image.tile[0]
    stored_mode, stride, direction = (arguments, 0, 1) if isinstance(arguments, str) else (*arguments, 0, 1)[:3]
    if decoder != "raw" or stored_mode not in ("L", "RGB", "BGR") or image.mode not in ("L", "RGB"):
        return None
    channels = len(stored_mode)
    stride = stride or image.width * channels
    if offset + stride * image.height > len(data):
        return None
    pixels = np.ndarray((image.height, image.width, channels), np.uint8, data, offset, (stride, channels, 1))
    return Decoded(pixels[::direction, :, :: -1 if stored_mode == "BGR" else 1])


def _warn_if_lost(image: Image.Image) -> None:
    samples = np.asarray(image)
    is_faint = image.mode == "F" and 0 < np.abs(samples).max() < _native.NEARLY_BLACK
    if is_faint or not ((samples >= 0) & (samples <= 255)).all():
        kind = "float" if image.mode == "F" else "32-bit or signed"
        warnings.warn(f"an image's {kind} samples are cut to whole levels from 0 to 255. {_CONVERT}", stacklevel=1)
