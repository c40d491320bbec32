"""Pillow decodes what the other codecs decline."""

from collections.abc import Callable
from typing import Any

import numpy as np
from numpy.typing import NDArray
from PIL import ExifTags, Image

from recio import _native
from recio._codecs.decoding import AS_PILLOW, Decoded, Decoding, UndecodableError, orientation_in
from recio._codecs.deep_samples import as_bytes, deep_samples, has_16_bits
from recio._codecs.jpeg_scans import outline
from recio._codecs.pillow_opening import OVER_PILLOWS_LIMIT, allocate_large_tiff, open_image, without_metadata
from recio._memory import could_allocate

# At its peak Pillow holds the image and either a progressive JPEG's coefficients or converted copies.
BYTES_PER_PIXEL = 16
CMYK_JPEG = "CMYK JPEG"
_END_MARKER = b"\xff\xd9"
_CUT_SHORT = "the JPEG is truncated: its data stops early"
_ALPHA_MODES = ("RGBA", "RGBa", "LA", "La", "PA")


def decode_with_pillow(data: bytes, decoding: Decoding, reserve: Callable[[int], None]) -> Decoded:
    """`reserve` is told how much memory is about to be used, and may wait until that is allowed."""
    needed = 0
    try:
        image = open_image(data)
        reserve(needed := BYTES_PER_PIXEL * image.width * image.height + 2 * len(data))
        if data.startswith(b"\xff\xd8"):
            return Decoded(_decode_jpeg(data, image), _orientation(image, data, decoding.convention))
        if decoded := _stored_pixels(image, data):
            return decoded
        deep_file = without_metadata(data) if has_16_bits(image) else None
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
    return Decoded(_pixels_of(image, decoding, deep_file), _orientation(image, data, decoding.convention))


def describe_image(data: bytes) -> tuple[int, int, int, str]:
    """Width, height, orientation and kind, from the header alone. The kind is empty if that is unreadable."""
    try:
        with open_image(data) as image:
            kind = str(image.format)
            if data.startswith(b"\xff\xd8"):
                kind = (
                    CMYK_JPEG if image.mode == "CMYK" else "progressive JPEG" if "progressive" in image.info else "JPEG"
                )
            return image.width, image.height, _orientation(image, data), kind
    except Exception:
        return 0, 0, 1, ""


def is_deep(data: bytes) -> bool:
    """Whether its header says that it has samples of more than 8 bits."""
    try:
        with open_image(data) as image:
            return image.mode.startswith(("I", "F")) or has_16_bits(image)
    except Exception:  # reported when it is decoded
        return False


def decoded_from(image: Image.Image, decoding: Decoding) -> Decoded:
    """A user's Pillow image of any mode."""
    pixels = _pixels_of(image, decoding)
    has_metadata = decoding.exif and any("exif" in key or "xmp" in key for key in map(str, image.info))
    orientation = image.getexif().get(ExifTags.Base.Orientation, 1) if has_metadata else 1
    return Decoded(pixels, orientation if orientation in range(1, 9) else 1)


def _orientation(image: Image.Image, data: bytes, convention: int = AS_PILLOW) -> int:
    if image.format == "PNG":
        return _native.png_orientation(data, convention == AS_PILLOW)
    if image.format == "TIFF":  # Pillow has turned it
        return 1
    return orientation_in(image.info.get("exif"), convention == AS_PILLOW and image.info.get("xmp"))


def _pixels_of(image: Image.Image, decoding: Decoding, deep_file: bytes | None = None) -> NDArray[np.uint8]:
    """Gray or RGB bytes."""
    samples = deep_samples(image, deep_file, decoding)
    pixels = _dropping_alpha(image) if samples is None else as_bytes(samples, decoding)
    if decoding.background is None or not (image.mode in _ALPHA_MODES or _is_keyed(image)):
        return pixels
    if samples is not None and image.mode not in _ALPHA_MODES:
        alpha = Image.fromarray((samples != image.info["transparency"]).any(axis=2))
    else:
        alpha = image.convert("LA" if image.mode == "La" else "RGBA").split()[-1]
    canvas = Image.new("RGB", image.size, decoding.background)
    canvas.paste(Image.fromarray(pixels[..., 0] if pixels.shape[2] == 1 else pixels), mask=alpha)
    return np.asarray(canvas)


def _is_keyed(image: Image.Image) -> bool:
    return "transparency" in image.info or (image.palette is not None and image.palette.mode == "RGBA")


def _dropping_alpha(image: Image.Image) -> NDArray[np.uint8]:
    if image.mode == "P" and _is_keyed(image):  # Pillow warns of the direct way
        image = image.convert("RGBA")
    return np.atleast_3d(np.asarray(image if image.mode in ("L", "RGB") else image.convert("RGB")))


def _decode_jpeg(data: bytes, image: Image.Image) -> NDArray[np.uint8]:
    markers = outline(data)
    if markers.scans > _native.MAX_SCANS:
        raise UndecodableError(f"the JPEG has more than the limit of {_native.MAX_SCANS} scans")
    if markers.has_end_marker:
        return _dropping_alpha(_load(image))
    if not markers.has_all_scans:
        raise UndecodableError(_CUT_SHORT)
    # libjpeg does not say whether the last scan ran dry. If it is complete, what follows it cannot matter.
    endings = (data.removesuffix(b"\xff") + filler * 256 + _END_MARKER for filler in (b"", b"\xaa", b"\x5e"))
    first, *others = (_dropping_alpha(_load(open_image(each))) for each in endings)
    if not all(np.array_equal(other, first) for other in others):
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
