"""The .tix beside a tar (docs/formats.md): its members' places, and its images' seek points."""

import io
import struct
import zipfile
from collections.abc import Iterable
from pathlib import Path
from typing import Any

import numpy as np

from recio import _native
from recio._data.cells import Texts
from recio._data.headers import Header
from recio._errors import FormatError, StorageError
from recio._formats.tar_members import Members
from recio._recordio.rix import UnusableRixError
from recio._storage.open_file import OpenFile
from recio._storage.output_files import OutputFiles, explained
from recio._storage.remote_file import open_file
from recio._storage.urls import Place

SUFFIX = ".tix"
_MAGIC, _VERSION = b"RECIOTIX", 1
# Magic, version, the tar's size and modification time, where the entries' bounds and the arrays start, and checksums
# of the tar's probes and of all from the bounds on.
_HEADER = struct.Struct("<8sIQqQQII")
_TEXTS = ("names", "extensions", "labels")


def tix_path(tar: Place) -> Place:
    return tar.with_name(tar.name + SUFFIX)


class Tix:
    """UnusableRixError says why one cannot be used."""

    def __init__(self, path: Place, tar: OpenFile) -> None:
        try:
            self.file = open_file(path)
        except StorageError:
            raise
        except FormatError as error:
            raise UnusableRixError(error.args[0].partition(". ")[0]) from None
        header = self.file.read(0, _HEADER.size).ljust(_HEADER.size, b"\0")
        magic, version, size, modified_ns, self.starts_at, arrays_at, probed, crc = _HEADER.unpack(header)
        if magic == _MAGIC and version != _VERSION:
            raise UnusableRixError(f"has format version {version}, which this recio does not know")
        data = self.file.read(self.starts_at, self.file.size) if magic == _MAGIC else b""
        if not data or _native.crc32c(data, _native.crc32c(header[:-4])) != crc:
            raise UnusableRixError("is damaged or truncated")
        try:
            with np.load(io.BytesIO(data[arrays_at - self.starts_at :])) as stored:
                self.headers, self.entry_bounds = (
                    stored["headers"],
                    np.frombuffer(data[: arrays_at - self.starts_at], "<i8"),
                )
                arrays: dict[str, Any] = {name: stored[name] for name in Members._fields}
            arrays |= {name: Texts.of_buffer(arrays[name].tobytes()) for name in _TEXTS}
            self.members = Members(**arrays)
            _check(self.members, self.headers, self.entry_bounds)
        except (ValueError, LookupError, TypeError, OSError, EOFError, zipfile.BadZipFile):
            raise UnusableRixError("is damaged") from None
        self.tar_is_untouched = modified_ns == tar.modified_ns
        if size != tar.size or (not self.tar_is_untouched and probed != _probed(tar, self.members)):
            raise UnusableRixError("was made for another version of the tar")


def write_tix(path: Path, tar: OpenFile, members: Members, entries: Iterable[tuple[bytes, Header]]) -> None:
    """`entries` has one for each member, which is empty unless that is an image."""
    with OutputFiles() as outputs, explained(path):
        file = outputs.open(path, replace=True)
        bounds, headers = [file.write(bytes(_HEADER.size))], []
        for entry, header in entries:
            bounds.append(bounds[-1] + file.write(entry))
            headers.append(header)
        arrays: dict[str, Any] = members._asdict() | {"headers": np.array(headers, np.int32).reshape(-1, 3)}
        arrays |= {name: np.frombuffer(arrays[name].data, np.uint8) for name in _TEXTS}
        np.savez(buffer := io.BytesIO(), **arrays)
        file.write(data := np.array(bounds, "<i8").tobytes() + buffer.getvalue())
        fields = tar.size, tar.modified_ns, bounds[-1], bounds[-1] + 8 * len(bounds), _probed(tar, members)
        start = _HEADER.pack(_MAGIC, _VERSION, *fields, 0)[:-4]
        file.seek(0)
        file.write(start + _native.crc32c(data, _native.crc32c(start)).to_bytes(4, "little"))
        outputs.commit()


def _probed(tar: OpenFile, members: Members) -> int:
    """The checksum of the header and first block of up to 8 members. An upload loses the modification time."""
    chosen = members.offsets[
        np.unique(np.linspace(0, len(members.offsets) - 1, min(len(members.offsets), 8)).astype(int))
    ]
    tar.expect_reads(ranges := [(offset - 512, 1024) for offset in chosen.tolist()])
    return _native.crc32c(b"".join(tar.read(*each) for each in ranges))


def _check(members: Members, headers: Any, entry_bounds: Any) -> None:
    """The workers trust these arrays, and a stranger's file can have a true checksum."""
    count, bounds = len(members.offsets), members.bounds
    arrays = bounds, members.offsets, members.sizes, members.extension_of, members.label_of, headers, members.is_text
    shapes = [(len(members.names) + 1,), *[(count,)] * 4, (count, 3), (len(members.extensions),)]
    if [(each.dtype.str, each.shape) for each in arrays] != list(
        zip(["<i8"] * 3 + ["<i4"] * 3 + ["|b1"], shapes, strict=True)
    ):
        raise ValueError
    limits = [(members.offsets, 512, 2**62), (members.sizes, -1, 2**62), (np.diff(bounds), 1, 2**20)]
    limits += [(members.extension_of, 0, len(members.extensions)), (members.label_of, -1, len(members.labels))]
    is_within = all(((low <= each) & (each < high)).all() for each, low, high in limits)
    if not is_within or (bounds[0], bounds[-1], len(entry_bounds)) != (0, count, count + 1):
        raise ValueError
