"""The choices in decoding an image, and what the codecs in Python hand to the core."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from recio import _native
from recio._arguments import color as checked_color

AS_PILLOW, AS_OPENCV, AS_OPENCV_GRAY = range(3)  # `enum convention` of csrc/image/decoding.h
WHITE = 255

Background = int | Sequence[int] | None
ValueRange = Sequence[float] | None


@dataclass(frozen=True)
class Decoding:
    """How an image's bytes become upright gray or RGB pixels of 8 bits: `struct decoding` of the core."""

    exif: bool = False
    background: tuple[int, ...] | None = None  # RGB
    value_range: tuple[float, float] | None = None
    convention: int = AS_PILLOW
    draft: bool = False

    @classmethod
    def checked(cls, exif: bool, background: Background, value_range: ValueRange, color: str = "rgb") -> "Decoding":
        """From a user's arguments, whose background is in the order of `color`."""
        under = None if background is None else checked_color("background", background)[:: -1 if color == "bgr" else 1]
        if value_range is None:
            return cls(bool(exif), under)
        if np.shape(value_range) != (2,) or not 1e-300 < float(value_range[1]) - float(value_range[0]) < math.inf:
            raise ValueError(f"value_range must be (low, high), with low below high, not {value_range!r}")
        return cls(bool(exif), under, (float(value_range[0]), float(value_range[1])))

    def arguments(self) -> dict[str, Any]:
        """What gives it again, in RGB."""
        return {"exif": self.exif, "background": self.background, "value_range": self.value_range}

    def for_core(self) -> tuple[Any, ...]:
        background, value_range = self.background or (0, 0, 0), self.value_range or (0, 0)
        levels = bool(self.background), background, bool(self.value_range), value_range
        return self.convention, self.exif, *levels, self.draft


class Decoded(NamedTuple):
    pixels: NDArray[np.uint8]  # height x width x 1 or 3, with any strides
    orientation: int = 1


class UndecodableError(Exception):
    """An image that no codec can decode. Its text says what is wrong with the image."""


def orientation_in(exif: object, xmp: object = None) -> int:
    """As Pillow has it: XMP counts where EXIF says nothing."""
    stated = _native.exif_orientation(exif) if isinstance(exif, bytes) else 0
    return stated or (_native.xmp_orientation(xmp) if isinstance(xmp, bytes) else 0) or 1
