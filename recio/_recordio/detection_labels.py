"""Detection labels: A, B, the rest of a header of A values, then objects of B values each.

An object is its class, xmin, ymin, xmax, ymax as fractions of the image, and any extras. A loader's workers read
them in csrc/batch/labels.c.
"""

from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray

_LEAST_OBJECT_WIDTH = 5
# Annotation tools round, and so overshoot the image a little.
_BOX_TOLERANCE = 0.01


def object_width(label: Sequence[float] | NDArray[np.float32]) -> int | None:
    """The values of each object, or None if this is no detection label."""
    if len(label) < 2:
        return None
    header, width = float(label[0]), float(label[1])
    if not (header.is_integer() and width.is_integer() and 2 <= header <= len(label)):
        return None
    return int(width) if _LEAST_OBJECT_WIDTH <= width <= 2**16 and (len(label) - header) % width == 0 else None


def parse_objects(label: NDArray[np.float32]) -> NDArray[np.float32] | None:
    """The objects, or None if this is no detection label."""
    width = object_width(label)
    return None if width is None else label[int(label[0]) :].reshape(-1, width)


def are_detection_labels(sample: Sequence[NDArray[np.float32]]) -> bool:
    """Whether most are. A bare header counts only beside longer labels, as it could be any two numbers."""
    fitting = [label for label in sample if object_width(label)]
    return len(fitting) > len(sample) / 2 and any(len(label) > 2 for label in fitting)


def real_objects(objects: NDArray[np.float32]) -> NDArray[np.float32]:
    """Lists give an image without objects one whose class and corners are all -1."""
    with np.errstate(invalid="ignore"):  # damage can make a signalling NaN
        return np.asarray(objects[(objects[:, :_LEAST_OBJECT_WIDTH] != -1).any(axis=1)])


def box_problem(objects: NDArray[np.float32]) -> str | None:
    """What is wrong with the first box that is not two corners within the image."""
    low, high = -_BOX_TOLERANCE, 1 + _BOX_TOLERANCE
    for box in real_objects(objects)[:, 1:5].tolist():
        if not (low <= box[0] <= box[2] <= high and low <= box[1] <= box[3] <= high):
            corners = " ".join(f"{value:g}" for value in box)
            return f"has the box {corners}, which should be xmin, ymin, xmax, ymax as fractions of the image"
    return None
