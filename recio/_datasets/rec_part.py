"""One .rec with its index and its .rix."""

import os
import warnings
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from recio._datasets.keys import compact_keys
from recio._datasets.shared_array import SharedOnSpawn
from recio._errors import REBUILD_INDEX, Failure, FormatError, Key, LocatedError
from recio._recordio import frames
from recio._recordio.idx import Index, read_idx
from recio._recordio.insightface import image_rows
from recio._recordio.opening import check_index, open_rec, scan_index
from recio._recordio.rix import Rix, UnusableRixError
from recio._storage.local_file import LocalFile
from recio._storage.overwriting import Landmarks, changed_error


class Part:
    """Rows are the image records that the index lists, in its order."""

    def __init__(self, path: Path, index: Index | None = None, use_rix: bool = True) -> None:
        self.path = path
        # A later change of the working directory must not change which file is reopened.
        self.absolute_path = path.absolute()
        file = self._open()
        self._file: LocalFile | None = file
        self.size = file.size
        idx = path.with_suffix(".idx")
        keys, offsets = index or (read_idx(idx) if os.path.lexists(idx) else scan_index(file))
        if not len(keys):
            raise FormatError(f"the index lists no records. {REBUILD_INDEX}.", idx)
        sampled_sizes = check_index(file, keys, offsets)
        self.typical_record_bytes = sum(sampled_sizes.values()) // len(sampled_sizes)
        self._landmarks = Landmarks(file, sampled_sizes)
        if (images := image_rows(file, keys, offsets)) is not None:
            keys, offsets = keys[images], offsets[images]
        self.has_metadata = images is not None
        if not len(keys):
            raise FormatError("the index lists only metadata, and no image. Use the full .idx.", idx)
        self.keys, self._offsets = compact_keys(keys), SharedOnSpawn(offsets)
        self._rix: Rix | None = None
        self._rix_rows: NDArray[Any] | None = None
        self.rix_problem: str | None = None
        self._wants_rix = use_rix and path.with_suffix(".rix").exists()
        self.rix()

    def __len__(self) -> int:
        return len(self.offsets)

    def __getstate__(self) -> dict[str, Any]:
        return {**vars(self), "_file": None, "_rix": None, "_rix_rows": None}

    @property
    def offsets(self) -> NDArray[np.int64]:
        return self._offsets.array

    @property
    def index_bytes(self) -> int:
        return self.offsets.nbytes + self.keys.nbytes + (0 if self._rix_rows is None else self._rix_rows.nbytes)

    def file(self) -> LocalFile:
        """Reopens the file after `release` or pickling."""
        if (file := self._file) is None:
            file = self._open()
            if file.size != self.size:
                raise changed_error(file)
            self._landmarks.check(file)
            self._file = file
        return file

    def check_not_overwritten(self, file: LocalFile) -> None:
        self._landmarks.check_if_modified(file)

    def rix(self) -> Rix | None:
        if (rix := self._rix) is None and self._wants_rix:
            try:
                rix = Rix(self.absolute_path.with_suffix(".rix"), self.file())
                self._rix_rows = rix.rows_of(self.offsets)
            except UnusableRixError as problem:
                self.give_up_rix(str(problem))
                return None
            self._rix = rix
        return rix

    def give_up_rix(self, problem: str) -> None:
        if self._wants_rix:
            self._wants_rix, self._rix, self._rix_rows = False, None, None
            self.rix_problem = problem
            warnings.warn(
                f"{self.path.with_suffix('.rix')} {problem}, so it is ignored and loading is slower. "
                f"Run `recio index {self.path}`.",
                stacklevel=2,
            )

    def release(self) -> None:
        self._file = self._rix = None

    def key_at(self, row: int) -> Key:
        key: Key = self.keys.at(np.array([row])).item()
        return key

    def rix_rows_at(self, rows: NDArray[np.int64]) -> NDArray[Any] | int:
        """For whoever holds the result of `rix`, even after `release`."""
        rix_rows = self._rix_rows
        return -1 if not self._wants_rix else rows if rix_rows is None else rix_rows[rows]

    def read(self, row: int) -> bytes:
        return frames.read_record(self.file(), int(self.offsets[row]), lambda: self.key_at(row))[0]

    def error(self, row: int, failure: Failure, remedy: str = "") -> LocatedError:
        return failure.error(self.path, self.key_at(row), int(self.offsets[row]), remedy)

    def first_labels(self) -> NDArray[np.float32]:
        if (rix := self.rix()) and rix.rec_is_untouched:
            try:
                labels = rix.column("labels")[self.rix_rows_at(np.arange(len(self)))]
                if not np.isnan(labels).any():  # NaN also marks a record that could not be read
                    return np.asarray(labels)
            except UnusableRixError as problem:
                self.give_up_rix(str(problem))
        return self.header_field("label", np.arange(len(self)))

    def header_field(self, name: str, rows: NDArray[np.int64]) -> NDArray[Any]:
        """A field of frames.SUMMARY, read from the records."""
        values = np.empty(len(rows), frames.SUMMARY[name])
        for start in range(0, len(rows), frames.CHUNK_RECORDS):
            chunk = rows[start : start + frames.CHUNK_RECORDS]
            _, fields, failure = frames.summarize(self.file(), self.offsets[chunk])
            for index in np.flatnonzero(fields["body_size"] < 0):
                raise self.error(chunk[index], Failure("BAD_HEADER"))
            if failure:
                raise self.error(chunk[len(fields)], failure)
            values[start : start + len(fields)] = fields[name]
        return values

    def _open(self) -> LocalFile:
        return open_rec(self.absolute_path, self.path)
