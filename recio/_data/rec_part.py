"""One .rec with its .idx and its .rix, as a part of a data set."""

import os
import warnings
from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from recio import _native
from recio._data.checksums import Checksums, Verdict
from recio._data.part import CorePart, EntryRanges, Part
from recio._data.record_index import RecordIndex, compact_keys, joined_keys
from recio._errors import REBUILD_INDEX, Failure, FormatError, LocatedError, passing_bad_records
from recio._recordio import frames
from recio._recordio.classes import read_classes
from recio._recordio.idx import Index, narrowed, read_idx
from recio._recordio.insightface import image_rows
from recio._recordio.opening import RECORDS_CHECKED_AT_OPEN, check_index, open_rec, sampled_rows, scan_index
from recio._recordio.rix import Rix, UnusableRixError
from recio._storage.open_file import OpenFile
from recio._storage.urls import Place

_SPARSE_FROM = 8  # far more than a few sampled sizes are likely to be off


class RecPart(Part):
    """A local .rec. Its rows are the image records that the .idx lists, in that order."""

    _records_checked_at_open = RECORDS_CHECKED_AT_OPEN
    _checksums: Checksums | None = None

    def __init__(self, path: Place, index: Index | None = None, use_rix: bool = True) -> None:
        super().__init__(path)
        file = self._open()
        self._file: OpenFile | None = file
        self.size = file.size
        idx = path.with_suffix(".idx")
        keys, offsets = index or self._find_index(file, idx)
        if not len(keys):
            raise FormatError(f"the index lists no records. {REBUILD_INDEX}.", idx)
        sampled = check_index(file, keys, offsets, self._records_checked_at_open)
        self.typical_record_bytes = sum(sampled.sizes.values()) // len(sampled.sizes)
        self.is_sparse = sampled.has_gaps and file.size > _SPARSE_FROM * len(keys) * self.typical_record_bytes
        self.sampled_label_count, self.sampled_first_labels = sampled.most_labels, sampled.first_labels
        self._probes = file.take_probes(list(sampled.sizes.items()))
        if (images := image_rows(file, keys, offsets)) is not None:
            keys, offsets = keys[images], offsets[images]
        self.has_metadata = images is not None
        if not len(keys):
            raise FormatError("the index lists only metadata, and no image. Use the full .idx.", idx)
        self._set_index(RecordIndex(compact_keys(keys), offsets), len(offsets))
        self._rix: Rix | None = None
        self._rix_rows: NDArray[np.uint32] | None = None
        self.rix_problem: str | None = None
        self._wants_rix = use_rix and path.with_suffix(".rix").exists()
        self.rix()

    def __getstate__(self) -> dict[str, Any]:
        return {**vars(self), "_file": None, "_rix": None, "_rix_rows": None, "_checksums": None}

    @property
    def nbytes(self) -> int:
        return 0 if self._rix_rows is None else self._rix_rows.nbytes

    def file(self) -> OpenFile:
        """The open .rec. After `release` or pickling it is opened again, and must be the same data."""
        if (file := self._file) is None:
            file = self._open()
            if file.size != self.size:
                raise Failure("FILE_CHANGED").error(self.path)
            file.expect_probes(self._probes)
            self._file = file
        return file

    def rix(self) -> Rix | None:
        if (rix := self._rix) is None and self._wants_rix:
            try:
                rix = Rix(self.absolute_path.with_suffix(".rix"), self.file())
                self._rix_rows = rix.rows_of(self.offsets)
            except UnusableRixError as problem:
                self.give_up_rix(str(problem))
                return None
            self._rix, self._checksums = rix, Checksums(rix, self.file())
        return rix

    def give_up_rix(self, problem: str) -> None:
        self._wants_rix, self._rix, self._rix_rows, self._checksums = False, None, None, None
        self._warn_of_rix(problem, "it")

    def has_seek_points(self) -> bool:
        return self.rix() is not None

    def fails_checksum(self, row: int, payload: bytes | None = None) -> bool:
        payload = payload or self.payload(row)
        self.rix()
        checksums, rows = self._checksums, self._rix_rows
        try:
            verdict = checksums and checksums.verdict(row if rows is None else int(rows[row]), payload)
        except UnusableRixError as problem:
            self.give_up_rix(str(problem))
            return False
        if verdict is Verdict.WRONG_ENTRY:
            self._warn_of_rix(f"has a damaged entry for key {self.key_at(row)!r}", "that")
        return verdict is Verdict.CHANGED_RECORD

    def release(self) -> None:
        self._file = self._rix = self._checksums = None

    def blamed(self, row: int, error: LocatedError) -> LocatedError:
        return type(error)(error.args[0], self.path, self.key_at(row), int(self.offsets[row]))

    def payload(self, row: int) -> bytes:
        return frames.read_record(self.file(), int(self.offsets[row]), lambda: self.key_at(row))[0]

    def record(self, row: int) -> frames.ImageFields:
        payload = self.payload(row)
        if not self.is_remote and self.fails_checksum(row, payload):  # from a store, it would triple the requests
            raise Failure("CHECKSUM").error()
        if (fields := frames.unpack_image(payload)) is None:
            raise Failure("BAD_HEADER").error()
        return fields

    def first_labels(self) -> NDArray[np.float32]:
        if (rix := self.rix()) and (rix.rec_is_untouched or self.is_remote):
            try:
                labels = np.asarray(rix.column("labels")[slice(None) if self._rix_rows is None else self._rix_rows])
                # NaN also marks a record that could not be read.
                if not np.isnan(labels).any() and self._has_labels(labels):
                    return labels
            except UnusableRixError as problem:
                self.give_up_rix(str(problem))
        return self.header_field("label")

    def known_headers(self) -> NDArray[Any] | None:
        if not (rix := self.rix()) or not (rix.rec_is_untouched or self.is_remote or self._has_headers(rix)):
            return None
        return self._headers_in(rix)

    def _headers_in(self, rix: Rix) -> NDArray[Any] | None:
        try:
            headers = rix.headers()
        except UnusableRixError as problem:
            self.give_up_rix(str(problem))
            return None
        return headers if headers is None or self._rix_rows is None else headers[self._rix_rows]

    def _has_headers(self, rix: Rix) -> bool:
        """For a copy, whose time has changed: whether a few records match their entries."""
        with passing_bad_records():
            return not any(map(self.fails_checksum, sampled_rows(np.arange(len(self))))) and self.rix() is rix
        return False

    def entry_ranges(self) -> EntryRanges | None:
        try:
            return (rix.file, rix.entry_bounds(), self._rix_rows) if (rix := self.rix()) else None
        except UnusableRixError as problem:
            self.give_up_rix(str(problem))
            return None

    def header_field(self, name: str) -> NDArray[Any]:
        """A field of frames.SUMMARY, read from every record."""
        values = np.empty(len(self), frames.SUMMARY[name])
        for start in range(0, len(self), frames.CHUNK_RECORDS):
            _, fields, failure = frames.summarize(self.file(), self.offsets[start : start + frames.CHUNK_RECORDS])
            if (are_others := fields["body_size"] < 0).any():
                raise self.blamed(start + int(are_others.argmax()), Failure("BAD_HEADER").error())
            if failure:
                raise self.blamed(start + len(fields), failure.error())
            values[start : start + len(fields)] = fields[name]
        return values

    def classes(self) -> list[str] | None:
        return read_classes(self.absolute_path)

    def checksum(self, so_far: int) -> int:
        return _native.crc32c(self.offsets, _native.crc32c(self.size.to_bytes(8, "little"), so_far))

    def pin(self) -> Any:
        return self._probes

    def check_pin(self, pin: Any) -> None:
        self._open().expect_probes(pin)

    def for_core(self, label_kind: str, keeps_meta: bool) -> CorePart:
        file, rix = self.file(), self.rix()
        seek_points = (rix.file.native, rix.column_at["starts"], self._rix_rows) if rix else (None, 0, None)
        return CorePart(len(self), self.typical_record_bytes, file.native, self.offsets, *seek_points)

    def _warn_of_rix(self, problem: str, ignored: str) -> None:
        earlier, self.rix_problem = self.rix_problem, problem
        if not earlier:
            consequence = f"so {ignored} is ignored and loading is slower. {self._how_to_index()}"
            warnings.warn(f"{self.path.with_suffix('.rix')} {problem}, {consequence}", stacklevel=3)

    def _open(self) -> OpenFile:
        return open_rec(self.absolute_path, self.path)

    def _find_index(self, file: OpenFile, idx: Place) -> Index:
        return read_idx(idx) if os.path.lexists(str(idx)) else scan_index(file)

    def _has_labels(self, labels: NDArray[np.float32]) -> bool:
        """Whether the .rix is right about them. The modification time has shown that."""
        return True

    def _how_to_index(self) -> str:
        return f"Run `recio index {self.path}`."


def share_index(parts: Sequence[RecPart]) -> None:
    """Gives them one index, so that a look-up and a spawned worker cost the same however many files there are."""
    keys = joined_keys([narrowed(part.keys()) for part in parts])
    index, first = RecordIndex(keys, np.concatenate([part.offsets for part in parts])), 0
    for part in parts:
        part.index, part.first, first = index, first, first + len(part)
