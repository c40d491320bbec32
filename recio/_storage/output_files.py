"""Files that appear together and complete, or not at all."""

import contextlib
import fcntl
import functools
import io
import operator
import os
import secrets
import signal
import stat
import threading
from collections.abc import Callable, Iterable, Iterator
from pathlib import Path
from typing import Self

from recio._errors import LocatedError

_LOCK_NAME = ".recio.lock"


class OutputFiles:
    """Collects files of one folder under hidden names. `commit` renames them, the first one opened last."""

    def __init__(self) -> None:
        self._files: dict[Path, io.BufferedWriter] = {}
        self._unsealed: list[Path] = []
        self._protected: list[Path] = []
        self._outdated: list[Callable[[], Iterable[Path]]] = []
        self._new_mode = 0
        self._token = secrets.token_hex(4)
        self._pid = os.getpid()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *exception: object) -> None:
        self.discard()

    def protect(self, paths: Iterable[Path]) -> None:
        """These must not exist, now or at `commit`."""
        added = list(paths)
        refuse_to_overwrite(added)
        self._protected += added

    def outdate(self, *paths: Path) -> None:
        """`commit` removes them."""
        self.outdate_found(lambda: paths)

    def outdate_found(self, find: Callable[[], Iterable[Path]]) -> None:
        """`commit` removes what this finds then, when no other writer can add to it."""
        self._outdated.append(find)

    def open(self, path: Path, replace: bool) -> io.BufferedWriter:
        if path.is_dir():
            raise LocatedError("this is a folder. Name the file to write.", path)
        if not replace:
            self.protect([path])
        with explained(path):
            path.parent.mkdir(parents=True, exist_ok=True)
            self._files[path] = io.BufferedWriter(io.FileIO(partial := self._hidden(path, "partial"), "x"), 1 << 20)
            self._new_mode = stat.S_IMODE(partial.stat().st_mode)
        with contextlib.suppress(OSError):  # some mounts have no modes
            partial.chmod(0o600)  # until `commit` knows what it replaces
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
        lock = contextlib.ExitStack()
        lock.enter_context(_locked(next(iter(self._files), Path()).parent))
        with lock, signals_deferred(), lock:  # a signal may end the wait for the lock, and otherwise waits for its end
            refuse_to_overwrite(self._protected)
            named = dict.fromkeys([*self._files, *(path for find in self._outdated for path in find())])
            earlier = list(filter(os.path.lexists, named))
            self._pass_on_permissions(earlier)
            # The old .rec leaves first and the new one comes last, so neither is ever beside the other's index.
            moves = [(path, self._hidden(path, "replaced")) for path in earlier]
            move_all(moves + [(self._hidden(path, "partial"), path) for path in reversed(self._files)])
            self._files.clear()
            for _, replaced in moves:
                replaced.unlink()

    def discard(self) -> None:
        for path, file in self._files.items():
            # Without flushing: the disk may be full, and in a forked child the buffer is the parent's to write.
            with contextlib.suppress(OSError):
                file.raw.close()
            if os.getpid() == self._pid:
                self._hidden(path, "partial").unlink(missing_ok=True)
        self._files.clear()
        self._unsealed.clear()

    def _pass_on_permissions(self, earlier: list[Path]) -> None:
        """A file gets the mode and group of the one it replaces. One with a new name is as private as any of those."""
        before = {path: path.stat() for path in earlier if path.exists()}
        allowed = functools.reduce(operator.and_, (each.st_mode | stat.S_IRWXU for each in before.values()), -1)
        for path in self._files:
            partial, old = self._hidden(path, "partial"), before.get(path)
            with contextlib.suppress(OSError):
                partial.chmod(stat.S_IMODE(old.st_mode) if old else self._new_mode & allowed)
                if old:
                    os.chown(partial, -1, old.st_gid)

    def _hidden(self, path: Path, state: str) -> Path:
        return path.with_name(f".{path.name}.{self._token}.{state}")


def refuse_to_overwrite(paths: Iterable[Path]) -> None:
    for path in filter(os.path.lexists, paths):
        raise LocatedError("this file exists. Choose another name, or pass --force (force=True).", path)


@contextlib.contextmanager
def explained(path: Path) -> Iterator[None]:
    try:
        yield
    except OSError as error:
        problem = f"cannot be written ({error.strerror}). Check the folder's free space and permissions."
        raise LocatedError(problem, path) from error


def move_all(moves: list[tuple[Path, Path]]) -> None:
    """Or none, after an exception."""
    try:
        for source, target in moves:
            with explained(target):
                os.replace(source, target)
    except BaseException:
        # The folder says how far it got, as an exception can come between a move and any note of it.
        for source, target in reversed(moves):
            if os.path.lexists(target) and not os.path.lexists(source):
                os.replace(target, source)
        raise


@contextlib.contextmanager
def _locked(folder: Path) -> Iterator[None]:
    """One commit at a time. The lock's file is removed by its holder, so whoever waited on it must start again."""
    path = folder / _LOCK_NAME
    while True:
        with explained(folder):
            lock = io.FileIO(os.open(path, os.O_RDWR | os.O_CREAT | os.O_NOFOLLOW, 0o666))
        with lock:
            with contextlib.suppress(OSError):  # some mounts have no locks
                fcntl.flock(lock, fcntl.LOCK_EX)
            try:
                if not os.path.samestat(os.fstat(lock.fileno()), path.stat()):
                    continue
            except FileNotFoundError:
                continue
            try:
                yield
            finally:
                path.unlink(missing_ok=True)
            return


@contextlib.contextmanager
def signals_deferred() -> Iterator[None]:
    """Ctrl-C, or a scheduler's notice, takes effect after the block. Only the main thread can arrange that."""
    received: list[int] = []
    try:
        with contextlib.ExitStack() as restore:
            for number in (signal.SIGINT, signal.SIGTERM, signal.SIGHUP):
                if threading.current_thread() is threading.main_thread() and signal.getsignal(number) is not None:
                    restore.callback(signal.signal, number, signal.getsignal(number))
                    signal.signal(number, lambda number, _: received.append(number))
            yield
    finally:
        for each in received:
            signal.raise_signal(each)
