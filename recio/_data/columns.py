"""Columns of encoded images: where each row's bytes lie. Their errors name no file."""

import contextlib
import functools
import io
import os
from abc import ABC, abstractmethod
from collections.abc import Callable
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray
from PIL import Image

from recio import _native
from recio._caching import cached_property
from recio._data.cells import ArrowCells, Cells, RowError, Texts
from recio._data.headers import Header, header_of
from recio._data.segmentation import stored_map
from recio._errors import FormatError
from recio._recordio.frames import IMAGE_HEADER, MAX_PAYLOAD_BYTES

IN_PYTHON, IN_MEMORY, IN_FILES, IN_STORAGE, NO_COLUMN = range(5)  # `enum column_kind` of csrc/batch/table.h
MOST_IMAGE_BYTES = MAX_PAYLOAD_BYTES - IMAGE_HEADER.size
_JPEG_HEADER_BYTES = 16 << 10  # most end within it


class Column(ABC):
    """By default the workers ask Python for each row."""

    is_streamed = False  # its rows are slow to reach, except in their order
    shape = (0, 0, 0)  # the width, height and channels of rows that are pixels
    nbytes = 0  # besides what the user gave

    @abstractmethod
    def __len__(self) -> int: ...

    @abstractmethod
    def read(self, row: int) -> bytes: ...

    def size(self, row: int) -> int:
        with contextlib.suppress(FormatError):  # reported when its turn comes
            return len(self.read(row))
        return 0

    def header(self, row: int) -> Header:
        return header_of(self.read(row))

    def known_headers(self) -> NDArray[Any] | None:
        """Each row's width, height and orientation, if they need not be read."""
        return np.broadcast_to([*self.shape[:2], 1], (len(self), 3)) if self.shape[0] else None

    def checksum(self, so_far: int) -> int:
        """Continues the data set's fingerprint."""
        return _native.crc32c(np.array([len(self), self.size(0)]), so_far)

    def for_core(self) -> tuple[Any, ...]:
        return (IN_PYTHON,)


class Files(Column):
    """Paths, of which those that are not absolute start at a root."""

    def __init__(self, root: Path, names: Texts) -> None:
        if names.has_zeros:
            raise RowError(next(row for row, name in enumerate(names) if "\0" in name), "has a NUL in its path")
        self.root, self.names, self.nbytes = root, names, len(names.data) + 8 * len(names)
        self.start = os.path.join(root.absolute(), "")  # the working directory may change

    def __len__(self) -> int:
        return len(self.names)

    def path(self, row: int) -> str:
        return os.path.join(self.start, self.names[row])

    def read(self, row: int) -> bytes:
        return read_file(self.path(row))

    def size(self, row: int) -> int:
        with contextlib.suppress(OSError):
            return os.stat(self.path(row)).st_size
        return 0

    def header(self, row: int) -> Header:
        start = read_file(self.path(row), _JPEG_HEADER_BYTES)
        return found if start.startswith(b"\xff\xd8") and (found := header_of(start)).width else super().header(row)

    def checksum(self, so_far: int) -> int:
        return _native.crc32c(self.names.data, so_far)

    def for_core(self) -> tuple[Any, ...]:
        return IN_FILES, os.fsencode(self.start), self.names.data, self.names.bounds


class Buffers(Column):
    """Bytes in a list, or in the buffers of an Arrow column. The workers get their addresses."""

    def __init__(self, cells: list[bytes | None] | ArrowCells) -> None:
        self.cells, self.nbytes = cells, 16 * len(cells)

    def __reduce__(self) -> tuple[Any, ...]:
        return Buffers, (self.cells,)

    def __len__(self) -> int:
        return len(self.cells)

    def read(self, row: int) -> bytes:
        if (data := self.cells[row]) is None:
            raise FormatError("it has no bytes. Embed the file, or leave the row out.")
        return data

    def checksum(self, so_far: int) -> int:
        return _native.crc32c(self._places[1], so_far)

    def for_core(self) -> tuple[Any, ...]:
        return IN_MEMORY, b"", None, *self._places

    @cached_property
    def _places(self) -> tuple[NDArray[np.int64], NDArray[np.int64]]:
        if isinstance(self.cells, list):
            addresses = [np.frombuffer(data or b"", np.uint8).ctypes.data for data in self.cells]
            return np.array(addresses), np.array([-1 if data is None else len(data) for data in self.cells])
        starts, sizes = [], []
        for chunk in filter(len, self.cells.column.chunks):
            _, offsets, data = chunk.buffers()
            kind = np.int64 if str(chunk.type) == "large_binary" else np.int32
            bounds = np.frombuffer(offsets, kind, len(chunk) + 1, chunk.offset * kind().itemsize).astype(np.int64)
            lengths = np.diff(bounds)
            if bounds[0] < 0 or lengths.min() < 0 or bounds[-1] > (data.size if data else 0):
                raise FormatError("an Arrow array of the data set is damaged. Make or download it again.")
            starts.append(bounds[:-1] + (data.address if data else 0))
            sizes.append(np.where(np.array(chunk.is_null()), -1, lengths) if chunk.null_count else lengths)
        return np.concatenate(starts), np.concatenate(sizes)


