"""Pillow decodes what the C decoder declines."""

from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from recio import _native
from recio._errors import TOO_MANY_PIXELS
from recio._imaging.jpeg_scans import outline
from recio._imaging.private_pillow import FORMATS, Image, silence_libtiff
from recio._imaging.size_guard import EmptyClaimError, open_if_plausible
from recio._memory import could_allocate

# At its peak Pillow holds the image and either a progressive JPEG's coefficients or converted copies.
BYTES_PER_PIXEL = 16
CMYK_JPEG = "CMYK JPEG"
_END_MARKER = b"\xff\xd9"
_CUT_SHORT = "the JPEG is truncated: its data stops early"


class Decoded(NamedTuple):
    pixels: bytes | NDArray[np.uint8]  # height x width x channels
    width: int
    height: int
    channels: int
    orientation: int


class UndecodableError(Exception):
    """Its text says what is wrong with the image."""


def decode_with_pillow(data: bytes, reserve: Callable[[int], None] = lambda size: None) -> Decoded:
    """`reserve` is told how much memory is about to be used, and may wait until that is allowed."""
    needed = 0
    try:
        with _open(data) as image:
            reserve(needed := BYTES_PER_PIXEL * image.width * image.height + 2 * len(data))
            if data.startswith(b"\xff\xd8"):
                return _decode_jpeg(data, image)
            return _pixels(image)
    except (UndecodableError, MemoryError):
        raise
    except EmptyClaimError as claim:
        raise UndecodableError(f"the image is truncated or its header is wrong: {claim}") from None
    except Image.DecompressionBombError:
        raise UndecodableError(f"the image has {TOO_MANY_PIXELS}") from None
    except Exception as error:  # Pillow's parsers raise many kinds on damaged files
        if needed and not could_allocate(needed):  # libjpeg's lack of memory arrives as a "broken data stream"
            raise MemoryError from None
        raise UndecodableError(f"the image is damaged ({ascii(str(error))[1:-1][:200]})") from None


def describe_image(data: bytes) -> tuple[int, int, int, str]:
    """Width, height, orientation and kind, from the header alone. The kind is empty if that is unreadable."""
    try:
        with _open(data) as image:
            kind = str(image.format)
            if data.startswith(b"\xff\xd8"):
                kind = (
                    CMYK_JPEG if image.mode == "CMYK" else "progressive JPEG" if "progressive" in image.info else "JPEG"
                )
            return image.width, image.height, _orientation(image), kind
    except Exception:
        return 0, 0, 1, ""


def _open(data: bytes) -> Image.Image:
    try:
        return open_if_plausible(data)
    except Image.UnidentifiedImageError:  # type: ignore[attr-defined]
        raise UndecodableError(
            f"the data, which starts with {data[:8]!r}, is not a supported image: it has a damaged header, is a "
            f"12-bit or DNL JPEG, or is none of {', '.join(FORMATS)}"
        ) from None


def _decode_jpeg(data: bytes, image: Image.Image) -> Decoded:
    markers = outline(data)
    if markers.has_end_marker:
        return _pixels(image)
    if not markers.has_all_scans:
        raise UndecodableError(_CUT_SHORT)
    # libjpeg does not say whether the last scan ran dry. If it is complete, what follows it cannot matter.
    data = data.removesuffix(b"\xff")
    first, *others = (_pixels(_open(data + filler * 256 + _END_MARKER)) for filler in (b"", b"\xaa", b"\x5e"))
    if any(other != first for other in others):
        raise UndecodableError(_CUT_SHORT)
    return first


def _pixels(image: Image.Image) -> Decoded:
    if image.format == "TIFF":
        silence_libtiff()
    image.load()
    return decoded_from(image)


def decoded_from(image: Any) -> Decoded:
    """The pixels of a Pillow image of any mode, as gray or RGB bytes."""
    orientation = _orientation(image)
    if image.mode.startswith("I;16") or (image.mode == "I" and image.format in ("PNG", "PPM")):
        pixels = (np.asarray(image) >> 8).astype(np.uint8).tobytes()
        return Decoded(pixels, image.width, image.height, 1, orientation)
    if image.mode not in ("L", "RGB"):
        image = image.convert("RGB")
    return Decoded(image.tobytes(), image.width, image.height, len(image.mode), orientation)


def _orientation(image: Image.Image) -> int:
    exif = image.info.get("exif", b"")
    return _native.exif_orientation(exif.removeprefix(b"Exif\0\0")) if isinstance(exif, bytes) else 1
