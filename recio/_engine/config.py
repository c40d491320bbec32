"""What a loader's batches are made from, apart from their order."""

import contextlib
from collections.abc import Callable
from dataclasses import dataclass

from recio._datasets.catalog import Catalog
from recio._datasets.record_file import RecordFile
from recio._engine.labels import LabelFormat
from recio._engine.ring import Ring, Slot
from recio._errors import LocatedError
from recio._imaging.pipeline import Pipeline, RenderError


@dataclass(frozen=True)
class Config:
    catalog: Catalog
    pipeline: Pipeline
    size: tuple[int, int]
    labels: LabelFormat
    batch_size: int
    max_errors: int | None  # None: a bad record raises
    threads: int
    prefetch: int

    @property
    def shape(self) -> tuple[int, ...]:
        return self.batch_size, *self.pipeline.shape(*self.size)

    @property
    def slot_bytes(self) -> int:
        return self.batch_size * self.size[0] * self.size[1] * self.pipeline.channels * self.pipeline.storage.itemsize

    @property
    def needs_traces(self) -> bool:
        """Boxes are moved in Python, and a GPU erases after it has normalised."""
        erases_later = self.pipeline.element_type == "uint8" and bool(self.pipeline.output_erasures)
        return self.labels.kind == "boxes" or erases_later

    def new_ring(self, allocate: Callable[[int], Slot]) -> Ring:
        return Ring(self.shape, self.pipeline.storage, self.prefetch, allocate)


def output_size(dataset: RecordFile, pipeline: Pipeline, max_errors: int) -> tuple[int, int]:
    """If no step fixes it, that of the first image that decodes. Bad ones before it are reported in their batch."""
    if pipeline.fixed_size:
        return pipeline.fixed_size
    for position in range(1 + min(max_errors, len(dataset) - 1)):
        with contextlib.suppress(LocatedError):
            return _size_of(dataset, position, pipeline)
    return _size_of(dataset, 0, pipeline)  # raises


def _size_of(dataset: RecordFile, position: int, pipeline: Pipeline) -> tuple[int, int]:
    try:
        shape = pipeline.render(dataset[position].data).shape
    except RenderError as error:
        remedy = "Check that this is a .rec of images, or pack it again." if error.failure.is_bad_record else ""
        raise dataset._catalog.error(position, error.failure, remedy) from error.failure.cause
    return (shape[1], shape[0]) if pipeline.layout == "NHWC" else (shape[2], shape[1])
