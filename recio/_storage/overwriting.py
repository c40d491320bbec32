"""Noticing that a file now holds other data. A new modification time proves nothing: `touch` and copies give one."""

from collections.abc import Mapping

from recio import _native
from recio._errors import FormatError
from recio._storage.local_file import LocalFile

_MOST_BYTES = 4096


class Landmarks:
    def __init__(self, file: LocalFile, sizes_by_offset: Mapping[int, int]) -> None:
        """Remembers how these records begin."""
        self._stamp = file.size, file.modified_ns
        starts = {offset: file.read(offset, min(size, _MOST_BYTES)) for offset, size in sizes_by_offset.items()}
        self._checksums = [(offset, len(start), _native.crc32c(start)) for offset, start in starts.items()]

    def check_if_modified(self, file: LocalFile) -> None:
        if (stamp := file.stamp()) != self._stamp:
            self.check(file)
            self._stamp = stamp

    def check(self, file: LocalFile) -> None:
        """Records that were cut off pass here: they fail when they are read, and may be skipped."""
        for offset, size, checksum in self._checksums:
            if len(start := file.read(offset, size)) == size and _native.crc32c(start) != checksum:
                raise changed_error(file)


def changed_error(file: LocalFile) -> FormatError:
    return FormatError("the file has changed since it was opened. Open it again.", file.path)
