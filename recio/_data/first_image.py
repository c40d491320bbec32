"""Running a pipeline on the start of a data set, to learn what only a real image can tell."""

import contextlib
from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import numpy as np
from numpy.typing import NDArray

from recio._data.catalog import Catalog
from recio._data.headers import header_of
from recio._data.segmentation import check_map_size, decode_map
from recio._errors import Failure, LocatedError
from recio._recordio.detection_labels import parse_objects, real_objects
from recio._recordio.footer import split_body
from recio._recordio.frames import ImageFields, Label
from recio._transforms.annotation import BOXES, MAP, PAIR, Annotation
from recio._transforms.core import CenterCut, MxnetSquareCrop, RandomCrop
from recio._transforms.pipeline import Pipeline, RenderError
from recio._transforms.programs import Size

Rendered = tuple[list[NDArray[Any]], Annotation | None]


def render_first(
    catalog: Catalog,
    max_errors: int,
    pipeline: Pipeline,
    annotation: str = "",
    map_fill: int | None = None,
    among: NDArray[np.int64] | None = None,
) -> Rendered:
    """The outputs of the first image that has them. Bad ones before it are reported when their turn comes."""

    def render_at(position: int) -> Rendered:
        return render_record(catalog, position, catalog.record(position), pipeline, annotation, map_fill, 0)

    positions = range(min(1 + max_errors, len(catalog))) if among is None else among[: 1 + max_errors].tolist()
    for position in positions:
        with contextlib.suppress(LocatedError):
            return render_at(position)
    return render_at(positions[0])  # raises


def render_record(
    catalog: Catalog,
    position: int,
    record: ImageFields,
    pipeline: Pipeline,
    annotation: str,
    map_fill: int | None,
    key: int,
) -> Rendered:
    label, _, _, data = record
    try:
        with catalog.locating(position):
            stored = _boxes(label) if annotation == "boxes" else None if map_fill is None else _map(data, map_fill)
            stored = _pair(data, pipeline) if annotation == "paired" else stored
        return pipeline.render_annotated(data, key, stored)
    except RenderError as error:
        remedy = size_remedy(error.failure, pipeline, ())
        if error.failure.is_bad_record:
            remedy = "Check that this is a data set of images, or pack it again."
        raise catalog.error(position, error.failure, remedy) from error.failure.cause


def _boxes(label: Label) -> Annotation:
    """A label of another kind is reported when its turn comes."""
    objects = parse_objects(np.ravel(label).astype(np.float32))
    return Annotation(BOXES, np.empty((0, 5), np.float32) if objects is None else real_objects(objects))


def _map(data: bytes, fill: int) -> Annotation:
    body = split_body(data)
    if not body.segmentation:
        raise Failure("NO_MAP").error()
    check_map_size(ids := decode_map(body.segmentation), header_of(body.image))
    return Annotation(MAP, ids.astype(np.int32), fill)


def _pair(data: bytes, pipeline: Pipeline) -> Annotation:
    if not (encoded := split_body(data).paired):
        raise Failure("NO_PAIR").error()
    try:
        return Annotation(PAIR, Pipeline(decoding=replace(pipeline.decoding, exif=False)).render(encoded)[0])
    except RenderError as error:
        raise (Failure("BAD_PAIR") if error.failure.is_bad_record else error.failure).error() from None


def size_remedy(failure: Failure, pipeline: Pipeline, sizes: Sequence[Size]) -> str:
    """The size that was wanted, and what to do. Empty for a failure of another kind."""
    if failure.name == "WRONG_SIZE" and pipeline.buckets:
        rule = "Before T.Buckets no step may change the size, and after it none by chance."
        return f"That of its bucket gave {_shown(sizes)}. {rule}"
    if failure.name == "WRONG_SIZE":
        return (
            f"That one gave {_shown(sizes[: len(pipeline.outputs)])}. Add a step that fixes the size, such as "
            'T.Resize((224, 224)), T.CenterCrop(224) or T.RandomResizedCrop(224), or pass stack="pad" or stack=False.'
        )
    if failure.name in ("ABOVE_BOUND", "PAIR_SCALE"):
        return f"There is room for {_shown(sizes[-1:] if failure.name == 'PAIR_SCALE' else sizes)}."
    if failure.name != "CROP_TOO_LARGE":
        return ""
    outputs = [output for output in (pipeline.shared, *pipeline.outputs) if output]
    steps = [step for output in outputs for stage in (output.head, output) if stage for step in stage.steps]
    crops = [(step.width, step.height) for step in steps if isinstance(step, RandomCrop | CenterCut)]
    crops += [(int(step.side[1]),) * 2 for step in steps if isinstance(step, MxnetSquareCrop)]
    too_large = [crop for crop in crops if crop[0] > failure.first or crop[1] > failure.second]
    wanted = f"It is {_shown(too_large)}. " if too_large else ""
    return f"{wanted}Put T.Resize before the crop, or pass pad_if_needed=True."


def _shown(sizes: Sequence[Size]) -> str:
    return " or ".join(f"{width}x{height}" for width, height in dict.fromkeys(sizes))
