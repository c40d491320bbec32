"""Annotations: the boxes, the segmentation map or the second picture of one image, while Python has them."""

from typing import Any, NamedTuple

import numpy as np
from numpy.typing import ArrayLike, NDArray

from recio import _native

NAMES = ("", "boxes", "segmentation", "paired")  # `enum annotation_kind` of csrc/batch/sample.h
BOXES, MAP, PAIR = 1, 2, 3

Pixels = NDArray[np.uint8]  # height x width x channels
Described = tuple[int, _native.Memory, int, int, int]  # its kind, values, rows, columns and fill


class Annotation(NamedTuple):
    kind: int
    values: NDArray[Any]  # float32 objects x their values, int32 height x width, or Pixels
    fill: int = 0  # of a map

    @classmethod
    def from_core(cls, described: Described | None) -> "Annotation | None":
        if described is None:
            return None
        kind, memory, rows, columns, fill = described
        if kind == PAIR:
            return cls(kind, np.frombuffer(memory, np.uint8).reshape(-1, rows, columns).transpose(1, 2, 0).copy())
        return cls(kind, np.ndarray((rows, columns), np.int32 if kind == MAP else np.float32, memory), fill)

    @property
    def size(self) -> tuple[int, int]:
        """A picture's width and height."""
        return self.values.shape[1], self.values.shape[0]

    def with_result(self, result: ArrayLike) -> "Annotation":
        """With the values that a user's step has returned."""
        values = np.asarray(result)
        if self.kind == PAIR:
            return self._replace(values=_checked_pixels(values))
        return self._replace(
            values=_checked_ids(values) if self.kind == MAP else _checked_boxes(values, self.values.shape[1])
        )

    def check_fits(self, shape: tuple[int, ...]) -> None:
        if self.kind == MAP and self.values.shape != shape:
            raise TypeError(f"the segmentation must be integers of its image's shape {shape}, not {self.values.shape}")
        if self.kind == PAIR and abs(self.size[0] * shape[0] - self.size[1] * shape[1]) > sum(shape):
            raise TypeError(f"`paired` must have the aspect ratio of its image's {shape}, not {self.values.shape[:2]}")


def _checked_pixels(pixels: NDArray[Any]) -> Pixels:
    if pixels.dtype != np.uint8 or pixels.ndim < 2 or pixels.shape[2:] not in ((), (1,), (3,)) or not pixels.size:
        raise TypeError(
            f"`paired` must be uint8 of height x width x 1 or 3 channels, not {pixels.dtype} {pixels.shape}"
        )
    return np.ascontiguousarray(np.atleast_3d(pixels))


def _checked_ids(ids: NDArray[Any]) -> NDArray[np.int32]:
    if ids.dtype.kind not in "biu" or ids.ndim < 2 or ids.shape[2:] not in ((), (1,)) or not ids.size:
        raise TypeError(f"the segmentation must be integers of its image's shape, not {ids.dtype} {ids.shape}")
    lowest, highest = int(ids.min()), int(ids.max())
    if lowest < -_native.ID_LIMIT or highest >= _native.ID_LIMIT:
        raise ValueError(
            f"the segmentation has ids from {lowest} to {highest}; keep their size below {_native.ID_LIMIT}"
        )
    return np.ascontiguousarray(ids.reshape(ids.shape[:2]), np.int32)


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
