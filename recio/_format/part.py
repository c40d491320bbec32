"""One .rec with its index: opening, checking and reading it."""

import os
import warnings
from functools import cached_property
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from recio import _native
from recio._errors import REBUILD_INDEX, Failure, FormatError, Key, LocatedError
from recio._format import frames
from recio._format.faces import image_rows
from recio._format.idx import Index, narrowed, read_idx
from recio._format.open_file import OpenFile
from recio._format.rix import Rix, UnusableRixError
from recio._format.shared_array import SharedArray, is_spawning

_RECORDS_CHECKED_AT_OPEN = 16


def open_rec(absolute_path: Path, path: Path) -> OpenFile:
    """Errors name the file as the user did."""
    file = OpenFile(absolute_path, path)
    if file.size == 0:
        raise FormatError("the file is empty. Copy or pack it again.", path, offset=0)
    if (start := os.pread(file.fd, len(frames.MAGIC), 0)) != frames.MAGIC:
        problem = f"this is not a RecordIO file: it starts with {start!r}. `recio pack` makes one from images."
        raise FormatError(problem, path, offset=0)
    return file


def scan_index(file: OpenFile, path: Path) -> Index:
    offsets, ids = [], []
    for chunk, end in frames.scan(file):
        if chunk.failure:
            raise chunk.failure.error(path, offset=end)
        offsets.append(chunk.offsets)
        ids.append(chunk.fields["id"].copy())
    return frames.keys_from_ids(np.concatenate(ids)), np.concatenate(offsets)


