"""The memory of `pixel_cache`, which outlives a loader's threads. csrc/batch/pixel_cache.h says how they fill it."""

import contextlib
import math
import os
import statistics

import numpy as np
from numpy.typing import NDArray

from recio._arguments import whole_number
from recio._caching import cached_property
from recio._data.catalog import Catalog
from recio._data.first_image import render_record
from recio._engine.labels import LabelFormat
from recio._errors import RecioError
from recio._memory import map_memory
from recio._transforms.pipeline import Pipeline

_COUNTS = 2  # of `struct cache_index`, before its places
_BYTES_PER_ENTRY = 8 + 128  # its place, and what it holds beside pixels
_SAMPLED_RECORDS = 8


class PixelCache:
    def __init__(self, nbytes: int, records: int, lead: Pipeline) -> None:
        self.nbytes, self.lead = max(nbytes, 8 * _COUNTS), lead
        self.positions = min(records, nbytes // _BYTES_PER_ENTRY)  # no more could have an entry

    @cached_property
    def index(self) -> NDArray[np.int64]:
        """Its pages are taken as they are written."""
        memory = map_memory(self.nbytes, "pixel_cache. Lower it")
        return np.frombuffer(memory, np.int64, self.nbytes // 8)

    @property
    def held(self) -> tuple[int, int]:
        """The bytes and the records that it has."""
        return (0, 0) if "index" not in vars(self) else tuple(self.index[:_COUNTS].tolist())

    def lacks(self, positions: NDArray[np.int64]) -> NDArray[np.bool_]:
        return (positions >= self.positions) | (self.index.take(_COUNTS + positions, mode="clip") <= 0)

    def release(self) -> None:
        vars(self).pop("index", None)


def bytes_for_all(catalog: Catalog, lead: Pipeline, labels: LabelFormat) -> int | None:
    """An estimate from a few records. None if they cannot be read."""

    def bytes_at(position: int) -> int:
        kind = labels.annotation if labels.is_picture else ""
        [image], label = render_record(catalog, position, catalog.record(position), lead, kind, labels.map_fill, 0)
        planes = 1 if (image == image[..., :1]).all() else 3
        return int(image[..., :planes].size + (label.values.size if label else 0))

    with contextlib.suppress(RecioError, statistics.StatisticsError):
        return round((statistics.mean(catalog.sampled(_SAMPLED_RECORDS, bytes_at)) + _BYTES_PER_ENTRY) * len(catalog))
    return None


def checked_size(given: float | None) -> int:
    """8e9 is a size too."""
    if given is None:
        return 0
    if isinstance(given, bool | str):
        raise TypeError(f"pixel_cache is a number of bytes, such as 8 << 30, not {given!r}")
    size = whole_number("pixel_cache", int(given) if isinstance(given, float) and math.isfinite(given) else given, 0)
    if size > (memory := os.sysconf("SC_PHYS_PAGES") * os.sysconf("SC_PAGE_SIZE")):
        raise ValueError(f"pixel_cache={size:,} is more than this machine's {memory:,} bytes of memory. Lower it.")
    return size
