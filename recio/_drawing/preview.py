"""The picture that a notebook shows for a Record."""

import io
from typing import Any

import numpy as np
from numpy.typing import NDArray

from recio._codecs.decoding import WHITE
from recio._drawing.captions import ids_text, label_text, meta_lines, objects_text
from recio._drawing.sheet import Painter
from recio._drawing.tiles import Tile, failed_tile, natural_zoom, scaled
from recio._errors import Key, LocatedError
from recio._recordio.detection_labels import are_detection_labels, parse_objects
from recio._recordio.frames import Label
from recio._transforms.decode import decode

_MOST_SIDE = 320


def preview_png(
    key: Key, label: Label, data: bytes, segmentation: NDArray[Any] | None, meta: dict[str, Any] | None
) -> bytes:
    """A record's image with its boxes or map, key, label and meta. For a damaged one, what is wrong with it."""
    values = np.ravel(label)
    objects = parse_objects(values) if are_detection_labels([values]) else None
    ids = [] if segmentation is None else np.unique(segmentation).tolist()
    caption = (
        objects_text(objects) if objects is not None else ids_text(ids) if ids else f"label {label_text(values, ())}"
    )
    try:
        pixels = decode(data, background=WHITE)
        image = scaled(pixels, segmentation, natural_zoom(max(pixels.shape[:2]), _MOST_SIDE))
        tile = Tile([image], [f"key {key}", caption, *meta_lines(meta)], objects, ids)
    except LocatedError as error:
        tile = failed_tile(key, error.args[0])
    Painter().sheet([tile]).save(png := io.BytesIO(), "PNG")
    return png.getvalue()
