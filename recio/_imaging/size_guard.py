"""Opening an image only if it has enough bytes for its size. Otherwise a few of them could claim gigabytes."""

import io
import threading
from typing import Any

from recio._imaging.jpeg_scans import outline
from recio._imaging.private_pillow import FORMATS, Image

_HUFFMAN_PIXELS_PER_BYTE = 8 * 64  # a bit for each block
_PIXELS_PER_BYTE = {"PPM": 8, "PNG": 8 * 1032}  # a bit for each pixel, and deflate's best ratio
# Other formats have no such bound. Only a blank picture comes near this ratio, and a blank scan is below this size.
_LIKELY_PIXELS_PER_BYTE, _PIXELS_ON_TRUST = 16384, 100_000_000

_opening = threading.local()


class EmptyClaimError(Exception):
    def __init__(self, file_bytes: int, size: tuple[int, int]) -> None:
        super().__init__(f"{file_bytes:,} bytes claim {size[0]}x{size[1]} pixels")


def open_if_plausible(data: bytes) -> Image.Image:
    _opening.file_bytes = len(data)
    image = Image.open(io.BytesIO(data), formats=FORMATS)
    pixels = image.width * image.height
    if data.startswith(b"\xff\xd8"):
        is_possible = pixels <= _HUFFMAN_PIXELS_PER_BYTE * len(data) or not outline(data).is_huffman
    else:
        is_possible = pixels <= _PIXELS_PER_BYTE.get(str(image.format), pixels) * len(data)
    if not is_possible:
        raise EmptyClaimError(len(data), image.size)
    return image


def _check_size(size: tuple[int, int], **options: Any) -> None:
    _check_pixel_limit(size, **options)
    if size[0] * size[1] > max(_PIXELS_ON_TRUST, _LIKELY_PIXELS_PER_BYTE * _opening.file_bytes):
        raise EmptyClaimError(_opening.file_bytes, size)


# Our copy of Pillow calls this before it allocates, which for a GIF is in the middle of `open`.
_check_pixel_limit = Image._decompression_bomb_check
Image._decompression_bomb_check = _check_size
