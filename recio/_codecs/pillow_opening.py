"""Opening an image with Pillow, whose settings are the user's and are never changed."""

import contextlib
import io
import os
import struct
import zlib
from collections.abc import Iterator

from PIL import Image

from recio import _native
from recio._codecs.decoding import UndecodableError
from recio._codecs.size_guard import check_claim, check_gif

FORMATS = ("JPEG", "PNG", "WEBP", "BMP", "GIF", "PPM", "TIFF", "AVIF")
_DEFAULT_PIXEL_LIMIT = 89_478_485  # Pillow's, at which it warns. It refuses twice as many
_PNG_SIGNATURE = b"\x89PNG\r\n\x1a\n"
_PNG_CHUNKS_IN_USE = (b"IHDR", b"PLTE", b"IDAT", b"IEND")
_PNG_COLOR_TYPE = slice(25, 26)
_TRANSPARENCY_SIZES = {b"\0": (2,), b"\2": (6,), b"\3": range(1, 257)}  # gray, RGB, a palette
_TIFF_SIZE_TAGS = 256, 257

OVER_PILLOWS_LIMIT = (Image.DecompressionBombError, Image.DecompressionBombWarning)


def open_image(data: bytes) -> Image.Image:
    """Reads the header, and checks the size that it claims."""
    Image.init()
    formats = [name for name in FORMATS if name in Image.OPEN]
    check_gif(data)
    file = io.BytesIO(without_metadata(data))
    try:
        with _on_one_cpu() if data[4:8] == b"ftyp" else contextlib.nullcontext():
            image = _open(file, formats)
    except Image.UnidentifiedImageError:  # type: ignore[attr-defined]
        raise UndecodableError(
            f"the data, which starts with {data[:8]!r}, is not a supported image: it has a damaged header, is a "
            f"12-bit or DNL JPEG, or is none of {', '.join(formats)}"
        ) from None
    check_claim(data, *image.size, image.format)
    return image


def allocate_large_tiff(image: Image.Image) -> None:
    """Pillow would apply its limit again when it allocates for a TIFF."""
    if image.format == "TIFF" and image.width * image.height > _DEFAULT_PIXEL_LIMIT == Image.MAX_IMAGE_PIXELS:
        width, height = (image.tag_v2[tag] for tag in _TIFF_SIZE_TAGS)  # type: ignore[attr-defined]
        image.im = Image.new(image.mode, (width, height)).im


def _open(file: io.BytesIO, formats: list[str]) -> Image.Image:
    """A limit that the user has set applies. Pillow's default is below recio's, and is no choice of theirs."""
    if Image.MAX_IMAGE_PIXELS == _DEFAULT_PIXEL_LIMIT:
        for make, accepts in map(Image.OPEN.__getitem__, formats):
            if accepts and accepts(file.getvalue()[:16]) is True:
                with contextlib.suppress(SyntaxError):
                    return make(file, "")
    return Image.open(file, formats=formats)


@contextlib.contextmanager
def _on_one_cpu() -> Iterator[None]:
    """Pillow gives an AVIF a thread for each CPU that the opening thread may use, and has no argument for it."""
    if not hasattr(os, "sched_setaffinity"):
        yield
        return
    allowed = os.sched_getaffinity(0)
    try:
        with contextlib.suppress(OSError):  # a sandbox may forbid it
            os.sched_setaffinity(0, {_native.current_cpu()})
        yield
    finally:
        with contextlib.suppress(OSError):
            os.sched_setaffinity(0, allowed)


def without_metadata(data: bytes) -> bytes:
    """A PNG with only the chunks that decide its pixels. Pillow refuses one for a long comment or a damaged profile."""
    if not data.startswith(_PNG_SIGNATURE):
        return data
    kept, at = [_PNG_SIGNATURE], len(_PNG_SIGNATURE)
    while at + 8 <= len(data):
        size, name = struct.unpack_from(">I4s", data, at)
        end = at + size + 12
        if name in _PNG_CHUNKS_IN_USE or (name == b"tRNS" and _is_sound_transparency(data, data[at:end])):
            kept.append(data[at:end])
        at = end
    return b"".join(kept)


def _is_sound_transparency(png: bytes, chunk: bytes) -> bool:
    fits = len(chunk) - 12 in _TRANSPARENCY_SIZES.get(png[_PNG_COLOR_TYPE], ())
    return fits and zlib.crc32(chunk[4:-4]) == int.from_bytes(chunk[-4:], "big")
