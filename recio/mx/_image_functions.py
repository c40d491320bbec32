"""The functions of mx.image. Images are height x width x channels, and sizes are (width, height).

Like MXNet's, the random ones draw from Python's `random`.
"""

import math
import os
import random
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np

from recio._codecs.decoding import UndecodableError
from recio.mx import _opencv
from recio.mx._arrays import NDArray, wrap
from recio.mx._decoding import decode_rgb
from recio.mx._errors import MXNetError
from recio.mx._opencv import Image
from recio.mx._record_iter_steps import CROP_ATTEMPTS

Size = Sequence[int]
Cropped = tuple[NDArray, tuple[int, int, int, int]]  # and x, y, width, height


def imdecode(buf: Any, flag: int = 1, to_rgb: bool = True, out: Any = None) -> NDArray:
    """RGB, or with flag=0 one channel. EXIF is ignored."""
    data = buf if isinstance(buf, bytes) else memoryview(buf).tobytes()
    try:
        image = decode_rgb(data, 3 if flag else 1, exif=False)
    except UndecodableError as reason:
        raise MXNetError(f"{reason}.") from None
    image = image if to_rgb else image[..., ::-1].copy()
    if out is not None:
        out[...] = image
    return wrap(image if out is None else out)


def imread(filename: str | os.PathLike[str], flag: int = 1, to_rgb: bool = True, out: Any = None) -> NDArray:
    try:
        return imdecode(Path(filename).read_bytes(), flag, to_rgb, out)
    except (OSError, MXNetError) as error:
        raise MXNetError(str(getattr(error, "strerror", error)), Path(filename)) from None


def imresize(src: Image, w: int, h: int, interp: int = 1) -> NDArray:
    method = _opencv.choose_method(interp, src, w, h, lambda highest: random.randint(0, highest))
    return wrap(_opencv.resize(np.asarray(src), int(w), int(h), method))


def resize_short(src: Image, size: int, interp: int = 2) -> NDArray:
    return imresize(src, *_opencv.shorter_side_to(src, size), interp)


def scale_down(src_size: Size, size: Size) -> tuple[int, int]:
    """Shrinks `size` until it fits, keeping its shape."""
    width, height = map(float, size)
    if src_size[1] < height:
        width, height = width * src_size[1] / height, src_size[1]
    if src_size[0] < width:
        width, height = src_size[0], height * src_size[0] / width
    return int(width), int(height)


def fixed_crop(src: Image, x0: int, y0: int, w: int, h: int, size: Size | None = None, interp: int = 2) -> NDArray:
    if min(x0, y0) < 0 or x0 + w > src.shape[1] or y0 + h > src.shape[0]:
        raise MXNetError(f"the crop {(x0, y0, w, h)} does not fit in the {src.shape[1]}x{src.shape[0]} image.")
    window = src[y0 : y0 + h, x0 : x0 + w]
    return wrap(window.copy()) if size is None or tuple(size) == (w, h) else imresize(window, size[0], size[1], interp)


def center_crop(src: Image, size: Size, interp: int = 2) -> Cropped:
    width, height = scale_down(src.shape[1::-1], size)
    window = (src.shape[1] - width) // 2, (src.shape[0] - height) // 2, width, height
    return fixed_crop(src, *window, size, interp), window


def random_crop(src: Image, size: Size, interp: int = 2) -> Cropped:
    return _crop_somewhere(src, *scale_down(src.shape[1::-1], size), size, interp)


def random_size_crop(
    src: Image, size: Size, area: float | Sequence[float], ratio: Sequence[float], interp: int = 2
) -> Cropped:
    lowest, highest = area if isinstance(area, Sequence) else (area, 1.0)
    for _ in range(CROP_ATTEMPTS):
        pixels = random.uniform(lowest, highest) * src.shape[0] * src.shape[1]
        aspect = math.exp(random.uniform(math.log(ratio[0]), math.log(ratio[1])))
        width, height = round(math.sqrt(pixels * aspect)), round(math.sqrt(pixels / aspect))
        if 1 <= width <= src.shape[1] and 1 <= height <= src.shape[0]:
            return _crop_somewhere(src, width, height, size, interp)
    return center_crop(src, size, interp)


def color_normalize(src: Image, mean: Any, std: Any = None) -> NDArray:
    """Changes a floating-point image in place, as MXNet does."""
    result = src if src.dtype.kind == "f" else src.astype(np.float32)
    if mean is not None:
        result -= np.asarray(mean, result.dtype)
    if std is not None:
        result /= np.asarray(std, result.dtype)
    return wrap(result)


def _crop_somewhere(src: Image, width: int, height: int, size: Size, interp: int) -> Cropped:
    window = random.randint(0, src.shape[1] - width), random.randint(0, src.shape[0] - height), width, height
    return fixed_crop(src, *window, size, interp), window
