"""RecordWriter, with which users write a data set record by record."""

import os
import weakref
from array import array
from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path
from types import TracebackType
from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike

from recio import _native
from recio._arguments import whole_number
from recio._data.headers import header_of
from recio._data.pairs import shows_upright, stored_pair
from recio._data.segmentation import stored_map
from recio._errors import UnsuitableError, located
from recio._recordio.classes import checked_classes
from recio._recordio.footer import Body, encode_meta, join_body
from recio._recordio.frames import Label, pack_image
from recio._recordio.writer import RecWriter
from recio._storage.output_files import OutputFiles
from recio._storage.urls import refuse_url


class RecordWriter:
    """Writes a .rec, its .idx and any class names. They appear when the `with` block ends without an exception.

        with recio.RecordWriter("train.rec", classes=["cat", "dog"]) as writer:
            writer.write(jpeg_bytes, label=1)

    `force` replaces existing files. Run `recio.index` on the result for the .rix that makes it load faster.
    """

    __module__ = "recio"

    def __init__(self, path: str | os.PathLike[str], force: bool = False, classes: Iterable[str] | None = None) -> None:
        refuse_url(path, "Upload the files afterwards.")
        self._outputs = OutputFiles()
        self._discard = weakref.finalize(self, self._outputs.discard)
        try:
            names = None if classes is None else checked_classes(classes, Path(path))
            self._rec = RecWriter(self._outputs, Path(path), force, names)
        except BaseException:
            self._discard()
            raise
        self._keys = _UsedKeys()

    def write(
        self,
        data: bytes | bytearray | memoryview,
        label: ArrayLike | Sequence[ArrayLike] = 0,
        key: int | None = None,
        *,
        segmentation: bytes | bytearray | memoryview | ArrayLike | None = None,
        paired: bytes | bytearray | memoryview | None = None,
        meta: Mapping[str, Any] | None = None,
    ) -> None:
        """Adds encoded image bytes with one label or several. The default key is one above the highest so far.

        `segmentation` is a PNG's bytes or an array of class ids, of the image's size. `paired` is an encoded second
        picture, in one ratio with the image. `meta` is a dict of JSON values.
        """
        if not self._discard.alive:
            raise UnsuitableError("the writer is closed. Write inside its `with` block.", self._rec.path)
        key = self._keys.highest + 1 if key is None else whole_number("key", key, 0)
        if key in self._keys:
            raise UnsuitableError("this key was written before. Give each record its own.", self._rec.path, key)
        stored_label, image = self._stored_label(label, key), _encoded_bytes(data)
        with located(self._rec.path, key):
            body = Body(
                image, b"" if segmentation is None else stored_map(segmentation, header_of(image)), encode_meta(meta)
            )
            if paired is not None:
                header, second = header_of(image), _encoded_bytes(paired)
                body = body._replace(paired=stored_pair(second, header, bool(shows_upright(header, header_of(second)))))
        payload = pack_image(stored_label, key, 0, join_body(body))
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

    def _stored_label(self, label: ArrayLike | Sequence[ArrayLike], key: int) -> Label:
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
