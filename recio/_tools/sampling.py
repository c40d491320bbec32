"""Judging a data set by a few of its records."""

import numpy as np
from numpy.typing import NDArray

from recio._datasets.record_file import RecordFile
from recio._errors import FormatError
from recio._recordio.detection_labels import parse_objects
from recio._recordio.frames import read_record, unpack_image
from recio._storage.local_file import LocalFile


def sample_payloads(file: LocalFile, offsets: NDArray[np.int64], count: int) -> list[bytes]:
    """Evenly spaced. Unreadable ones are left to `recio check`."""
    payloads = []
    for row in np.unique(np.linspace(0, len(offsets) - 1, count).astype(int)).tolist():
        try:
            payloads.append(read_record(file, int(offsets[row]))[0])
        except FormatError:
            continue
    return payloads


def holds_boxes(payloads: list[bytes]) -> bool:
    labels = [np.ravel(fields[0]) for fields in map(unpack_image, payloads) if fields]
    return sum(len(label) > 2 and parse_objects(label) is not None for label in labels) > len(labels) / 2


def is_detection_file(file: LocalFile, offsets: NDArray[np.int64]) -> bool:
    return holds_boxes(sample_payloads(file, offsets, 20))


def is_detection_set(dataset: RecordFile) -> bool:
    part = dataset._catalog.parts[0]
    return is_detection_file(part.file(), part.offsets)
