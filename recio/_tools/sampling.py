"""Judging a data set by a few of its records."""

import contextlib
import itertools
from collections.abc import Callable
from typing import Any

import numpy as np
from numpy.typing import NDArray

from recio._datasets.catalog import Catalog
from recio._datasets.record_file import RecordFile
from recio._drawing.captions import is_multi_hot
from recio._errors import FormatError, StorageError
from recio._recordio.detection_labels import are_detection_labels
from recio._recordio.footer import split_body
from recio._recordio.frames import unpack_image
from recio._storage.waiting import all_at_once


def sample_payloads(read: Callable[[int], bytes], records: int, count: int, is_remote: bool = False) -> list[bytes]:
    """Evenly spaced records of a data set. Unreadable ones are left to `recio check`."""

    def payload_at(position: int) -> bytes | None:
        try:
            return read(position)
        except StorageError:
            raise
        except FormatError:
            return None

    positions = np.unique(np.linspace(0, records - 1, count).astype(int)).tolist()
    payloads = all_at_once(payload_at, positions) if is_remote else map(payload_at, positions)
    return [payload for payload in payloads if payload is not None]


def holds_boxes(payloads: list[bytes]) -> bool:
    return are_detection_labels([np.ravel(fields[0]) for fields in map(unpack_image, payloads) if fields])


def has_tags(catalog: Catalog) -> bool:
    labels = _sample_labels(catalog)
    return bool(labels) and all(map(is_multi_hot, labels, itertools.repeat(catalog.classes())))


def map_id_names(dataset: RecordFile) -> list[str]:
    """The class names, if the labels have no use for them, so that they can only be meant for the maps' ids."""
    return [] if any(label.any() for label in _sample_labels(dataset._catalog)) else dataset.classes or []


def _sample_labels(catalog: Catalog) -> list[NDArray[Any]]:
    payloads = sample_payloads(catalog.payload, len(catalog), 20, catalog.is_remote)
    return [np.ravel(fields[0]) for fields in map(unpack_image, payloads) if fields]


def is_for_detection(read: Callable[[int], bytes], records: int) -> bool:
    return holds_boxes(sample_payloads(read, records, 20))


def is_detection_set(dataset: RecordFile) -> bool:
    return is_for_detection(dataset._catalog.payload, len(dataset))


def count_extras(payloads: list[bytes]) -> tuple[int, int]:
    """How many have a segmentation map, and how many have meta."""
    maps = metas = 0
    for fields in filter(None, map(unpack_image, payloads)):
        with contextlib.suppress(FormatError):
            _, png, meta = split_body(fields[3])
            maps, metas = maps + bool(png), metas + bool(meta)
    return maps, metas


def has_maps(dataset: RecordFile) -> bool:
    return count_extras(sample_payloads(dataset._catalog.payload, len(dataset), 20))[0] > 0
