"""The part of `recio.show` that makes a tile of each row of a Batch."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from recio._drawing.captions import ids_text, label_text, meta_lines, objects_text, shares_text
from recio._drawing.tiles import Tile, natural_zoom, scaled
from recio._engine.batch import Batch, Origin, origin_of
from recio._tools.batch_pixels import on_host, rgb_views
from recio._transforms.nesting import flattened
from recio._transforms.output import Output

_MOST_SIDE = 256
_LEAST_BOX_VALUES = 5


def batch_tiles(batch: Batch, count: int) -> list[Tile]:
    """Tiles of the first real rows. A batch of nothing but filler shows that, marked as such."""
    origin, real_rows = origin_of(batch), _row_count(batch) - batch.pad
    rows = min(real_rows or batch.pad, count)
    arrays, sizes = _outputs_of(batch), flattened(batch.sizes)[0] if origin.is_padded else []
    outputs = origin.outputs if len(origin.outputs) == len(arrays) else [None] * len(arrays)
    views = [view for array, output in zip(arrays, outputs, strict=True) for view in _views(array, output, rows)]
    # Pictures may be a list of rows, and masks also one of views.
    are_rows = isinstance(arrays[0], list) and isinstance(batch.labels, list)
    labels: list[Any] = (
        [list(map(on_host, batch.labels[:rows]))]
        if are_rows
        else [on_host(array[:rows]) for array in _as_list(batch.labels)]
    )
    first: Any = labels[0][0] if labels else np.empty(0)
    pairs = _views(batch.labels, origin.paired, rows)[0] if origin.paired or first.ndim == 3 else []
    masks = _masks(labels, views) if first.ndim == 2 and first.dtype.kind != "f" else [None] * len(views)
    has_boxes = first.ndim == 2 and first.dtype.kind == "f" and first.shape[1] >= _LEAST_BOX_VALUES
    has_boxes &= origin.label_kind != "vector"
    is_captioned = labels and not (len(pairs) or are_rows)
    captions = _label_captions(batch, labels[0], origin) if is_captioned else [""] * rows
    metas = batch.meta or [{}] * rows
    zoom = natural_zoom(max(max(image.shape[:2]) for view in views for image in view), _MOST_SIDE)

    tiles = []
    for row in range(rows):
        # Boxes are fractions of the image without its padding.
        seen = [tuple(map(slice, each[row])) for each in sizes] if len(sizes) == len(views) else [...] * len(views)
        own_masks = [None if mask is None else mask[row][part] for mask, part in zip(masks, seen, strict=True)]
        ids = sorted({int(id) for mask in own_masks if mask is not None for id in np.unique(mask)})
        objects = labels[0][row] if has_boxes else None
        caption = objects_text(objects) if objects is not None else ids_text(ids) if ids else captions[row]
        lines = [f"key {batch.keys[row]}" + " (filler)" * (not real_rows), caption, *meta_lines(metas[row])]
        images = [scaled(view[row][part], mask, zoom) for view, mask, part in zip(views, own_masks, seen, strict=True)]
        if len(pairs):
            scale = pairs[row].shape[1] / views[0][row].shape[1]
            part = tuple(slice(round(side * scale)) for side in sizes[0][row]) if sizes else ...
            images.append(scaled(pairs[row][part], None, zoom / scale))
        tiles.append(Tile(images, lines, objects, ids))
    return tiles


def _outputs_of(batch: Batch) -> list[Any]:
    outputs: dict[int, Any] = {}
    batch._each_output(lambda output: outputs.setdefault(id(output), output))
    return list(outputs.values())


def _views(images: Any, output: Output | None, rows: int) -> list[Any]:
    """The first rows of each view that an output has."""
    if isinstance(images, list):
        return list(
            zip(*([view[0] for view in rgb_views(each[None], output, 1)] for each in images[:rows]), strict=True)
        )
    return rgb_views(images, output, rows)


def _as_list(arrays: Any) -> list[Any]:
    is_several = isinstance(arrays, list | tuple) and all(getattr(each, "ndim", 0) for each in arrays)
    return [] if arrays is None else list(arrays) if is_several else [arrays]


def _row_count(batch: Batch) -> int:
    outputs = _outputs_of(batch)
    labels = [batch.labels] if isinstance(outputs[0], list) and batch.labels is not None else _as_list(batch.labels)
    counts = [len(array) for array in (*outputs, *labels)]
    if set(counts) != {len(batch.keys)}:
        raise ValueError(
            f"the batch's images and labels have {counts} rows, and its keys {len(batch.keys)}. Give all one length."
        )
    if not len(batch.keys):
        raise ValueError("the batch has no rows. Show it before trim(), or show another.")
    return len(batch.keys)


def _masks(labels: list[Any], views: list[Any]) -> list[Any]:
    """Each view's masks: its own, or the only ones if they have its size."""
    own = labels if len(labels) == len(views) else labels[:1] * len(views)
    masks = [mask if mask[0].shape == view[0].shape[:2] else None for mask, view in zip(own, views, strict=True)]
    if all(mask is None for mask in masks):
        (height, width), image = own[0][0].shape, views[0][0]
        sizes = f"{width}x{height}, and its images {image.shape[1]}x{image.shape[0]}"
        raise ValueError(f"the batch's masks are {sizes}. Give both one size.")
    return masks


def _label_captions(batch: Batch, labels: NDArray[Any], origin: Origin) -> list[str]:
    """For classes and vectors."""
    classes = [] if origin.dataset is None else origin.dataset.classes or []
    if labels.ndim == 2 and origin.label_kind == "class":  # MixUp or one-hot encoding has been at work
        return [shares_text(label, classes) for label in labels]
    is_padded = labels.ndim == 2 and batch.lengths is not None
    lengths = on_host(batch.lengths[: len(labels)]).tolist() if is_padded else [None] * len(labels)
    return [label_text(np.ravel(label)[:length], classes) for label, length in zip(labels, lengths, strict=True)]
