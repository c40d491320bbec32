"""Refusing an image that has too many pixels, or too few bytes for them, which could otherwise claim gigabytes."""

import struct

from recio import _native
from recio._codecs.decoding import UndecodableError
from recio._codecs.jpeg_scans import outline
from recio._errors import TOO_MANY_PIXELS

_HUFFMAN_PIXELS_PER_BYTE = 8 * 64  # a bit for each block
_PIXELS_PER_BYTE = {"PPM": 8, "PNG": 8 * 1032}  # a bit for each pixel, and deflate's best ratio
# Other formats have no such bound. Only a blank picture comes near this ratio, and a blank scan is below this size.
_LIKELY_PIXELS_PER_BYTE, _PIXELS_ON_TRUST = 16384, 100_000_000


def check_claim(data: bytes, width: int, height: int, format: str | None = None) -> None:
    pixels = width * height
    if pixels > _native.MAX_PIXELS:
        raise UndecodableError(f"the image has {TOO_MANY_PIXELS}")
    if data.startswith(b"\xff\xd8"):
        is_possible = pixels <= _HUFFMAN_PIXELS_PER_BYTE * len(data) or not outline(data).is_huffman
    else:
        is_possible = pixels <= _PIXELS_PER_BYTE.get(str(format), pixels) * len(data)
    if not is_possible or pixels > max(_PIXELS_ON_TRUST, _LIKELY_PIXELS_PER_BYTE * len(data)):
        raise UndecodableError(
            f"the image is truncated or its header is wrong: {len(data):,} bytes claim {width}x{height} pixels"
        )


def check_gif(data: bytes) -> None:
    """Pillow allocates for a GIF's first frame while it opens the file, so that is looked at before."""
    if not data.startswith(b"GIF8") or len(data) < 13:
        return
    width, height, flags = struct.unpack_from("<HHB", data, 6)
    at = 13 + (3 << (flags & 7) + 1 if flags & 0x80 else 0)  # behind the palette
    while at + 9 <= len(data) and data[at] not in b",;":
        if data[at] == ord("!"):  # an extension: its label, then blocks up to an empty one
            at += 2
            while at < len(data) and data[at]:
                at += data[at] + 1
        at += 1
    if at + 9 <= len(data) and data[at] == ord(","):
        left, top, across, down = struct.unpack_from("<4H", data, at + 1)
        check_claim(data, max(width, left + across), max(height, top + down))
