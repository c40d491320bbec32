"""An image's size and EXIF orientation, and turning its boxes and map with it."""

from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from recio._codecs.pillow_codec import describe_image

# What each orientation does to the stored pixels: whether it transposes, and then flips across and down.
_TURNS = {2: (0, 1, 0), 3: (0, 1, 1), 4: (0, 0, 1), 5: (1, 0, 0), 6: (1, 1, 0), 7: (1, 1, 1), 8: (1, 0, 1)}


class Header(NamedTuple):
    """The size is that of the stored image, and 0 if it cannot be read."""

    width: int
    height: int
    orientation: int = 1

    @property
    def upright_size(self) -> tuple[int, int]:
        return (self.height, self.width) if self.orientation > 4 else (self.width, self.height)

    @property
    def way_back(self) -> int:
        """The orientation that turns the upright image into the stored one."""
        return {6: 8, 8: 6}.get(self.orientation, self.orientation)

    def shows_upright(self, size: tuple[int, int]) -> bool | None:
        """Whether labels for this width and height were drawn on the upright image. None if the size cannot tell."""
        is_upright, is_stored = size == self.upright_size, size == self[:2]
        return None if is_upright == is_stored else is_upright


def header_of(image: bytes) -> Header:
    return Header(*describe_image(image)[:3])


def upright_map(ids: NDArray[Any], orientation: int) -> NDArray[Any]:
    transposes, across, down = _TURNS.get(orientation, (0, 0, 0))
    return (ids.swapaxes(0, 1) if transposes else ids)[:: -1 if down else 1, :: -1 if across else 1]


def upright_objects(objects: NDArray[Any], orientation: int) -> NDArray[Any]:
    """Rows of a class, corners as fractions, and any extras. One whose corners are -1 stays so."""
    transposes, across, down = _TURNS.get(orientation, (0, 0, 0))
    left, top, right, bottom = objects[:, [2, 1, 4, 3] if transposes else [1, 2, 3, 4]].T
    left, right = (1 - right, 1 - left) if across else (left, right)
    top, bottom = (1 - bottom, 1 - top) if down else (top, bottom)
    turned = np.column_stack([objects[:, 0], left, top, right, bottom, objects[:, 5:]])
    return np.where(objects[:, 3:4] == -1, objects, turned)
