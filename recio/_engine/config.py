"""A loader's settings, apart from its order, and the memory that follows from them."""

import math
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from recio import _native
from recio._caching import cached_property
from recio._data.catalog import Catalog
from recio._data.first_image import render_first
from recio._engine.labels import LabelFormat
from recio._transforms.compiler import Wanted, compile_pipeline
from recio._transforms.pipeline import Pipeline
from recio._transforms.programs import Size

MAX_PREFETCH = 1024
# Besides those being made ahead: the batch that the consumer has, and the one it is asking for.
SPARE_SLOTS = 2

_LEAST_DEFAULT_PREFETCH = 3
# Batches arrive in order, so while one thread is on an image that takes 30 times as long as most, each of the others
# needs that many rows to go on with. Large rows get no more than the second limit.
_ROWS_AHEAD_PER_THREAD, _BYTES_AHEAD_PER_THREAD = 48, 32 << 20
_BOOKKEEPING_BYTES_PER_ROW = 512
_ALIGNMENT = 256


class Region(NamedTuple):
    """Where the rows of one output lie in a slot: `struct region` of csrc/batch/engine.h."""

    width: int
    height: int
    offset: int
    row_bytes: int
    erasures_offset: int  # -1, unless a GPU is to erase after it has normalised


@dataclass(frozen=True)
class Config:
    catalog: Catalog
    pipeline: Pipeline
    sizes: tuple[Size, ...]  # of the outputs
    labels: LabelFormat
    batch_size: int
    max_errors: int | None  # None: a bad record raises
    threads: int
    prefetch: int
    map_type: str = "int64"
    fetches: bool = False  # its storage is slow

    @cached_property
    def regions(self) -> tuple[Region, ...]:
        regions, end = [], 0
        for output, size in zip(self.pipeline.outputs, self.sizes, strict=True):
            offset, row_bytes = aligned(end), math.prod(output.shape(*size)) * output.storage.itemsize
            end, erasures_offset = offset + self.batch_size * row_bytes, -1
            if output.most_erasures and output.element_type == "uint8":
                erasures_offset = aligned(end)
                end = erasures_offset + self.batch_size * _native.ERASURES_BYTES
            regions.append(Region(*size, offset, row_bytes, erasures_offset))
        return tuple(regions)

    @cached_property
    def map_region(self) -> Region | None:
        """Segmentation maps lie behind the outputs, which then all have one size."""
        if self.labels.kind != "segmentation":
            return None
        width, height = self.sizes[0]
        offset = aligned(self._end_of(self.regions[-1]))
        return Region(width, height, offset, width * height * np.dtype(self.map_type).itemsize, -1)

    @property
    def slot_bytes(self) -> int:
        return self._end_of(self.map_region or self.regions[-1])

    def _end_of(self, last: Region) -> int:
        if last.erasures_offset < 0:
            return last.offset + self.batch_size * last.row_bytes
        return last.erasures_offset + self.batch_size * _native.ERASURES_BYTES

    def default_prefetch(self) -> int:
        by_rows = math.ceil(self.threads * _ROWS_AHEAD_PER_THREAD / self.batch_size)
        by_bytes = self.threads * _BYTES_AHEAD_PER_THREAD // self.slot_bytes
        return max(min(by_rows, by_bytes, MAX_PREFETCH), _LEAST_DEFAULT_PREFETCH)

    def memory_bound(self, widest_label_bytes: int) -> int:
        """The ring with its labels, the index and the scratch. The argument is of the widest row delivered so far."""
        sampled = self.catalog.sampled_label_count
        label_bytes = max(self.labels.expected_row_bytes(sampled), widest_label_bytes)
        # A row's labels are held twice while their batch is joined.
        slot = self.slot_bytes + self.batch_size * (_BOOKKEEPING_BYTES_PER_ROW + 2 * label_bytes)
        scratch = self.threads * _native.SCRATCH_BYTES_PER_THREAD
        return (self.prefetch + SPARE_SLOTS) * slot + self.catalog.nbytes + scratch

    def new_engine(self) -> _native.Engine:
        pipeline, labels = self.pipeline.native, self.labels.for_core()
        regions = (*self.regions, self.map_region) if self.map_region else self.regions
        parts = self.catalog.for_core(self.labels.kind, self.labels.keeps_meta)
        return _native.Engine(parts, pipeline, regions, self.batch_size, labels)


def aligned(size: int) -> int:
    return -(-size // _ALIGNMENT) * _ALIGNMENT


class Recipe(NamedTuple):
    """All that is needed beside a transform to make its pipeline for a data set."""

    catalog: Catalog
    wanted: Wanted
    labels: LabelFormat
    max_errors: int

    def compiled(self, transform: object, earlier: Config | None = None) -> tuple[Pipeline, tuple[Size, ...]]:
        """With the sizes of its outputs: if no step fixes them, those of the first image."""
        pipeline = compile_pipeline(transform, self.wanted, self._render_first)
        if earlier and pipeline == earlier.pipeline and not pipeline.calls_users_steps:
            return earlier.pipeline, earlier.sizes
        fixed = tuple(size for output in pipeline.outputs if (size := output.fixed_size))
        if len(fixed) == len(pipeline.outputs):
            return pipeline, fixed
        return pipeline, tuple(
            output.fixed_size or output.size_of(image)
            for output, image in zip(pipeline.outputs, self._render_first(pipeline), strict=True)
        )

    def _render_first(self, pipeline: Pipeline) -> list[NDArray[Any]]:
        return render_first(self.catalog, self.max_errors, pipeline, self.labels.annotation, self.labels.map_fill)
