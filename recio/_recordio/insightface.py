"""InsightFace files keep metadata in records without an image: key 0, and one per identity after the images."""

import logging
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from recio._recordio.frames import FRAME_HEADER_BYTES, IMAGE_HEADER, pack_image, read_record, summarize, unpack_image
from recio._storage.open_file import OpenFile
from recio._storage.urls import Place

_log = logging.getLogger("recio")

# A frame with two labels and nothing else.
_METADATA_BYTES = FRAME_HEADER_BYTES + IMAGE_HEADER.size + 8


def image_rows(file: OpenFile, keys: NDArray[Any], offsets: NDArray[np.int64]) -> NDArray[np.bool_] | None:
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


def has_property_file(rec: Place) -> bool:
    """The mark of an InsightFace folder, also of the newer kind without metadata records."""
    return rec.name == "train.rec" and rec.with_name("property").is_file()


def lists_metadata(offsets: NDArray[np.int64]) -> bool:
    """Whether an index has records of the metadata's size. It still tells when those are damaged or cut off."""
    return bool(np.count_nonzero(np.diff(np.sort(offsets)) == _METADATA_BYTES) > 1)


def trainers_can_read(file: OpenFile, keys: NDArray[np.int64], offsets: NDArray[np.int64]) -> bool:
    """They begin with key 0. One label there means that every key is an image, and several that it is the header."""
    if not len(first := np.flatnonzero(keys == 0)):
        return False
    label, _, _, body = unpack_image(read_record(file, int(offsets[first[0]]))[0]) or (np.empty(0), 0, 0, b"")
    if not isinstance(label, np.ndarray):
        return True
    return not body and len(label) > 1 and keys.max() + 1 == len(keys) and bool(np.float32(len(keys)) >= label[1])


def keys_by_identity(identities: NDArray[Any]) -> NDArray[np.int64]:
    """Keys from 1 that give each identity a range. The images need not lie in that order."""
    keys = np.empty(len(identities), np.int64)
    keys[np.argsort(identities, kind="stable")] = np.arange(1, len(identities) + 1)
    return keys


def metadata_records(path: Path, counts: NDArray[np.intp]) -> Iterator[tuple[int, bytes]]:
    """The header and the identity records, with their keys, for identities that have so many images."""
    end = 1 + int(counts.sum())
    header, bounds = _rounded_down(np.array([end, end + len(counts)])), _rounded_down(np.cumsum([1, *counts]))
    if unseen := end - int(header[0]):
        _log.warning("%s: float32 cannot count its images, so InsightFace's trainers miss the last %d", path, unseen)
    yield 0, pack_image(header, 0, 0, b"")
    for number in range(len(counts)):
        yield end + number, pack_image(bounds[number : number + 2], end + number, 0, b"")


def _rounded_down(keys: NDArray[np.int64]) -> NDArray[np.float32]:
    """Above 2^24 a bound that is rounded up would send a trainer to a record without an image."""
    nearest = keys.astype(np.float32)
    return np.where(nearest.astype(np.int64) > keys, np.nextafter(nearest, np.float32(0)), nearest)


def _is_metadata(file: OpenFile, offset: int) -> bool:
    _, fields, failure = summarize(file, np.array([offset]))
    if failure and failure.blames_storage:
        raise failure.error(file.path, offset=int(offset))
    return len(fields) == 1 and fields["body_size"][0] == 0 and fields["end"][0] - offset >= _METADATA_BYTES
