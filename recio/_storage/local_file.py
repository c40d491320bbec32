"""A file of this machine, open for reading. csrc/storage/ does the work, for the workers too."""

from pathlib import Path

from recio import _native
from recio._errors import Failure, LocatedError


class LocalFile:
    """It closes when its last user lets go, so that no read can race with the close."""

    def __init__(self, location: Path | int, path: Path) -> None:
        """`location` is where to open it, or a descriptor to duplicate. `path` is for messages."""
        self.path = path
        try:
            # It may be opened again later, in another working directory.
            self.native = _native.File(location if isinstance(location, int) else location.absolute())
        except _native.Failure as failure:
            raise self.error(failure) from None
        self.size, self.modified_ns = self.native.stamp()

    def read(self, offset: int, size: int) -> bytes:
        """Shorter where the file ends, and empty if it has shrunk since it was opened."""
        try:
            return self.native.read(offset, min(size, self.size - offset)) if offset < self.size else b""
        except _native.Failure as failure:
            if failure.args[0] == "FILE_ENDS":
                return b""
            raise self.error(failure, offset) from None

    def error(self, failure: _native.Failure, offset: int | None = None) -> LocatedError:
        return Failure.from_core(*failure.args).error(self.path, offset=offset)
