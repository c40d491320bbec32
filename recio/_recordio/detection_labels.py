"""Detection labels: A, B, the rest of a header of A values, then objects of B values each.

An object is its class, xmin, ymin, xmax, ymax as fractions of the image, and any extras.
"""

from typing import Any

import numpy as np
from numpy.typing import NDArray

_LEAST_OBJECT_WIDTH = 5
# Rounding leaves up to this much of a box that only touches the edge of a crop.
_SLIVER = 1e-5


def parse_objects(label: NDArray[np.float32]) -> NDArray[np.float32] | None:
    """None if this is no detection label."""
    header, width = [*label[:2].tolist(), 0.0][:2]
    if not (
        header.is_integer()
        and width.is_integer()
        and 2 <= header <= len(label)
        and _LEAST_OBJECT_WIDTH <= width <= 2**16
    ):
        return None
    values = label[int(header) :]
    return None if len(values) % width else values.reshape(-1, int(width))


def move_boxes(objects: NDArray[np.float32], traces: NDArray[Any]) -> NDArray[np.bool_]:
    """Moves and clips each object as its trace says its image went. Returns which are still in view."""
    with np.errstate(invalid="ignore"):  # damage can make a signalling NaN
        stored = objects[:, 1:5].astype(np.float64).reshape(-1, 2, 2)  # corner, axis
    visible = (stored[:, 1] > stored[:, 0]).all(axis=1)
    stored = np.where(traces["transposed"][:, None, None], stored[..., ::-1], stored)
    scale, offset, low, high = (traces["mappings"][:, None, :, part] for part in range(4))
    moved = np.sort(np.clip(stored * scale + offset, low, high), axis=1).astype(np.float32)
    objects[:, 1:5] = moved.reshape(-1, 4)
    return np.asarray(visible & (moved[:, 1] - moved[:, 0] > _SLIVER).all(axis=1))
