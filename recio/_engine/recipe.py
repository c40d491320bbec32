"""From a transform to its pipeline for one data set, with the shapes of the batches."""

import contextlib
import math
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from recio import _native
from recio._data.catalog import Catalog
from recio._data.first_image import Rendered, render_first
from recio._engine.config import Config, Shapes
from recio._engine.labels import LabelFormat
from recio._engine.layout import Stack
from recio._errors import LocatedError
from recio._order.buckets import Buckets
from recio._transforms import bounds
from recio._transforms.compiler import Wanted, compile_pipeline
from recio._transforms.pipeline import Pipeline
from recio._transforms.programs import Size


class Recipe(NamedTuple):
    """All that is needed for that beside the transform."""

    catalog: Catalog
    wanted: Wanted
    labels: LabelFormat
    max_errors: int
    stack: Stack = True

    def compiled(self, transform: object, earlier: Config | None = None) -> tuple[Pipeline, Shapes]:
        pipeline = self.pipeline(transform)
        if earlier and pipeline == earlier.pipeline and not pipeline.calls_users_steps:
            return earlier.pipeline, earlier.shapes
        if not pipeline.buckets:
            return pipeline, self.shapes(pipeline)
        buckets = earlier.shapes.buckets if earlier and earlier.pipeline.buckets == pipeline.buckets else None
        buckets = buckets or Buckets(pipeline.buckets, self._source_sizes())
        sizes = tuple(self._sizes_in(bucket, buckets, pipeline) for bucket in range(len(buckets.sizes)))
        return pipeline, Shapes(sizes, self.stack, buckets)

    def pipeline(self, transform: object) -> Pipeline:
        return compile_pipeline(transform, self.wanted, self._render)

    def shapes(self, pipeline: Pipeline) -> Shapes:
        """Without buckets. Where rows are stacked and no step fixes their size, it is that of the first image."""
        fixed = [size for output in pipeline.outputs if (size := output.fixed_size)]
        if len(fixed) == len(pipeline.outputs) and not pipeline.paired:
            return Shapes(((*fixed, *fixed[: self.labels.kind == "segmentation"]),), self.stack)
        first = self._sizes(pipeline)
        return Shapes((first if self.stack is True else self._largest(pipeline, first),), self.stack)

    def _largest(self, pipeline: Pipeline, first: Sequence[Size]) -> tuple[Size, ...]:
        largest = bounds.of_outputs(pipeline, bounds.UNKNOWN, first)
        if not np.isfinite(largest).all():
            largest = bounds.of_outputs(pipeline, bounds.Bound.of(self._source_sizes()), first)
        if len(first) > len(largest):  # a map or a second picture
            scale = first[-1][0] / first[0][0] if pipeline.paired else 1
            largest.append((largest[0][0] * scale + (scale % 1 > 0), largest[0][1] * scale + (scale % 1 > 0)))
        if (most := max(map(math.prod, largest))) > _native.MAX_PIXELS:
            raise ValueError(
                f"the steps could give images of {most:,.0f} pixels, too many to set memory aside for. End with a step "
                "that limits both sides, such as T.Resize(800, max_size=1333)."
            )
        return tuple((math.ceil(width), math.ceil(height)) for width, height in largest)

    def _sizes_in(self, bucket: int, buckets: Buckets, pipeline: Pipeline) -> tuple[Size, ...]:
        if len(members := np.flatnonzero(buckets.of_position == bucket)):
            with contextlib.suppress(LocatedError):  # reported in their turn
                return self._sizes(pipeline, members)
        return (buckets.sizes[bucket] if len(members) else (1, 1),) * (len(pipeline.outputs) + self.labels.is_picture)

    def _sizes(self, pipeline: Pipeline, positions: NDArray[np.int64] | None = None) -> tuple[Size, ...]:
        images, annotation = self._render(pipeline, positions)
        sizes = [output.size_of(image.shape) for output, image in zip(pipeline.outputs, images, strict=True)]
        return *sizes, *([annotation.size] if annotation and self.labels.is_picture else [])

    def _render(self, pipeline: Pipeline, positions: NDArray[np.int64] | None = None) -> Rendered:
        return render_first(
            self.catalog, self.max_errors, pipeline, self.labels.annotation, self.labels.map_fill, positions
        )

    def _source_sizes(self) -> NDArray[np.int64]:
        return self.catalog.sizes(self.wanted.decoding.exif)
