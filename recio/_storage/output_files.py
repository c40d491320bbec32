"""Files that appear together and complete, or not at all."""

import contextlib
import io
import os
import secrets
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import Self

from recio._errors import LocatedError


class OutputFiles:
    """Collects files under hidden names. `commit` renames them, the first one opened last."""

    def __init__(self) -> None:
        self._files: dict[Path, io.BufferedWriter] = {}
        self._unsealed: list[Path] = []
        self._protected: list[Path] = []
        self._outdated: list[Path] = []
        self._token = secrets.token_hex(4)
        self._pid = os.getpid()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *exception: object) -> None:
        self.discard()

    def protect(self, paths: Iterable[Path]) -> None:
        """These must not exist, now or at `commit`."""
        added = list(paths)
        _refuse_to_overwrite(added)
        self._protected += added

    def outdate(self, path: Path) -> None:
        """`commit` removes it."""
        self._outdated.append(path)

    def open(self, path: Path, replace: bool) -> io.BufferedWriter:
        if path.is_dir():
            raise LocatedError("this is a folder. Name the file to write.", path)
        if not replace:
            self.protect([path])
        with explained(path):
            path.parent.mkdir(parents=True, exist_ok=True)
            self._files[path] = io.BufferedWriter(io.FileIO(self._hidden(path, "partial"), "x"), 1 << 20)
        self._unsealed.append(path)
        return self._files[path]

    def seal(self) -> None:
        """Puts the files that are open on the disk, and closes them."""
        while self._unsealed:
            if not (file := self._files[path := self._unsealed.pop(0)]).closed:
                with explained(path):
                    file.flush()
                    os.fsync(file.fileno())
                    file.close()

    def commit(self) -> None:
        """If anything fails, the earlier files are back in place."""
        self.seal()
        _refuse_to_overwrite(self._protected)
        # The old .rec leaves first and the new one comes last, so neither is ever beside the other's index.
        earlier = [path for path in (*self._files, *self._outdated) if os.path.lexists(path)]
        moves = [(path, self._hidden(path, "replaced")) for path in earlier]
        moves += [(self._hidden(path, "partial"), path) for path in reversed(self._files)]
        with contextlib.ExitStack() as undo:
            for source, target in moves:
                with explained(target):
                    os.replace(source, target)
                undo.callback(os.replace, target, source)
            undo.pop_all()
        self._files.clear()
        for path in earlier:
            self._hidden(path, "replaced").unlink()

    def discard(self) -> None:
        for path, file in self._files.items():
            # Without flushing: the disk may be full, and in a forked child the buffer is the parent's to write.
            with contextlib.suppress(OSError):
                file.raw.close()
            if os.getpid() == self._pid:
                self._hidden(path, "partial").unlink(missing_ok=True)
        self._files.clear()
        self._unsealed.clear()

    def _hidden(self, path: Path, state: str) -> Path:
        return path.with_name(f".{path.name}.{self._token}.{state}")


def _refuse_to_overwrite(paths: list[Path]) -> None:
    for path in filter(os.path.lexists, paths):
        raise LocatedError("this file exists. Choose another name, or pass --force (force=True).", path)


@contextlib.contextmanager
def explained(path: Path) -> Iterator[None]:
    try:
        yield
    except OSError as error:
        problem = f"cannot be written ({error.strerror}). Check the folder's free space and permissions."
        raise LocatedError(problem, path) from error
