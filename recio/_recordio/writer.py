"""RecordWriter."""

import os
import weakref
from array import array
from pathlib import Path
from types import TracebackType
from typing import Self

import numpy as np
from numpy.typing import ArrayLike

from recio import _native
from recio._arguments import whole_number
from recio._errors import UnsuitableError
from recio._recordio.frames import MAX_PAYLOAD_BYTES, Label, frame, pack_image
from recio._recordio.idx import idx_line
from recio._storage.output_files import OutputFiles, explained


class RecWriter:
    """Appends payloads to a .rec and its .idx."""

    def __init__(self, outputs: OutputFiles, path: Path, force: bool) -> None:
        if path.suffix.lower() != ".rec":
            raise ValueError(f"the output's name must end in .rec, as in {path.name}.rec; got {path}")
        self.path = path
        self.size = 0
        self.file = outputs.open(path, replace=force)
        self._idx = outputs.open(path.with_suffix(".idx"), replace=force)

    def append(self, key: int, payload: bytes) -> int:
        """Returns the record's offset."""
        if len(payload) > MAX_PAYLOAD_BYTES:
            problem = f"{len(payload):,} bytes do not fit in a record ({MAX_PAYLOAD_BYTES:,}). Shrink the image."
            raise UnsuitableError(problem, self.path, key)
        offset = self.size
        with explained(self.path):
            self.size += self.file.write(frame(payload))
            self._idx.write(idx_line(key, offset))
        return offset


class RecordWriter:
    """Writes a .rec and its .idx. They appear when the `with` block ends without an exception."""

    __module__ = "recio"

    def __init__(self, path: str | os.PathLike[str], force: bool = False) -> None:
        self._outputs = OutputFiles()
        self._discard = weakref.finalize(self, self._outputs.discard)
        try:
            self._rec = RecWriter(self._outputs, Path(path), force)
        except BaseException:
            self._discard()
            raise
        self._keys = _UsedKeys()

    def write(self, data: bytes | bytearray | memoryview, label: ArrayLike = 0, key: int | None = None) -> None:
        """Adds encoded image bytes with one label or several. The default key is one above the highest so far."""
        if not self._discard.alive:
            raise UnsuitableError("the writer is closed. Write inside its `with` block.", self._rec.path)
        key = self._keys.highest + 1 if key is None else whole_number("key", key, 0)
        if key in self._keys:
            raise UnsuitableError("this key was written before. Give each record its own.", self._rec.path, key)
        payload = pack_image(self._stored_label(label, key), key, 0, _encoded_bytes(data))
        try:
            self._rec.append(key, payload)
        except UnsuitableError:
            raise
        except BaseException:  # half a record may have been written
            self._discard()
            raise
        self._keys.add(key)

    def close(self) -> None:
        """Finishes the files, as the end of a `with` block does."""
        if self._discard.alive:
            try:
                self._outputs.outdate(self._rec.path.with_suffix(".rix"))
                self._outputs.commit()
            finally:
                self._discard()

    def __enter__(self) -> Self:
        return self

    def __exit__(
        self, kind: type[BaseException] | None, error: BaseException | None, traceback: TracebackType | None
    ) -> None:
        if error is None:
            self.close()
        self._discard()

    def _stored_label(self, label: ArrayLike, key: int) -> Label:
        given = np.asarray(label)
        if given.dtype.kind not in "biuf":
            raise TypeError(f"a label must be a number or a sequence of numbers, not {label!r}")
        with np.errstate(over="ignore"):
            stored = given.astype(np.float32)
        if not 1 <= given.size <= _native.MAX_LABELS:
            problem = f"a label needs 1 to {_native.MAX_LABELS:,} values, not {given.size}. Use -1 for 'none'."
            raise UnsuitableError(problem, self._rec.path, key)
        changed = given[(stored != given) & (given == np.rint(given))]
        if changed.size:
            problem = f"float32 cannot hold the label {int(changed[0])}. Keep whole labels within 16777216."
            raise UnsuitableError(problem, self._rec.path, key)
        return stored.ravel() if given.ndim else float(stored)


def _encoded_bytes(data: bytes | bytearray | memoryview) -> bytes:
    view = memoryview(data)
    if view.itemsize != 1 or sum(side > 1 for side in view.shape or ()) > 1:
        raise TypeError("data must be an encoded image, such as a JPEG file's bytes, not an array of pixels")
    return bytes(data)


class _UsedKeys:
    """Eight bytes a key while they ascend, as they usually do; a set from the first one that does not."""

    def __init__(self) -> None:
        self.highest = -1
        self._keys: array[int] | set[int] = array("q")

    def __contains__(self, key: int) -> bool:
        if key > self.highest:
            return False
        if isinstance(self._keys, array):
            self._keys = set(self._keys)
        return key in self._keys

    def add(self, key: int) -> None:
        self.highest = max(self.highest, key)
        if isinstance(self._keys, array):
            self._keys.append(key)
        else:
            self._keys.add(key)
