"""The frames of a .rec and the image header inside them (docs/formats.md). Reading itself is in C."""

import struct
from collections.abc import Callable, Iterable, Iterator
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from recio import _native
from recio._errors import Failure, FormatError, Key, StorageError
from recio._storage.open_file import OpenFile

MAGIC = b"\x0a\x23\xd7\xce"
MAX_PAYLOAD_BYTES = 2**29 - 1
FRAME_HEADER_BYTES = 8
IMAGE_HEADER = struct.Struct("<IfQQ")  # label count or 0, scalar label, id, id2
SUMMARY = np.dtype([("end", "<i8"), ("id", "<u8"), ("label", "<f4"), ("body_size", "<i4"), ("label_count", "<i8")])
# Records handled per call into C; Ctrl-C is noticed in between.
CHUNK_RECORDS = 8192

_WHOLE, _FIRST, _MIDDLE, _LAST = range(4)

Label = float | NDArray[np.float32]
ImageFields = tuple[Label, int, int, bytes]  # the label, id, id2 and the encoded image


def frame(payload: bytes) -> bytes:
    """The payload as it lies in a file: cut wherever it holds the magic word at a multiple of four."""
    pieces, start, at = [], 0, -1
    while (at := payload.find(MAGIC, at + 1)) >= 0:
        if at % 4 == 0:
            pieces.append(payload[start:at])
            start = at + len(MAGIC)
    pieces.append(payload[start:])
    kinds = [_FIRST, *[_MIDDLE] * (len(pieces) - 2), _LAST] if len(pieces) > 1 else [_WHOLE]
    parts = []
    for kind, piece in zip(kinds, pieces, strict=True):
        parts += [MAGIC, struct.pack("<I", kind << 29 | len(piece)), piece]
    return b"".join([*parts, bytes(-len(payload) % 4)])


def framed_size(image_bytes: int) -> int:
    """The bytes that an image with one label takes in a file, unless it has to be cut."""
    return FRAME_HEADER_BYTES + IMAGE_HEADER.size + image_bytes + -image_bytes % 4


def pack_image(label: Label, id: int, id2: int, body: bytes) -> bytes:
    if isinstance(label, np.ndarray):
        return IMAGE_HEADER.pack(label.size, 0, id, id2) + label.tobytes() + body
    return IMAGE_HEADER.pack(0, label, id, id2) + body


def unpack_image(payload: bytes) -> ImageFields | None:
    """The inverse of `pack_image`; None if the payload is something else."""
    if len(payload) < IMAGE_HEADER.size:
        return None
    count, label, id, id2 = IMAGE_HEADER.unpack_from(payload)
    body_at = IMAGE_HEADER.size + 4 * count
    if count > _native.MAX_LABELS or body_at > len(payload):
        return None
    if count:
        label = np.frombuffer(payload, np.float32, count, IMAGE_HEADER.size).copy()
    return label, id, id2, payload[body_at:]


def read_record(file: OpenFile, offset: int, name_key: Callable[[], Key | None] = lambda: None) -> tuple[bytes, int]:
    """The payload, and the offset behind it. `name_key` is called only for an error."""
    try:
        return file.native.read_record(offset)
    except _native.Failure as failure:
        raise Failure.from_core(*failure.args).error(file.path, name_key(), offset) from None


def read_if_intact(file: OpenFile, offset: int) -> bytes | None:
    """The payload, for those who only sample a file. A store's failure is still raised."""
    try:
        return read_record(file, offset)[0]
    except StorageError:
        raise
    except FormatError:
        return None


class Summaries(NamedTuple):
    """Records up to the first one that could not be read, and what is wrong with that one."""

    offsets: NDArray[np.int64]
    fields: NDArray[Any]
    failure: Failure | None


def _summarize(file: OpenFile, offsets: NDArray[np.int64], follow: bool) -> Summaries:
    fields = np.empty(len(offsets), SUMMARY)
    count, failure = file.native.summarize(offsets, fields, follow)
    return Summaries(offsets[:count], fields[:count], Failure.from_core(*failure) if failure else None)


def summarize(file: OpenFile, offsets: NDArray[np.int64]) -> Summaries:
    return _summarize(file, np.array(offsets, np.int64), follow=False)


def expect_summaries(file: OpenFile, offsets: Iterable[int]) -> None:
    """Announces that these few records are about to be summarized."""
    file.expect_reads([(int(offset), FRAME_HEADER_BYTES + IMAGE_HEADER.size + 4) for offset in offsets])


def scan(file: OpenFile, start: int = 0) -> Iterator[tuple[Summaries, int]]:
    """Follows the records from `start` to the end or to damage. Gives each chunk and the offset behind it."""
    while start < file.size:
        chunk = _summarize(file, np.full(CHUNK_RECORDS, start, np.int64), follow=True)
        if len(chunk.fields):
            start = int(chunk.fields["end"][-1])
        yield chunk, start
        if chunk.failure:
            return


def find_record_start(file: OpenFile, start: int) -> int:
    """The first frame from the aligned offset `start` on that could begin a record, or the file's size."""
    while len(block := file.read(start, 1 << 20)) >= FRAME_HEADER_BYTES:
        words = np.frombuffer(block, "<u4", len(block) // 4)
        found = np.flatnonzero((words[:-1] == int.from_bytes(MAGIC, "little")) & (words[1:] >> 29 <= _FIRST))
        if len(found):
            return start + 4 * int(found[0])
        start += 4 * (len(words) - 1)
    return file.size


def keys_from_ids(ids: NDArray[np.uint64]) -> NDArray[np.int64]:
    """Keys for a file without an index. Packers store the key as the id, but some leave every id 0."""
    keys = ids.view(np.int64)
    ascending = keys if (keys[1:] > keys[:-1]).all() else np.sort(keys)
    usable = (ascending[:1] >= 0).all() and (ascending[1:] > ascending[:-1]).all()
    return keys if usable else np.arange(len(ids), dtype=np.int64)
