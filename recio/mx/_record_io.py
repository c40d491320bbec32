"""MXRecordIO and MXIndexedRecordIO. Readers use pread, so threads, forks and pickled copies do not interfere."""

import os
import sys
import threading
import weakref
from collections.abc import Callable
from pathlib import Path
from typing import Any, Self

from recio._recordio.frames import MAX_PAYLOAD_BYTES, frame, read_record
from recio._recordio.idx import idx_line, narrowed, read_idx
from recio._recordio.writer import outdate_companions
from recio._storage.local_file import LocalFile
from recio._storage.output_files import OutputFiles, explained
from recio.mx._errors import MXNetError, as_mxnet_error
from recio.mx._key_views import KeyList, OffsetsByKey


class MXRecordIO:
    """Reads or writes a .rec in sequence. A written file replaces the earlier one when it is closed or dropped."""

    __module__ = "recio.mx.recordio"

    def __init__(self, uri: str | os.PathLike[str], flag: str) -> None:
        if flag not in ("r", "w"):
            raise ValueError(f"flag must be 'r' or 'w', not {flag!r}")
        self.uri, self.flag, self.writable, self.is_open = os.fspath(uri), flag, flag == "w", False
        self._path = Path(uri).absolute()
        self.open()

    def open(self) -> None:
        self.close()
        self.pid, self._position, self._lock = os.getpid(), 0, threading.RLock()
        with as_mxnet_error():
            if self.writable:
                self._outputs = OutputFiles()
                self._finish = weakref.finalize(self, _finish_unclosed, self._outputs, self.pid)
                self._writing = self._outputs.open(self._path, replace=True)
                if self._path.suffix.lower() == ".rec":
                    outdate_companions(self._outputs, self._path)
            else:
                self._reading = LocalFile(self._path, Path(self.uri))
        self.is_open = True

    def close(self) -> None:
        if not self.is_open:
            return
        self.is_open = False
        if not self.writable:
            del self._reading
        elif self._finish.detach():
            with as_mxnet_error():
                _finish(self._outputs, self.pid)

    def reset(self) -> None:
        self.open()

    def read(self) -> bytes | None:
        """None at the end."""
        self._check(writing=False)
        with self._own_lock():
            if self._position >= self._reading.size:
                return None
            return self._read_at(self._position)

    def write(self, buf: bytes) -> None:
        self._check(writing=True)
        payload = bytes(memoryview(buf))
        if len(payload) > MAX_PAYLOAD_BYTES:
            raise MXNetError(f"{len(payload):,} bytes do not fit in a record. Shrink the image.", self._path)
        with self._lock, as_mxnet_error():
            try:
                with explained(self._path):
                    self._position += self._writing.write(frame(payload))
            except BaseException:  # half a record may have been written
                self.is_open = False
                self._finish.detach()
                self._outputs.discard()
                raise

    def __enter__(self) -> Self:
        return self

    def __exit__(self, kind: object, *details: object) -> None:
        if kind and self.writable and self._finish.detach():
            self._outputs.discard()
        self.close()

    def __getstate__(self) -> dict[str, Any]:
        if self.writable:
            raise TypeError(f"the writer of {self.uri} cannot be pickled; write from one process")
        return {name: value for name, value in vars(self).items() if name not in ("_reading", "_lock")}

    def __setstate__(self, state: dict[str, Any]) -> None:
        vars(self).update(state, is_open=False)
        if state["is_open"]:
            MXRecordIO.open(self)

    def _own_lock(self) -> threading.RLock:
        if self.pid != os.getpid():  # a thread of the parent may have held it
            self.pid, self._lock = os.getpid(), threading.RLock()
        return self._lock

    def _read_at(self, offset: int, key: Any = None) -> bytes:
        with as_mxnet_error():
            payload, self._position = read_record(self._reading, offset, lambda: key)
        return payload

    def _check(self, writing: bool) -> None:
        if writing != self.writable:
            raise AssertionError(f"{self.uri} was opened with flag {self.flag!r}")
        if not self.is_open:
            raise MXNetError("the file is closed. Call open().", Path(self.uri))
        if writing and self.pid != os.getpid():
            raise MXNetError(
                "a forked process cannot write to its parent's file. Send the records back.", Path(self.uri)
            )


class MXIndexedRecordIO(MXRecordIO):
    """An MXRecordIO that also reads and writes by key. The index comes first."""

    __module__ = "recio.mx.recordio"

    def __init__(
        self,
        idx_path: str | os.PathLike[str],
        uri: str | os.PathLike[str],
        flag: str,
        key_type: Callable[[Any], Any] = int,
    ) -> None:
        self.idx_path, self.key_type = os.fspath(idx_path), key_type
        self._idx_path = Path(idx_path).absolute()
        super().__init__(uri, flag)

    def open(self) -> None:
        super().open()
        self.keys: Any = []
        self.idx: Any = {}
        with as_mxnet_error():
            if self.writable:
                self._writing_idx = self._outputs.open(self._idx_path, replace=True)
                return
            keys, offsets = read_idx(self._idx_path, text_keys=self.key_type is not int)
        if self.key_type is int and keys.dtype.kind != "i":
            raise ValueError(f"{self.idx_path} has keys that are not whole numbers; pass key_type=str")
        if self.key_type in (int, str):
            keys = narrowed(keys)
            self.keys, self.idx = KeyList(keys), OffsetsByKey(keys, offsets)
        else:
            self.keys = list(map(self.key_type, keys.tolist()))
            self.idx = dict(zip(self.keys, offsets.tolist(), strict=True))

    def __getstate__(self) -> dict[str, Any]:
        """The two views are private classes, so they are stored as their arrays."""
        state = super().__getstate__()
        if isinstance(self.keys, KeyList):
            state["key_array"] = state.pop("keys").stored
        if isinstance(self.idx, OffsetsByKey):
            state["idx_arrays"] = state.pop("idx").arrays()
        return state

    def __setstate__(self, state: dict[str, Any]) -> None:
        if "key_array" in state:
            state["keys"] = KeyList(state.pop("key_array"))
        if "idx_arrays" in state:
            state["idx"] = OffsetsByKey(*state.pop("idx_arrays"))
        super().__setstate__(state)

    def seek(self, idx: Any) -> None:
        self._check(writing=False)
        self._position = self.idx[idx]

    def tell(self) -> int:
        self._check(writing=True)
        return self._position

    def read_idx(self, idx: Any) -> bytes:
        self._check(writing=False)
        return self._read_at(self.idx[idx], idx.item() if hasattr(idx, "item") else idx)

    def write_idx(self, idx: Any, buf: bytes) -> None:
        key = self.key_type(idx)
        if set(str(key)) & set("\t\r\n"):
            raise ValueError(f"the key {key!r} has a tab or a line break, which an .idx cannot hold")
        with self._lock, as_mxnet_error():
            offset = self.tell()
            self.write(buf)
            with explained(self._idx_path):
                self._writing_idx.write(idx_line(key, offset))
            self.idx[key] = offset
            self.keys.append(key)


def _finish(outputs: OutputFiles, pid: int) -> None:
    try:
        if os.getpid() == pid:
            outputs.commit()
    finally:
        outputs.discard()


def _finish_unclosed(outputs: OutputFiles, pid: int) -> None:
    """Many scripts never close their writer. That finishes the file, unless the script has crashed."""
    crashed = hasattr(sys, "last_value") and not hasattr(sys, "ps1") and not threading.main_thread().is_alive()
    outputs.discard() if crashed else _finish(outputs, pid)