class Part:
    """Rows are the image records that the index lists, in its order."""

    def __init__(self, path: Path, index: Index | None = None, use_rix: bool = True) -> None:
        self.path = path
        # A later change of the working directory must not change which file is reopened.
        self.absolute_path = path.absolute()
        file = self._open()
        self._file: OpenFile | None = file
        self.size = file.size
        idx = path.with_suffix(".idx")
        keys, self.offsets = index or (read_idx(idx) if os.path.lexists(idx) else scan_index(file, path))
        if not len(keys):
            raise FormatError(f"the index lists no records. {REBUILD_INDEX}.", idx)
        self.typical_record_bytes = self._check_index(keys)
        if (images := image_rows(file, keys, self.offsets)) is not None:
            keys, self.offsets = keys[images], self.offsets[images]
        self.has_metadata = images is not None
        if not len(keys):
            raise FormatError("the index lists only metadata, and no image. Use the full .idx.", idx)
        self._keys = _compact(keys)
        self._shared: dict[str, SharedArray] = {}
        self._rix: Rix | None = None
        self._rix_rows: NDArray[Any] | None = None
        self.rix_problem: str | None = None
        self._wants_rix = use_rix and path.with_suffix(".rix").exists()
        self.rix()

    def __len__(self) -> int:
        return len(self.offsets)

    def __getstate__(self) -> dict[str, Any]:
        state: dict[str, Any] = {**vars(self), "_file": None, "_rix": None, "_rix_rows": None, "_shared": {}}
        state.pop("_rows_by_key", None)
        if is_spawning():  # a worker process maps the index instead of copying it
            for name in ("offsets", "_keys"):
                if isinstance(state[name], np.ndarray) and name not in self._shared:
                    self._shared[name] = SharedArray(state[name])
            state |= self._shared
        return state

    def __setstate__(self, state: dict[str, Any]) -> None:
        vars(self).update(
            {name: value.array() if isinstance(value, SharedArray) else value for name, value in state.items()}
        )

    @property
    def index_bytes(self) -> int:
        return sum(getattr(array, "nbytes", 0) for array in (self.offsets, self._keys, self._rix_rows))

    def file(self) -> OpenFile:
        """Reopens the file after `release` or pickling."""
        if (file := self._file) is None:
            file = self._open()
            if file.size != self.size:
                raise FormatError("the file has changed since it was opened. Open it again.", self.path)
            self._file = file
        return file

    def rix(self) -> Rix | None:
        if self._rix is None and self._wants_rix:
            try:
                rix = Rix(self.absolute_path.with_suffix(".rix"), self.file())
                self._rix_rows = rix.rows_of(self.offsets)
                self._rix = rix
            except UnusableRixError as problem:
                self.give_up_rix(str(problem))
        return self._rix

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

    def keys_at(self, rows: NDArray[np.int64]) -> NDArray[Any]:
        if isinstance(self._keys, int):
            return rows + self._keys
        keys = self._keys[rows]
        return keys.astype(np.int64) if keys.dtype.kind == "i" else keys

    def key_at(self, row: int) -> Key:
        key: Key = self.keys_at(np.array([row])).item()
        return key

    def rix_rows_at(self, rows: NDArray[np.int64]) -> NDArray[Any] | int:
        """For whoever holds the result of `rix`, even after `release`."""
        rix_rows = self._rix_rows
        return -1 if not self._wants_rix else rows if rix_rows is None else rix_rows[rows]

    def rows_with_key(self, key: Key) -> list[int]:
        if isinstance(self._keys, int):
            return [key - self._keys] if isinstance(key, int) and 0 <= key - self._keys < len(self) else []
        if isinstance(key, str) != (self._keys.dtype.kind == "U"):
            return []
        wanted: Any = key
        if isinstance(key, int):
            if not np.iinfo(self._keys.dtype).min <= key <= np.iinfo(self._keys.dtype).max:
                return []
            wanted = self._keys.dtype.type(key)  # any other type would make NumPy convert all the keys
        first = self._keys.searchsorted(wanted, "left", self._rows_by_key)
        return list(self._rows_by_key[first : self._keys.searchsorted(wanted, "right", self._rows_by_key)].tolist())

    def read(self, row: int) -> bytes:
        file = self.file()
        try:
            return _native.read_record(file.fd, int(self.offsets[row]))[0]
        except _native.Failure as failure:
            raise self.error(row, Failure(*failure.args)) from None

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

    @cached_property
    def _rows_by_key(self) -> NDArray[np.intp]:
        return np.argsort(self._keys, kind="stable")

    def _open(self) -> OpenFile:
        return open_rec(self.absolute_path, self.path)

    def _check_index(self, keys: NDArray[Any]) -> int:
        """Refuses a truncated file and a foreign index, but not a few damaged records, which may be skipped.

        Returns the mean size of the records that it looked at.
        """
        last = int(self.offsets.argmax())
        spread = np.linspace(0, len(keys) - 1, _RECORDS_CHECKED_AT_OPEN).astype(int).tolist()
        sizes, failures = [], {}
        for row in sorted({last, *spread}):
            _, fields, failure = frames.summarize(self.file(), self.offsets[row : row + 1])
            if failure:
                failures[row] = failure
            else:
                sizes.append(int(fields["end"][0] - self.offsets[row]))
        misplaced = [row for row, failure in failures.items() if failure.name == "NO_RECORD"]
        # Offset 0 fits any file, so it is no evidence.
        if len(misplaced) >= max(len(sizes), 1):
            row = misplaced[0]
            problem = f"no record starts here, so {self.path.with_suffix('.idx').name} belongs to another file."
            raise FormatError(f"{problem} {REBUILD_INDEX}.", self.path, keys[row].item(), int(self.offsets[row]))
        if last in failures and (failures[last].name == "FILE_ENDS" or not sizes):
            raise failures[last].error(self.path, keys[last].item(), int(self.offsets[last]))
        return sum(sizes) // len(sizes)


def _compact(keys: NDArray[Any]) -> NDArray[Any] | int:
    """Consecutive keys become the first of them, and small ones int32."""
    if keys.dtype.kind != "i":
        return keys
    if int(keys[-1]) - int(keys[0]) == len(keys) - 1 and (keys[1:] > keys[:-1]).all():
        return int(keys[0])
    return narrowed(keys)