class Pixels(Column):
    """Decoded images. The workers read one array of gray or RGB bytes in place; all else reaches them as a PNG."""

    def __init__(self, cells: Cells) -> None:
        self.cells = cells
        if isinstance(cells, np.ndarray) and cells.dtype == np.uint8 and cells.shape[3:] in ((), (1,), (3,)):
            self.cells = np.ascontiguousarray(cells)
            self.shape = cells.shape[2], cells.shape[1], self.cells[0, 0, 0].size

    def __len__(self) -> int:
        return len(self.cells)

    def read(self, row: int) -> bytes:
        if not isinstance(image := self.cells[row], Image.Image):
            pixels = np.asarray(image)
            image = Image.fromarray(pixels[..., 0] if pixels.shape[2:] == (1,) else pixels)
        exif, buffer = image.getexif(), io.BytesIO()
        image = image.convert("RGB") if image.mode in ("CMYK", "YCbCr") else image
        image.save(buffer, "PNG", compress_level=1, **{"exif": exif} if exif else {})
        return buffer.getvalue()

    def header(self, row: int) -> Header:
        return Header(*self.shape[:2]) if self.shape[0] else super().header(row)

    def checksum(self, so_far: int) -> int:
        rows = np.linspace(0, len(self) - 1, 16).astype(int)
        return _native.crc32c(b"".join(np.asarray(self.cells[row]).tobytes() for row in rows), so_far)

    def for_core(self) -> tuple[Any, ...]:
        return (IN_MEMORY, b"", self.cells, None, None, self.cells[0].size) if self.shape[0] else (IN_PYTHON,)


class Computed(Column):
    """What a function makes of each row."""

    def __init__(self, count: int, make: Callable[[int], bytes]) -> None:
        self._count, self._make = count, make

    def __len__(self) -> int:
        return self._count

    def read(self, row: int) -> bytes:
        return self._make(row)


def column_of(name: str, cells: Cells, root: Path, holds_ids: bool = False) -> Column:
    """For a user's paths, bytes or pixels. Hugging Face's images are dicts of `bytes` and `path`."""
    if isinstance(cells, ArrowCells):
        column = cells.column
        if str(column.type).startswith("struct<") and column.type.get_field_index("bytes") >= 0:
            fields = dict(zip((field.name for field in column.type), column.flatten(), strict=True))
            has_only_paths = fields["bytes"].null_count == len(column) and "path" in fields
            column = fields["path" if has_only_paths else "bytes"]
        if "binary" in str(column.type).partition("<")[0]:
            return Buffers(ArrowCells(column if str(column.type) == "binary" else column.cast("large_binary")))
        cells = list(ArrowCells(column))
    if isinstance(cells, list) and all(isinstance(cell, dict) for cell in cells):
        cells = [cell.get("bytes") or cell.get("path") for cell in cells]
    if isinstance(cells, Texts) or all(isinstance(cell, str) for cell in cells):
        return Files(root, cells if isinstance(cells, Texts) else Texts(cells))
    if all(isinstance(cell, bytes | bytearray | memoryview | None) for cell in cells) and any(cells):
        return Buffers([None if cell is None else bytes(cell) for cell in cells])
    for row, cell in enumerate(cells[:1] if isinstance(cells, np.ndarray) else cells):
        if cell is None or isinstance(cell, str | float):
            raise RowError(next(row for row, each in enumerate(cells) if not isinstance(each, str)), f"has no {name}")
        pixels = np.empty((1, 1), np.uint8) if isinstance(cell, Image.Image) else np.asarray(cell)
        is_ids = holds_ids and pixels.dtype.kind in "biu" and pixels.ndim == 2
        if (
            not (is_ids or pixels.dtype == np.uint8)
            or pixels.ndim not in (2, 3)
            or pixels.shape[2:] > (4,)
            or not pixels.size
        ):
            found = f"{pixels.dtype.name} of shape {pixels.shape}"
            raise RowError(row, f"has {found} as its {name}, not a path, bytes, or uint8 of (H, W) or (H, W, C)")
    is_array_of_ids = holds_ids and not isinstance(cells[0], Image.Image)
    return Computed(len(cells), functools.partial(_ids_as_png, cells)) if is_array_of_ids else Pixels(cells)


def _ids_as_png(cells: Cells, row: int) -> bytes:
    return stored_map(cells[row], Header(0, 0))


def read_file(path: str | Path, most: int = -1) -> bytes:
    try:
        if os.stat(path).st_size > MOST_IMAGE_BYTES or not os.path.isfile(path):
            raise FormatError("this is not a regular file below 512 MB, the most that a record holds.")
        with open(path, "rb") as file:
            return file.read(most)
    except (OSError, ValueError) as error:
        raise FormatError(
            f"cannot be read ({getattr(error, 'strerror', error)}). Restore or remove the file."
        ) from None
