"""Running a pipeline on the start of a data set, to learn what only a real image can tell."""

import contextlib
from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from recio._data.catalog import Catalog
from recio._data.headers import header_of
from recio._data.segmentation import check_map_size, decode_map
from recio._errors import Failure, LocatedError
from recio._recordio.detection_labels import parse_objects, real_objects
from recio._recordio.footer import split_body
from recio._recordio.frames import Label
from recio._transforms.annotation import BOXES, MAP, Annotation
from recio._transforms.core import CenterCut, MxnetSquareCrop, RandomCrop
from recio._transforms.pipeline import Pipeline, RenderError
from recio._transforms.programs import Size


def render_first(
    catalog: Catalog, max_errors: int, pipeline: Pipeline, annotation: str = "", map_fill: int | None = None
) -> list[NDArray[Any]]:
    """The outputs of the first image that has them. Bad ones before it are reported when their turn comes."""
    for position in range(1 + min(max_errors, len(catalog) - 1)):
        with contextlib.suppress(LocatedError):
            return _render(catalog, position, pipeline, annotation, map_fill)
    return _render(catalog, 0, pipeline, annotation, map_fill)  # raises


def _render(
    catalog: Catalog, position: int, pipeline: Pipeline, annotation: str, map_fill: int | None
) -> list[NDArray[Any]]:
    label, _, _, data = catalog.record(position)
    with catalog.locating(position):
        stored = _boxes(label) if annotation == "boxes" else None if map_fill is None else _map(data, map_fill)
    try:
        return pipeline.render_annotated(data, 0, stored)[0]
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


def size_remedy(failure: Failure, pipeline: Pipeline, sizes: Sequence[Size]) -> str:
    """The size that was wanted, and what to do. Empty for a failure of another kind."""
    if failure.name == "WRONG_SIZE":
        return (
            f"That one gave {_shown(sizes)}. Add a step that fixes the size, such as T.Resize((224, 224)), "
            "T.CenterCrop(224) or T.RandomResizedCrop(224)."
        )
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
