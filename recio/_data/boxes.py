"""A column of boxes as a source gives them, and the way to a record's detection label."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from recio import _native
from recio._data.cells import Cells, RowError
from recio._data.headers import Header, upright_objects
from recio._data.labels import Spelling, whole_labels
from recio._errors import FormatError

_WELL_OUTSIDE, _FAR_OUTSIDE = 0.05, 0.5  # of the image's side
_TELLING_BOXES = 8


@dataclass(frozen=True)
class Boxes:
    """`struct box_column` of csrc/batch/table.h: rows of a class, four corners and any extras, image by image."""

    values: NDArray[np.float32]
    bounds: NDArray[np.int64]
    in_pixels: bool
    sizes: NDArray[np.int32] | None  # the width and height that the source claims for each image, or 0
    classes: list[str] | None
    are_stored: bool = False  # known to be those of the image as stored, whatever its EXIF orientation

    def __getitem__(self, row: int) -> NDArray[np.float32]:
        return self.values[self.bounds[row] : self.bounds[row + 1]]

    def claimed_size(self, row: int) -> tuple[int, int] | None:
        return None if self.sizes is None or not self.sizes[row, 0] else tuple(self.sizes[row].tolist())

    def fractions(self, row: int, size: tuple[int, int]) -> NDArray[np.float32]:
        objects = self[row].copy()
        objects[:, 1:5] /= np.maximum(np.float32(size * 2), 1) if self.in_pixels else 1  # type: ignore[arg-type]
        return objects

    def stored(self, row: int, header: Header, is_upright: bool) -> NDArray[np.float32]:
        """As fractions of the stored image, clipped to it, and without those that then have no area."""
        size = header.upright_size if is_upright else header[:2]
        if header.width and (claimed := self.claimed_size(row)) not in (None, size):
            sizes = "{}x{}, but its boxes are for {}x{}".format(*size, *claimed or ())
            raise FormatError(f"the image is {sizes}. Correct its width and height, and its boxes with them.")
        return upright_objects(clipped(self.fractions(row, size)), header.way_back if is_upright else 1)

    def for_core(self) -> tuple[Any, ...]:
        values = self.values if len(self.values) else np.zeros(1, np.float32)
        return values, self.bounds, self.values.shape[1], self.in_pixels, self.sizes


def boxes_from(
    count: int,
    owners: Any,
    kinds: Cells,
    corners: Any,
    classes: list[str] | None,
    *,
    in_pixels: bool = True,
    sizes: Any = None,
    spelling: Spelling = "names",
) -> Boxes:
    """From each box's image, class and corners. The row of a RowError is the box's place in those."""
    owners, with_extras = np.asarray(owners, np.int64), np.asarray(corners, np.float32)
    numbers = whole_labels(kinds, classes, "", spelling) if len(owners) else None
    values = np.column_stack([numbers.values, with_extras]) if numbers else np.empty((0, 5), np.float32)
    is_sound = np.isfinite(values).all(1) & (values[:, 1:3] <= values[:, 3:5]).all(1)
    for box in np.flatnonzero(~is_sound | (values[:, 0] % 1 != 0) | (values[:, 0] < 0))[:1]:
        shown = " ".join(f"{value:g}" for value in values[box, :5])
        raise RowError(box, f"has the box {shown}, which is not a class from 0 and finite xmin, ymin, xmax, ymax")
    counts = np.bincount(owners, minlength=count)
    if counts.max() * values.shape[1] >= _native.MAX_LABELS - 2:
        raise RowError(np.argmax(owners == counts.argmax()), "has more boxes than a record holds; cut it into tiles")
    if (np.diff(owners) < 0).any():
        values = values[np.argsort(owners, kind="stable")]
    claimed = None if sizes is None else np.array(sizes, np.int32, order="C").reshape(count, 2)
    return Boxes(
        np.ascontiguousarray(values),
        np.append(0, np.cumsum(counts)),
        in_pixels,
        claimed,
        numbers.classes if numbers else classes,
    )


def clipped(objects: NDArray[Any]) -> NDArray[Any]:
    objects[:, 1:5] = objects[:, 1:5].clip(0, 1)
    return np.asarray(objects[(objects[:, 1:3] < objects[:, 3:5]).all(1)])


def detection_label(objects: NDArray[Any], header: Any = ()) -> NDArray[np.float32]:
    """MXNet refuses one that is only a header, so an image without objects gets one of all -1."""
    rows = objects if len(objects) else np.full((1, objects.shape[1]), -1)
    return np.concatenate([[2 + np.size(header), objects.shape[1]], np.ravel(header), rows.ravel()]).astype(np.float32)


def wrong_units(boxes: Boxes, sizes: dict[int, tuple[int, int]]) -> str | None:
    """What shows, in the rows whose sizes these are, that the numbers mean something else than they are taken for."""
    if boxes.in_pixels and len(corners := boxes.values[:, 1:5]) and corners.max() < 2 and (corners % 1).any():
        return "its boxes all lie within the first pixel, as fractions of the image would"
    sampled = np.concatenate([boxes.values[:0], *(boxes.fractions(row, size) for row, size in sizes.items())])
    overshoot = np.abs(sampled[:, 1:5] - 0.5).max(1, initial=0) - 0.5
    if 2 * np.sum(overshoot > (_WELL_OUTSIDE if len(sampled) >= _TELLING_BOXES else _FAR_OUTSIDE)) > len(sampled):
        return "most of its boxes reach well beyond their image, as those in another form or for another size would"
    return None
