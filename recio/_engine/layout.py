"""Where a batch's pictures lie in its memory, and the arrays that they make. csrc/batch/layout.h is the other side."""

import math
from collections.abc import Sequence
from typing import Any, Literal, NamedTuple

import numpy as np
from numpy.typing import NDArray

from recio import _native
from recio._transforms.output import Output
from recio._transforms.programs import Size

Stack = bool | Literal["pad"]
STACKS: tuple[Stack, ...] = (True, "pad", False)  # `enum stacking`
# `struct placement`: what one row has in one region. The sizes are width and height.
PLACEMENT = np.dtype([("size", "i4", 2), ("original", "i4", 2), ("matrix", "f4", (2, 3))])

_ALIGNMENT = 256


class Region(NamedTuple):
    """The rows of one output: `struct region`. Unless the rows are equal, its size is the most that they may have."""

    width: int
    height: int
    offset: int
    row_bytes: int
    erasures_offset: int  # -1, unless a GPU is to erase after it has normalised
    pixel_bytes: int = 1

    def end(self, rows: int) -> int:
        if self.erasures_offset < 0:
            return self.offset + rows * self.row_bytes
        return self.erasures_offset + rows * _native.ERASURES_BYTES


class Piece(NamedTuple):
    """One array in a batch's memory."""

    shape: tuple[int, ...]
    offset: int


class Maps(NamedTuple):
    """The format of segmentation maps, which answers as an Output does."""

    element_type: str
    most_erasures: int = 0

    @property
    def storage(self) -> np.dtype[Any]:
        return np.dtype(self.element_type)

    @property
    def pixel_bytes(self) -> int:
        return self.storage.itemsize

    def shape(self, width: int, height: int) -> tuple[int, ...]:
        return height, width


Format = Output | Maps


def regions_for(formats: Sequence[Format], sizes: Sequence[Size], rows: int) -> tuple[Region, ...]:
    """One after another. Maps of int64 have memory of their own."""
    regions: list[Region] = []
    for format, size in zip(formats, sizes, strict=True):
        offset = aligned(regions[-1].end(rows)) if regions and not has_own_memory(format) else 0
        row_bytes = math.prod(format.shape(*size)) * format.storage.itemsize
        erases_later = format.most_erasures and format.element_type == "uint8"
        erasures_offset = aligned(offset + rows * row_bytes) if erases_later else -1
        regions.append(Region(*size, offset, row_bytes, erasures_offset, format.pixel_bytes))
    return tuple(regions)


def has_own_memory(format: Format) -> bool:
    """At 8 bytes a pixel, maps are written only when their batch is delivered."""
    return format == Maps("int64")


def pieces_of(format: Format, region: Region, stack: Stack, sizes: NDArray[Any]) -> Piece | list[Piece]:
    """`sizes` has each row's height and width."""
    if stack:
        height, width = sizes.max(0).tolist() if stack == "pad" else (region.height, region.width)
        return Piece((len(sizes), *format.shape(width, height)), region.offset)
    return [
        Piece(format.shape(width, height), region.offset + row * region.row_bytes)
        for row, (height, width) in enumerate(sizes.tolist())
    ]


def aligned(size: int) -> int:
    return -(-size // _ALIGNMENT) * _ALIGNMENT
