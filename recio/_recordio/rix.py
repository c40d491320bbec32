"""The .rix (docs/formats.md): derived data that makes loading faster and never changes its result."""

import struct
import tempfile
from collections.abc import Iterator
from pathlib import Path
from typing import IO, Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from recio import _native
from recio._errors import FormatError, Key, StorageError
from recio._storage.open_file import OpenFile
from recio._storage.output_files import OutputFiles, explained
from recio._storage.remote_file import open_file
from recio._storage.urls import Place

MAGIC = b"RECIORIX"
VERSION = 1
# In the order of the file. `starts` has one more value, the end of the last entry.
COLUMNS = {"offsets": "<q", "keys": "<q", "labels": "<f", "widths": "<I", "heights": "<I", "starts": "<q"}

# Magic, version, record count, the .rec's size and modification time, where the columns start, their CRCs.
_HEADER = struct.Struct(f"<8sIQQqQ{len(COLUMNS)}I")
_CRC = struct.Struct("<I")
_MEMBERSHIP_MAGIC, _MEMBERSHIP = b"PACK", struct.Struct("<4sII")
# Behind the last entry, where other readers do not look: a byte of EXIF orientation for each record, and this.
_TURNS_MAGIC, _TURNS_END = b"TURN", struct.Struct("<I4s")
_CHUNK_VALUES = 1 << 19
_LEAST_ENTRY_BYTES, _MOST_ENTRY_BYTES = 8, 16 << 20  # as in csrc/batch/rix.c


class UnusableRixError(Exception):
    """A .rix that is damaged or stale. Its text completes "the file ..."."""


class Entry(NamedTuple):
    """What the .rix knows about one record."""

    data: bytes
    label: float
    width: int
    height: int
    orientation: int


class Membership(NamedTuple):
    """The run of `recio pack` that a file is from. It lies before the first entry, where other readers do not look."""

    shards: int  # 0 in a validation set
    run: int  # a checksum of how the source was divided


class Rix:
    def __init__(self, path: Place, rec: OpenFile) -> None:
        try:
            self.file = open_file(path)
        except FormatError:
            raise UnusableRixError("cannot be opened") from None
        header = self._read(0, _HEADER.size + _CRC.size)
        magic, version, self.count, rec_size, modified_ns, at, *crcs = _HEADER.unpack_from(header)
        if magic != MAGIC:
            raise UnusableRixError("is not a .rix")
        if version != VERSION:
            raise UnusableRixError(f"has format version {version}, which this recio does not know")
        if header != _sealed(header[: _HEADER.size]):
            raise UnusableRixError("is damaged")
        if rec_size != rec.size:
            raise UnusableRixError("was made for another version of the .rec")
        # Copying a file changes this too, so it only decides whether the labels need to be read again.
        self.rec_is_untouched: bool = modified_ns == rec.modified_ns
        self._crcs = dict(zip(COLUMNS, crcs, strict=True))
        self.column_at: dict[str, int] = {}
        for name, code in COLUMNS.items():
            self.column_at[name] = at
            at += self._length(name) * struct.calcsize(code)
        if at != self.file.size:
            raise UnusableRixError("is truncated")

    @property
    def membership(self) -> Membership | None:
        data = self._read(_HEADER.size + _CRC.size, _MEMBERSHIP.size + _CRC.size)
        magic, *fields = _MEMBERSHIP.unpack_from(data)
        return Membership(*fields) if magic == _MEMBERSHIP_MAGIC and data == _sealed(data[: -_CRC.size]) else None

    def rows_of(self, offsets: NDArray[np.int64]) -> NDArray[np.uint32] | None:
        """The row of each record, or None if record i has row i."""
        # Should other offsets have the same checksum, each entry's own would still show that it is another record's.
        if len(offsets) == self.count and _native.crc32c(np.ascontiguousarray(offsets)) == self._crcs["offsets"]:
            return None
        stored = self.column("offsets")
        rows = np.searchsorted(stored, offsets)
        if (rows == self.count).any() or (stored[rows] != offsets).any():
            raise UnusableRixError("lacks records that the .idx lists")
        if self.count > 2**32:
            raise UnusableRixError("has too many records for an .idx in another order")
        return rows.astype(np.uint32)

    def column(self, name: str) -> NDArray[Any]:
        values = np.empty(self._length(name), COLUMNS[name])
        for start, chunk in self._chunks(name):
            values[start : start + len(chunk)] = chunk
        return values

    def headers(self) -> NDArray[Any] | None:
        """Each record's width, height and orientation. None in a file without orientations."""
        end = self.column_at["offsets"] - _TURNS_END.size
        crc, magic = _TURNS_END.unpack(self._read(end, _TURNS_END.size))
        if (
            magic != _TURNS_MAGIC
            or end < self.count
            or _native.crc32c(turns := self._read(end - self.count, self.count)) != crc
        ):
            return None
        return np.column_stack([self.column("widths"), self.column("heights"), np.frombuffer(turns, np.uint8)])

    def entry_bounds(self) -> NDArray[np.int64]:
        """Where each entry starts, and the last one ends."""
        bounds = self.column("starts")
        if bounds[0] < 0 or bounds[-1] > self.file.size or (bounds[1:] < bounds[:-1]).any():
            raise UnusableRixError("is damaged")
        return bounds

    def entry(self, row: int) -> bytes:
        start, end = struct.unpack("<2q", self._read(self.column_at["starts"] + 8 * row, 16))
        if start < 0 or not _LEAST_ENTRY_BYTES <= end - start <= _MOST_ENTRY_BYTES:
            raise UnusableRixError("is damaged")
        return self._read(start, end - start)

    def _length(self, name: str) -> int:
        return int(self.count) + (name == "starts")

    def _chunks(self, name: str) -> Iterator[tuple[int, NDArray[Any]]]:
        size, crc = struct.calcsize(COLUMNS[name]), 0
        for start in range(0, self._length(name), _CHUNK_VALUES):
            data = self._read(
                self.column_at[name] + start * size, min(_CHUNK_VALUES, self._length(name) - start) * size
            )
            crc = _native.crc32c(data, crc)
            yield start, np.frombuffer(data, COLUMNS[name])
        if crc != self._crcs[name]:
            raise UnusableRixError("is damaged")

    def _read(self, offset: int, size: int) -> bytes:
        try:
            data = self.file.read(offset, size)
        except StorageError:
            raise
        except FormatError:
            raise UnusableRixError("cannot be read") from None
        if len(data) < size:
            raise UnusableRixError("is truncated")
        return data


