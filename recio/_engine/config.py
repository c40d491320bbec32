"""A loader's settings, apart from its order, and the memory that follows from them."""

import math
from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from recio import _native
from recio._caching import cached_property
from recio._data.catalog import Catalog
from recio._engine.labels import LabelFormat
from recio._engine.layout import STACKS, Format, Maps, Region, Stack, has_own_memory, regions_for
from recio._engine.pixel_cache import PixelCache
from recio._order.buckets import Buckets
from recio._transforms.pipeline import Pipeline
from recio._transforms.programs import Size

MAX_PREFETCH = 1024
# Besides those being made ahead: the batch that the consumer has, and the one it is asking for.
SPARE_SLOTS = 2

_LEAST_DEFAULT_PREFETCH, _LARGE_BATCH_BYTES = 3, 192 << 20  # of such batches, one fewer
# Batches arrive in order, so while one thread is on an image that takes 30 times as long as most, each of the others
# needs that many rows to go on with. Large rows get no more than the second limit.
_ROWS_AHEAD_PER_THREAD, _BYTES_AHEAD_PER_THREAD = 48, 32 << 20
_BOOKKEEPING_BYTES_PER_ROW, _BOOKKEEPING_BYTES_PER_PICTURE = 512, 128
_MOST_PLANES_OF_A_MAP = 3


class Shapes(NamedTuple):
    """The sizes that a loader's batches can have."""

    sizes: tuple[
        tuple[Size, ...], ...
    ]  # for each bucket, or just once: the outputs', then any map's or second picture's
    stack: Stack = True
    buckets: Buckets | None = None


@dataclass(frozen=True)
class Config:
    catalog: Catalog
    pipeline: Pipeline
    shapes: Shapes
    labels: LabelFormat
    batch_size: int
    max_errors: int | None  # None: a bad record raises
    threads: int
    prefetch: int
    map_type: str = "int64"
    fetches: bool = False  # its storage is slow
    gives_geometry: bool = False
    pixel_cache: PixelCache | None = None

    @cached_property
    def formats(self) -> tuple[Format, ...]:
        """Of each region."""
        maps = [Maps(self.map_type)] if self.labels.kind == "segmentation" else []
        return *self.pipeline.outputs, *filter(None, [self.pipeline.paired]), *maps

    @cached_property
    def layouts(self) -> tuple[tuple[Region, ...], ...]:
        return tuple(regions_for(self.formats, sizes, self.batch_size) for sizes in self.shapes.sizes)

    @cached_property
    def slot_bytes(self) -> int:
        last = -2 if has_own_memory(self.formats[-1]) else -1
        return max(regions[last].end(self.batch_size) for regions in self.layouts)

    @cached_property
    def map_bytes(self) -> int:
        """Of a batch, if its maps do not lie in its slot."""
        return has_own_memory(self.formats[-1]) * max(regions[-1].end(self.batch_size) for regions in self.layouts)

    def with_default_prefetch(self) -> "Config":
        by_rows = math.ceil(self.threads * _ROWS_AHEAD_PER_THREAD / self.batch_size)
        by_bytes = self.threads * _BYTES_AHEAD_PER_THREAD // self.slot_bytes
        least = _LEAST_DEFAULT_PREFETCH - (self.slot_bytes + self.map_bytes > _LARGE_BATCH_BYTES)
        return replace(self, prefetch=max(min(by_rows, by_bytes, MAX_PREFETCH), least))

    def memory_bound(self, widest_label_bytes: int) -> int:
        """The ring with its labels, the index and the scratch. The argument is of the widest row delivered so far."""
        sampled = self.catalog.sampled_label_count
        label_bytes = max(self.labels.expected_row_bytes(sampled), widest_label_bytes)
        # A row's labels are held twice while their batch is joined.
        row_bytes = _BOOKKEEPING_BYTES_PER_ROW + _BOOKKEEPING_BYTES_PER_PICTURE * len(self.formats) + 2 * label_bytes
        if self.labels.kind == "segmentation":
            row_bytes += _MOST_PLANES_OF_A_MAP * max(math.prod(sizes[-1]) for sizes in self.shapes.sizes)
        ring = (self.prefetch + SPARE_SLOTS) * (self.slot_bytes + self.batch_size * row_bytes)
        scratch = self.threads * _native.SCRATCH_BYTES_PER_THREAD
        tables = self.catalog.nbytes + sum(each.nbytes for each in (self.shapes.buckets, self.pixel_cache) if each)
        return ring + SPARE_SLOTS * self.map_bytes + tables + scratch

    def new_ring(self, allocate: Callable[[int], object]) -> _native.Ring:
        return _native.Ring(allocate, self.slot_bytes, self.prefetch + SPARE_SLOTS)

    def to_read(self, positions: NDArray[np.int64]) -> NDArray[np.bool_]:
        """Which of them the workers will need the records of."""
        return self.pixel_cache.lacks(positions) if self.pixel_cache else np.ones(len(positions), bool)

    def new_engine(self) -> _native.Engine:
        parts, stack = self.catalog.for_core(self.labels.kind, self.labels.keeps_meta), self.shapes.stack
        regions = tuple(region for layout in self.layouts for region in layout)
        cache: Any = (self.pixel_cache.index, self.pixel_cache.positions) if self.pixel_cache else ()
        rows = self.labels.for_core(), STACKS.index(stack), self.gives_geometry or stack is not True
        return _native.Engine(parts, self.pipeline.native, regions, self.batch_size, *rows, *cache)
