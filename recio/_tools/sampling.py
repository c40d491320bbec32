"""Judging a data set by a few of its records."""

import contextlib
from collections.abc import Callable

import numpy as np

from recio._datasets.record_file import RecordFile
from recio._errors import FormatError
from recio._recordio.detection_labels import are_detection_labels
from recio._recordio.frames import unpack_image


def sample_payloads(read: Callable[[int], bytes], records: int, count: int) -> list[bytes]:
    """Evenly spaced records of a data set. Unreadable ones are left to `recio check`."""
    payloads = []
    for position in np.unique(np.linspace(0, records - 1, count).astype(int)).tolist():
        with contextlib.suppress(FormatError):
            payloads.append(read(position))
    return payloads


def holds_boxes(payloads: list[bytes]) -> bool:
    return are_detection_labels([np.ravel(fields[0]) for fields in map(unpack_image, payloads) if fields])


def is_for_detection(read: Callable[[int], bytes], records: int) -> bool:
    return holds_boxes(sample_payloads(read, records, 20))


def is_detection_set(dataset: RecordFile) -> bool:
    return is_for_detection(dataset._catalog.payload, len(dataset))
