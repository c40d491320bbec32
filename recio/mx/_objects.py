"""Geometry of detected objects: rows of class, xmin, ymin, xmax, ymax and extras."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

Objects = NDArray[np.float32]
Window = tuple[float, float, float, float]  # left, top, right, bottom, as fractions of the image
NO_DETECTION_LABEL = "its label is no detection label (header width, object width of 5 or more, whole objects)"


def with_area(objects: Objects) -> Objects:
    return objects[(objects[:, 3] > objects[:, 1]) & (objects[:, 4] > objects[:, 2])]


def mirrored(objects: Objects) -> Objects:
    result = objects.copy()
    result[:, [1, 3]] = 1 - objects[:, [3, 1]]
    return result


def areas(boxes: NDArray[Any]) -> NDArray[Any]:
    return np.asarray(np.maximum(boxes[..., 2:] - boxes[..., :2], 0).prod(axis=-1))


def overlaps(objects: Objects, window: Window) -> NDArray[Any]:
    return areas(np.clip(objects[:, 1:5], window[:2] * 2, window[2:] * 2))


def seen_through(objects: Objects, window: Window) -> Objects:
    """The window may reach beyond the image."""
    corner, size = np.array(window[:2] * 2), np.array([window[2] - window[0], window[3] - window[1]] * 2)
    result = objects.copy()
    result[:, 1:5] = ((objects[:, 1:5] - corner) / size).clip(0, 1)
    return result
