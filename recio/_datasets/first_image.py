"""Running a pipeline on the start of a data set, to learn what only a real image can tell."""

import contextlib
from typing import Any

from numpy.typing import NDArray

from recio._datasets.catalog import Catalog
from recio._datasets.size_errors import size_remedy
from recio._errors import LocatedError
from recio._imaging.pipeline import Pipeline, RenderError


def render_first(catalog: Catalog, max_errors: int, pipeline: Pipeline) -> list[NDArray[Any]]:
    """The outputs of the first image that has them. Bad ones before it are reported when their turn comes."""
    for position in range(1 + min(max_errors, len(catalog) - 1)):
        with contextlib.suppress(LocatedError):
            return _render(catalog, position, pipeline)
    return _render(catalog, 0, pipeline)  # raises


def _render(catalog: Catalog, position: int, pipeline: Pipeline) -> list[NDArray[Any]]:
    part, row = catalog.locate(position)
    try:
        return pipeline.render(part.record(row)[3])
    except RenderError as error:
        remedy = size_remedy(error.failure, pipeline, ())
        if error.failure.is_bad_record:
            remedy = "Check that this is a data set of images, or pack it again."
        raise part.error(row, error.failure, remedy) from error.failure.cause
