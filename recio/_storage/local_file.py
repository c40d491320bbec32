"""A descriptor that closes when its last user lets go, so that no read can race with the close."""

import os
import stat
from pathlib import Path

from recio._errors import Failure, FormatError, LocatedError


class LocalFile:
    fd = -1

    def __init__(self, location: Path | int, path: Path) -> None:
        """`location` is where to open it, or a descriptor to duplicate. `path` is for messages."""
        self.path = path
        try:
            # Without O_NONBLOCK, opening a named pipe would wait for a writer.
            self.fd = os.dup(location) if isinstance(location, int) else os.open(location, os.O_RDONLY | os.O_NONBLOCK)
            status = os.fstat(self.fd)
        except OSError as error:
            raise FormatError(f"cannot be opened ({error.strerror}). Check the path.", path) from None
        if not stat.S_ISREG(status.st_mode):
            raise FormatError("this is not a regular file. Give the path of a .rec.", path)
        os.set_blocking(self.fd, True)
        self.size = status.st_size
        self.modified_ns = status.st_mtime_ns

    def __del__(self) -> None:
        if self.fd >= 0:
            os.close(self.fd)

    def read(self, offset: int, size: int) -> bytes:
        """Shorter only where the file ends."""
        data = b""
        try:
            while len(data) < size and (more := os.pread(self.fd, size - len(data), offset + len(data))):
                data += more
        except OSError as error:
            raise self._failure(error, offset) from None
        return data

    def stamp(self) -> tuple[int, int]:
        """Its size and modification time now."""
        try:
            status = os.fstat(self.fd)
        except OSError as error:
            raise self._failure(error, None) from None
        return status.st_size, status.st_mtime_ns

    def _failure(self, error: OSError, offset: int | None) -> LocatedError:
        return Failure("READ_FAILED", error.errno or 0).error(self.path, offset=offset)
