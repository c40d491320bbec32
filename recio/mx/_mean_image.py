"""The `mean_img` file: one float32 array in MXNet's NDArray format."""

import struct
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from recio._storage.output_files import OutputFiles
from recio.mx._errors import MXNetError

_HEAD = struct.Struct("<3Q3I3q3i")
_LIST_MAGIC, _ARRAY_MAGIC = 0x112, 0xF993FAC9
_NAMES = struct.pack("<2Q", 1, 8) + b"mean_img"


def read_mean_image(path: Path, shape: tuple[int, ...]) -> NDArray[np.float32]:
    data, size = path.read_bytes(), int(np.prod(shape))
    head = _HEAD.unpack_from(data) if len(data) >= _HEAD.size + 4 * size else ()
    if head[:9] != (_LIST_MAGIC, 0, 1, _ARRAY_MAGIC, 0, 3, *shape) or head[11]:
        raise MXNetError(f"this is not a float32 mean image of shape {shape}. Delete it to have it computed.", path)
    return np.frombuffer(data, np.float32, size, _HEAD.size).reshape(shape)


def write_mean_image(path: Path, mean: NDArray[np.float32]) -> None:
    with OutputFiles() as outputs:
        head = _HEAD.pack(_LIST_MAGIC, 0, 1, _ARRAY_MAGIC, 0, 3, *mean.shape, 1, 0, 0)
        outputs.open(path, replace=True).write(head + mean.tobytes() + _NAMES)
        outputs.commit()