class RixWriter:
    """Takes records in the order of the .rec. The columns wait in temporary files, to keep memory bounded."""

    def __init__(self, outputs: OutputFiles, rec: Path, membership: Membership | None) -> None:
        self._path = rec.with_suffix(".rix")
        self._file = outputs.open(self._path, replace=True)
        self._count = 0
        with explained(self._path):
            self._size = self._file.write(bytes(_HEADER.size + _CRC.size))
            if membership:
                self._size += self._file.write(_sealed(_MEMBERSHIP.pack(_MEMBERSHIP_MAGIC, *membership)))
            self._columns = {name: tempfile.TemporaryFile(dir=rec.parent) for name in COLUMNS}  # noqa: SIM115
            self._turns = tempfile.TemporaryFile(dir=rec.parent)  # noqa: SIM115

    def append(self, key: Key, offset: int, entry: Entry) -> None:
        values = (
            offset,
            key if isinstance(key, int) else -1,
            entry.label,
            entry.width,
            entry.height,
            self._size,
        )
        with explained(self._path):
            for (name, code), value in zip(COLUMNS.items(), values, strict=True):
                self._columns[name].write(struct.pack(code, value))
            self._turns.write(bytes([entry.orientation]))
            self._size += self._file.write(entry.data)
        self._count += 1

    def finish(self, rec_size: int, rec_modified_ns: int) -> None:
        with explained(self._path):
            self._columns["starts"].write(struct.pack(COLUMNS["starts"], self._size))
            self._size += self._count + self._file.write(_TURNS_END.pack(self._copy(self._turns), _TURNS_MAGIC))
            crcs = list(map(self._copy, self._columns.values()))
            header = _HEADER.pack(MAGIC, VERSION, self._count, rec_size, rec_modified_ns, self._size, *crcs)
            self._file.seek(0)
            self._file.write(_sealed(header))

    def _copy(self, column: IO[bytes]) -> int:
        """Returns its checksum."""
        column.seek(0)
        crc = 0
        while block := column.read(1 << 20):
            crc = _native.crc32c(block, crc)
            self._file.write(block)
        return crc

    def close(self) -> None:
        for column in (*self._columns.values(), self._turns):
            column.raw.close()  # without flushing to a disk that may be full


def _sealed(data: bytes) -> bytes:
    return data + _CRC.pack(_native.crc32c(data))
