"""Judging a data set by a few of its records."""

import contextlib
import itertools
from typing import Any

import numpy as np
from numpy.typing import NDArray

from recio._data.catalog import Catalog
from recio._data.dataset import Dataset
from recio._data.rec_part import RecPart
from recio._data.table import TablePart
from recio._drawing.captions import is_multi_hot
from recio._errors import FormatError
from recio._recordio.detection_labels import are_detection_labels
from recio._recordio.footer import split_body
from recio._recordio.frames import pack_image, unpack_image


def sample_payloads(catalog: Catalog, count: int) -> list[bytes]:
    """Evenly spaced records, as a .rec holds them. Unreadable ones are left to `recio check`."""

    def payload_at(position: int) -> bytes:
        part, row = catalog.locate(position)
        if isinstance(part, RecPart) and catalog.label_rows is None:  # it may be no image
            return part.payload(row)
        return pack_image(*catalog.record(position))

    return catalog.sampled(count, payload_at)


def holds_boxes(payloads: list[bytes]) -> bool:
    return are_detection_labels([np.ravel(fields[0]) for fields in map(unpack_image, payloads) if fields])


def has_tags(catalog: Catalog) -> bool:
    labels = _sample_labels(catalog)
    return bool(labels) and all(map(is_multi_hot, labels, itertools.repeat(catalog.classes)))


def map_id_names(dataset: Dataset) -> list[str]:
    """The class names, if the labels have no use for them, so that they can only be meant for the maps' ids."""
    return [] if any(label.any() for label in _sample_labels(dataset._catalog)) else dataset.classes or []


def _sample_labels(catalog: Catalog) -> list[NDArray[Any]]:
    return [np.ravel(label) for label in catalog.sampled(20, catalog.label)]


def is_detection_set(dataset: Dataset) -> bool:
    has_column = any(isinstance(part, TablePart) and part.boxes for part in dataset._catalog.parts)
    return (has_column and not dataset._catalog.is_relabelled) or dataset._labelling.kind == "boxes"


def count_extras(payloads: list[bytes]) -> tuple[int, int]:
    """How many have a segmentation map, and how many have meta."""
    maps = metas = 0
    for fields in filter(None, map(unpack_image, payloads)):
        with contextlib.suppress(FormatError):
            _, png, meta, _ = split_body(fields[3])
            maps, metas = maps + bool(png), metas + bool(meta)
    return maps, metas


def has_maps(dataset: Dataset) -> bool:
    return count_extras(sample_payloads(dataset._catalog, 20))[0] > 0
