"""Detection labels: A, B, the rest of a header of A values, then objects of B values each.

An object is its class, xmin, ymin, xmax, ymax as fractions of the image, and any extras. A loader's workers read
them in csrc/batch/labels.c.
"""

import numpy as np
from numpy.typing import NDArray

_LEAST_OBJECT_WIDTH = 5


def parse_objects(label: NDArray[np.float32]) -> NDArray[np.float32] | None:
    """The objects, or None if this is no detection label."""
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
