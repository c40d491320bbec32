"""InsightFace files keep metadata in records without an image: key 0, and one per identity after the images."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from recio._recordio.frames import FRAME_HEADER_BYTES, IMAGE_HEADER, summarize
from recio._storage.local_file import LocalFile

# A frame with two labels and nothing else.
_METADATA_BYTES = FRAME_HEADER_BYTES + IMAGE_HEADER.size + 8


def image_rows(file: LocalFile, keys: NDArray[Any], offsets: NDArray[np.int64]) -> NDArray[np.bool_] | None:
    """Which lines of the index are images, or None if all are.

    Record 0 states the number of images, but as a float32, which is wrong above 2^24. So it is not used.
    """
    if keys.dtype.kind != "i":
        return None
    header = np.flatnonzero(keys == 0)
    if len(header) != 1 or not _is_metadata(file, offsets[header[0]]):
        return None
    # Most identity records give themselves away by their size, which saves reading millions of them.
    candidates = np.flatnonzero(np.append(np.diff(offsets) != _METADATA_BYTES, True))
    for row in candidates[np.argsort(keys[candidates], kind="stable")[::-1]]:
        if not _is_metadata(file, offsets[row]):
            return np.asarray((keys != 0) & (keys <= keys[row]))
    return np.zeros(len(keys), bool)


def _is_metadata(file: LocalFile, offset: int) -> bool:
    _, fields, failure = summarize(file, np.array([offset]))
    if failure and failure.blames_storage:
        raise failure.error(file.path, offset=int(offset))
    return len(fields) == 1 and fields["body_size"][0] == 0 and fields["end"][0] - offset >= _METADATA_BYTES
