"""Packing and unpacking image records."""

import numbers
from collections.abc import Sequence
from typing import Any, Literal, NamedTuple

import numpy as np
from numpy.typing import NDArray

from recio._recordio.frames import pack_image, unpack_image
from recio.mx._errors import MXNetError


class HEADER(NamedTuple):
    flag: int
    label: Any
    id: int
    id2: int


def pack(header: Sequence[Any], s: bytes | Literal[""]) -> bytes:
    """An image record's payload. Scripts from Python 2 pass "" for a record without a body."""
    if isinstance(s, str) and s:
        raise TypeError("the body must be bytes, not text. Open the image with mode 'rb', or encode the text.")
    _, label, id, id2 = header
    stored = float(label) if isinstance(label, numbers.Real) else np.asarray(label, np.float32).ravel()
    return pack_image(stored, id, id2, b"" if isinstance(s, str) else bytes(memoryview(s)))


def unpack(s: bytes) -> tuple[HEADER, bytes]:
    if (fields := unpack_image(s)) is None:
        raise MXNetError(f"these {len(s)} bytes are not an image record. Unpack only what `pack` has made.")
    label, id, id2, body = fields
    return HEADER(label.size if isinstance(label, np.ndarray) else 0, label, id, id2), body


def pack_img(header: Sequence[Any], img: NDArray[Any], quality: int = 95, img_fmt: str = ".jpg") -> bytes:
    """`img` is BGR. For a PNG, `quality` is the compression level."""
    import cv2

    settings = {
        ".jpg": [cv2.IMWRITE_JPEG_QUALITY, quality],
        ".jpeg": [cv2.IMWRITE_JPEG_QUALITY, quality],
        ".png": [cv2.IMWRITE_PNG_COMPRESSION, min(quality, 9)],
    }
    encoded, data = cv2.imencode(img_fmt, np.asarray(img), settings.get(img_fmt.lower(), []))
    if not encoded:
        raise MXNetError(f"an image of shape {img.shape} cannot be stored as {img_fmt}. Shrink it, or use .png.")
    return pack(header, data.tobytes())


def unpack_img(s: bytes, iscolor: int = -1) -> tuple[HEADER, NDArray[Any] | None]:
    """OpenCV's result, so BGR, and None for an image that does not decode."""
    import cv2

    header, body = unpack(s)
    return header, cv2.imdecode(np.frombuffer(body, np.uint8), iscolor) if body else None
