"""The part of `recio pack` that makes the record to write of one that was read."""

import contextlib
import pickle
import tempfile
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from recio._codecs.pillow_codec import describe_image, is_deep
from recio._data.boxes import detection_label
from recio._data.catalog import Catalog
from recio._data.headers import header_of, upright_map, upright_objects
from recio._data.segmentation import decode_map, encode_map
from recio._errors import LocatedError, StorageError
from recio._recordio.detection_labels import parse_objects, real_objects
from recio._recordio.footer import Body, decode_meta, encode_meta, join_body, split_body
from recio._recordio.frames import ImageFields, Label, pack_image
from recio._storage.output_files import explained
from recio._tools.reencode import Reencoder
from recio._tools.writing import Prepared, prepare
from recio._transforms.pipeline import WHOLE_IMAGE, RenderError, thread_workspace

_PROGRESSIVE_MARKER = b"\xff\xc2"


class Item(NamedTuple):
    position: int
    read: ImageFields | LocatedError | None = None  # None leaves the reading to any thread


@dataclass(frozen=True)
class Packer:
    """Checks each image, and re-encodes all of them, the unusual ones or none."""

    catalog: Catalog
    keys: NDArray[np.int64]
    has_boxes: bool
    reencoder: Reencoder
    changes_all: bool
    standardizes: bool
    scales_deep: bool
    transcodes: bool  # no other result was asked for, so a JPEG may keep its coefficients

    def items(self, positions: NDArray[np.int64], scratch: Path) -> Iterator[Item]:
        """A stream is read here, in its own order. For another order it is first copied to the folder `scratch`."""
        entries = self.catalog.entries(positions)
        if not any(part.is_streamed for part in self.catalog.parts):
            yield from map(Item, map(int, positions))
        elif (np.diff(entries) >= 0).all():
            yield from (Item(position, self._read(position)) for position in map(int, positions))
        else:
            offsets = np.empty(len(positions), np.int64)
            with explained(scratch), tempfile.TemporaryFile(dir=scratch) as spool:
                for place in np.argsort(entries):
                    offsets[place] = spool.tell()
                    pickle.dump(self._read(int(positions[place])), spool)
                for position, offset in zip(map(int, positions), map(int, offsets), strict=True):
                    spool.seek(offset)
                    yield Item(position, pickle.load(spool))

    def bytes_of(self, item: Item) -> int:
        part, row = self.catalog.locate(item.position)
        return len(item.read[3]) if isinstance(item.read, tuple) else part.record_bytes(row)

    def prepare(self, item: Item) -> Prepared | LocatedError:
        if isinstance(read := item.read or self._read(item.position), LocatedError):
            return read
        try:
            return self._record(int(self.keys[item.position]), read[0], split_body(read[3]))
        except (RenderError, LocatedError) as error:
            return self.catalog.blamed(
                item.position, error.failure.error() if isinstance(error, RenderError) else error
            )

    def _read(self, position: int) -> ImageFields | LocatedError:
        try:
            return self.catalog.record(position)
        except LocatedError as error:
            if error.key is None or isinstance(error, StorageError):  # it concerns the whole source
                raise
            return error

    def _record(self, key: int, label: Label, body: Body) -> Prepared:
        if self.changes_all or (self.scales_deep and is_deep(body.image)):
            return self._reencoded(key, label, body)
        # A survey decodes a progressive JPEG whole, so its header is asked first. The search spares others that.
        if self.standardizes and _PROGRESSIVE_MARKER in body.image:
            _, _, orientation, kind = describe_image(body.image)
            if kind == "progressive JPEG":
                return self._standardized(key, label, body, orientation)
        record = _prepared(key, label, body)
        if self.standardizes and (not record.survey.is_baseline or record.survey.orientation != 1):
            return self._standardized(key, label, body, record.survey.orientation)
        if not record.survey.is_native:
            WHOLE_IMAGE.render(body.image)
        return record

    def _standardized(self, key: int, label: Label, body: Body, orientation: int) -> Prepared:
        """The record of an image that is no upright baseline JPEG, as one: without loss where that is possible."""
        if self.transcodes and orientation == 1 and (baseline := thread_workspace().to_baseline(body.image)):
            return _prepared(key, label, body._replace(image=baseline))
        return self._reencoded(key, label, body)

    def _reencoded(self, key: int, label: Label, body: Body) -> Prepared:
        """The new image is upright. Its map, boxes and second picture are turned and cut with it."""
        image, png, meta = self.reencoder.reencode(body.image), body.segmentation, body.meta
        if png or self.has_boxes or body.paired:
            header = header_of(body.image)
        paired = body.paired and self.reencoder.reencode_pair(body.paired, header)
        if png:
            png = encode_map(self.reencoder.resample(upright_map(decode_map(png), header.orientation)))
        if self.has_boxes and (objects := parse_objects(values := np.ravel(label))) is not None:

            def moved(objects: NDArray[np.float32]) -> NDArray[np.float32]:
                upright = upright_objects(objects, header.orientation)
                return self.reencoder.crop(upright, header.upright_size).astype(np.float32)

            label = detection_label(moved(real_objects(objects)), values[2 : int(values[0])])
            with contextlib.suppress(KeyError, TypeError, ValueError, IndexError):  # it has none, or none of COCO's
                entries = decode_meta(meta) or {}
                meta = encode_meta(entries | {"crowds": moved(np.array(entries["crowds"], np.float32))})
        return _prepared(key, label, Body(image, png, meta, paired))


def _prepared(key: int, label: Label, body: Body) -> Prepared:
    return prepare(key, pack_image(label, key, 0, join_body(body)))
