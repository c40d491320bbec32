"""The part of `recio.show` that makes a tile of each row of a Batch."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from recio._drawing.captions import ids_text, label_text, meta_lines, objects_text, shares_text
from recio._drawing.tiles import Tile, natural_zoom, scaled
from recio._engine.batch import Batch, Origin, origin_of
from recio._tools.batch_pixels import on_host, rgb_views
from recio._transforms.nesting import flattened

_MOST_SIDE = 256
_LEAST_BOX_VALUES = 5


def batch_tiles(batch: Batch, count: int) -> list[Tile]:
    """Tiles of the first real rows. A batch of nothing but filler shows that, marked as such."""
    origin, real_rows = origin_of(batch), _row_count(batch) - batch.pad
    rows = min(real_rows or batch.pad, count)
    arrays = flattened(batch.images)[0]
    outputs = origin.outputs if len(origin.outputs) == len(arrays) else [None] * len(arrays)
    views = [view for array, output in zip(arrays, outputs, strict=True) for view in rgb_views(array, output, rows)]
    zoom = natural_zoom(max(max(view.shape[1:3]) for view in views), _MOST_SIDE)
    labels = [on_host(array[:rows]) for array in _as_list(batch.labels)] or [np.empty((rows, 0))]
    masks = _masks(labels, views)
    has_boxes = labels[0].ndim == 3 and labels[0].dtype.kind == "f" and labels[0].shape[2] >= _LEAST_BOX_VALUES
    has_boxes &= origin.label_kind != "vector"
    captions = [""] * rows if batch.labels is None else _label_captions(batch, labels[0], origin)
    metas = batch.meta or [{}] * rows

    tiles = []
    for row in range(rows):
        own_masks = [None if mask is None else mask[row] for mask in masks]
        ids = sorted({int(id) for mask in own_masks if mask is not None for id in np.unique(mask)})
        objects = labels[0][row] if has_boxes else None
        caption = objects_text(objects) if objects is not None else ids_text(ids) if ids else captions[row]
        lines = [f"key {batch.keys[row]}" + " (filler)" * (not real_rows), caption, *meta_lines(metas[row])]
        images = [scaled(view[row], mask, zoom) for view, mask in zip(views, own_masks, strict=True)]
        tiles.append(Tile(images, lines, objects, ids))
    return tiles


def _as_list(arrays: Any) -> list[Any]:
    is_several = isinstance(arrays, list | tuple) and all(getattr(each, "ndim", 0) for each in arrays)
    return [] if arrays is None else list(arrays) if is_several else [arrays]


def _row_count(batch: Batch) -> int:
    counts = [len(array) for array in (*flattened(batch.images)[0], *_as_list(batch.labels))]
    if set(counts) != {len(batch.keys)}:
        raise ValueError(
            f"the batch's images and labels have {counts} rows, and its keys {len(batch.keys)}. Give all one length."
        )
    if not len(batch.keys):
        raise ValueError("the batch has no rows. Show it before trim(), or show another.")
    return len(batch.keys)


def _masks(labels: list[NDArray[Any]], views: list[NDArray[np.uint8]]) -> list[NDArray[Any] | None]:
    """Each view's masks: its own, or the only ones if they have its size."""
    if labels[0].ndim != 3 or labels[0].dtype.kind == "f":
        return [None] * len(views)
    own = labels if len(labels) == len(views) else labels[:1] * len(views)
    masks = [mask if mask.shape == view.shape[:3] else None for mask, view in zip(own, views, strict=True)]
    if all(mask is None for mask in masks):
        sizes = f"{own[0].shape[2]}x{own[0].shape[1]}, and its images {views[0].shape[2]}x{views[0].shape[1]}"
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
