"""OpenCV decodes still WebP images. It gives Pillow's pixels, and unlike Pillow lets go of the GIL."""

import struct
from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from recio._codecs.decoding import AS_PILLOW, Decoded, Decoding, orientation_in
from recio._codecs.size_guard import check_claim

_BYTES_PER_PIXEL = 8  # the result, and libwebp's own copy of a lossless image
_FIRST_CHUNK, _SIDE_BITS = 12, 14
_EDGE_ROWS = 8  # that deblocking and chroma upsampling change from below


class LossyWebp(NamedTuple):
    """An image that can be decoded in part."""

    data: bytes
    frame: memoryview
    width: int
    height: int
    orientation: int

    def decode_top(self, rows: int, reserve: Callable[[int], None]) -> Decoded | None:
        """At least that many rows. None if it is damaged."""
        top = _with_height(self.frame, min(rows + _EDGE_ROWS, self.height))
        return _decode(top, (self.width, self.height), self.orientation, reserve)


def open_lossy_webp(data: bytes, decoding: Decoding) -> LossyWebp | None:
    chunks = _chunks(data)
    if b"VP8 " not in chunks or _needs_alpha(chunks, decoding) or not (size := _size(chunks)) or not all(size):
        return None
    check_claim(data, *size)
    return LossyWebp(data, chunks[b"VP8 "], *size, _orientation(chunks, decoding))


def decode_webp(data: bytes, decoding: Decoding, reserve: Callable[[int], None]) -> Decoded | None:
    """None for anything else, which includes animated and damaged WebP, and one that is to be put on a background."""
    chunks = _chunks(data)
    if not (size := _size(chunks)) or _needs_alpha(chunks, decoding):
        return None
    check_claim(data, *size)
    return _decode(data, size, _orientation(chunks, decoding), reserve)


def _decode(data: bytes, size: tuple[int, int], orientation: int, reserve: Callable[[int], None]) -> Decoded | None:
    import cv2

    reserve(_BYTES_PER_PIXEL * size[0] * size[1] + 2 * len(data))
    try:
        pixels = cv2.imdecode(np.frombuffer(data, np.uint8), cv2.IMREAD_COLOR | cv2.IMREAD_IGNORE_ORIENTATION)
    except cv2.error:
        return None
    return None if pixels is None else Decoded(np.asarray(pixels, np.uint8)[..., ::-1], orientation)


def _with_height(frame: memoryview, height: int) -> bytes:
    """A file of this lossy frame alone. Its rows are coded from the top, so a decoder stops at a smaller height."""
    start = struct.pack("<4sI8sI", b"RIFF", len(frame) + len(frame) % 2 + 12, b"WEBPVP8 ", len(frame))
    return b"".join([start, frame[:8], struct.pack("<H", height), frame[10:], bytes(len(frame) % 2)])


def _orientation(chunks: dict[bytes, memoryview], decoding: Decoding) -> int:
    return orientation_in(
        bytes(chunks.get(b"EXIF", b"")), decoding.convention == AS_PILLOW and bytes(chunks.get(b"XMP ", b""))
    )


def _needs_alpha(chunks: dict[bytes, memoryview], decoding: Decoding) -> bool:
    lossless_header = int.from_bytes(chunks.get(b"VP8L", b"")[1:5], "little")
    return decoding.background is not None and (b"ALPH" in chunks or bool(lossless_header >> 2 * _SIDE_BITS & 1))


def _chunks(data: bytes) -> dict[bytes, memoryview]:
    """Empty unless the file is a whole WebP."""
    end = 8 + int.from_bytes(data[4:8], "little")
    if data[:4] + data[8:12] != b"RIFFWEBP" or end > len(data):
        return {}
    chunks: dict[bytes, memoryview] = {}
    at = _FIRST_CHUNK
    while at + 8 <= end:
        name, size = struct.unpack_from("<4sI", data, at)
        chunks.setdefault(name, memoryview(data)[at + 8 : at + 8 + size])
        at += 8 + size + size % 2
    return chunks


def _size(chunks: dict[bytes, memoryview]) -> tuple[int, int] | None:
    """Of a still image (RFC 9649), whose canvas must be the same."""
    mask = (1 << _SIDE_BITS) - 1
    if (b"VP8 " in chunks) == (b"VP8L" in chunks) or b"ANIM" in chunks:
        return None
    if b"VP8L" in chunks:
        sides = int.from_bytes(chunks[b"VP8L"][1:5], "little")
        size = (sides & mask) + 1, (sides >> _SIDE_BITS & mask) + 1
    else:
        sides = int.from_bytes(chunks[b"VP8 "][6:10], "little")
        size = sides & mask, sides >> 16 & mask
    canvas = chunks.get(b"VP8X")
    return (
        size
        if not canvas or size == tuple(int.from_bytes(canvas[at : at + 3], "little") + 1 for at in (4, 7))
        else None
    )
