"""A folder of class folders, read in place, as a part of a data set."""

import contextlib
import os
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from recio import _native
from recio._caching import cached_property
from recio._datasets.class_folders import NoImagesError, list_folder, read_image_file, warn_of_other_numbers
from recio._datasets.keys import ConsecutiveKeys
from recio._datasets.part import Part
from recio._datasets.record_index import RecordIndex
from recio._datasets.shared_array import SharedOnSpawn
from recio._errors import FormatError, LocatedError
from recio._recordio.frames import ImageFields, framed_size, pack_image
from recio._recordio.opening import sampled_rows


class FolderPart(Part):
    """Its rows are the records that `recio pack` would make. A row's offset is that of its file's name in one array."""

    path: Path
    absolute_path: Path

    def __init__(self, path: Path) -> None:
        super().__init__(path)
        try:
            self._classes, paths = list_folder(path)
        except NoImagesError:
            problem = "this folder holds no .rec, and no images at any depth. Name a folder with either, or the .rec."
            raise FormatError(problem, path) from None
        warn_of_other_numbers(path, self._classes)
        root_length = len(os.path.join(path, ""))
        names = b"".join(os.fsencode(name[root_length:]) + b"\0" for own in paths for name in own)
        self._names = SharedOnSpawn(np.frombuffer(names, np.uint8))
        self._labels = SharedOnSpawn(np.repeat(np.arange(len(paths), dtype=np.float32), list(map(len, paths))))
        offsets = np.append(0, np.flatnonzero(self._names.array == 0)[:-1] + 1)
        self._set_index(RecordIndex(ConsecutiveKeys(0, len(offsets)), offsets))
        # As for the packed file, since shuffle="blocks" depends on it.
        sizes = [framed_size(self._image_bytes(row)) for row in sampled_rows(offsets)]
        self.typical_record_bytes = sum(sizes) // len(sizes)

    @cached_property
    def size(self) -> int:  # type: ignore[override]
        return sum(map(self._image_bytes, range(len(self))))

    @property
    def nbytes(self) -> int:
        return self._names.array.nbytes + self._labels.array.nbytes

    def place_of(self, row: int) -> tuple[Path, None]:
        return self.path / self._name(row), None

    def payload(self, row: int) -> bytes:
        return pack_image(*self.record(row))

    def record(self, row: int) -> ImageFields:
        try:
            data = read_image_file(self.absolute_path / self._name(row))
        except LocatedError as error:
            problem = f"{error.args[0]} Restore or remove the file."
            raise FormatError(problem, self.place_of(row)[0], self.key_at(row)) from None
        return float(self._labels.array[row]), row, 0, data

    def first_labels(self) -> NDArray[np.float32]:
        return self._labels.array

    def classes(self) -> list[str]:
        return self._classes

    def checksum(self, so_far: int) -> int:
        return _native.crc32c(self._labels.array, _native.crc32c(self._names.array, so_far))

    def for_core(self) -> tuple[Any, ...]:
        root = os.fsencode(os.path.join(self.absolute_path, ""))
        return "folder", len(self), self.typical_record_bytes, (root, self._names.array, self._labels.array)

    def release(self) -> None:
        """No file stays open."""

    def _name(self, row: int) -> str:
        end = self.offsets[row + 1] if row + 1 < len(self) else len(self._names.array)
        return os.fsdecode(self._names.array[self.offsets[row] : end - 1].tobytes())

    def _image_bytes(self, row: int) -> int:
        with contextlib.suppress(OSError):  # reported when the image is read
            return os.stat(os.path.join(self.absolute_path, self._name(row))).st_size
        return 0
