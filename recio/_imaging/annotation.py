"""Annotations: the boxes or the segmentation map of one image, while Python has them."""

from typing import Any, NamedTuple

import numpy as np
from numpy.typing import ArrayLike, NDArray

from recio import _native

NAMES = ("", "boxes", "segmentation")  # `enum annotation_kind` of csrc/batch/sample.h
BOXES, MAP = 1, 2

Described = tuple[int, _native.Memory, int, int, int]  # its kind, values, rows, columns and fill


class Annotation(NamedTuple):
    kind: int
    values: NDArray[Any]  # float32 objects x their values, or int32 height x width
    fill: int = 0  # of a map

    @classmethod
    def from_core(cls, described: Described | None) -> "Annotation | None":
        if described is None:
            return None
        kind, memory, rows, columns, fill = described
        return cls(kind, np.ndarray((rows, columns), np.int32 if kind == MAP else np.float32, memory), fill)

    def with_result(self, result: ArrayLike, image_shape: tuple[int, ...]) -> "Annotation":
        """With the values that a user's step has returned, beside an image of this shape."""
        values = np.asarray(result)
        if self.kind == MAP:
            return self._replace(values=_checked_ids(values, image_shape[:2]))
        return self._replace(values=_checked_boxes(values, self.values.shape[1]))


def _checked_ids(ids: NDArray[Any], shape: tuple[int, ...]) -> NDArray[np.int32]:
    if ids.dtype.kind not in "biu" or ids.shape not in (shape, (*shape, 1)):
        raise TypeError(f"the segmentation must be integers of its image's shape {shape}, not {ids.dtype} {ids.shape}")
    lowest, highest = int(ids.min()), int(ids.max())
    if lowest < -_native.ID_LIMIT or highest >= _native.ID_LIMIT:
        raise ValueError(
            f"the segmentation has ids from {lowest} to {highest}; keep their size below {_native.ID_LIMIT}"
        )
    return np.ascontiguousarray(ids.reshape(shape), np.int32)


def _checked_boxes(boxes: NDArray[Any], width: int) -> NDArray[np.float32]:
    if boxes.size and (boxes.dtype.kind not in "iuf" or boxes.shape[1:] != (width,)):
        raise TypeError(
            f"the boxes must be rows of {width} numbers, as they came (class, xmin, ymin, xmax, ymax, any extras), "
            f"not {boxes.dtype} {boxes.shape}"
        )
    boxes = np.ascontiguousarray(boxes.reshape(-1, width), np.float32)
    if not np.isfinite(boxes[:, 1:5]).all():
        raise ValueError("the boxes have a corner that is no finite number")
    return boxes
