"""recio check --repair: the copy of a .rec's intact records."""

import contextlib
from collections.abc import Iterable
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from recio._recordio import frames
from recio._recordio.classes import read_classes
from recio._recordio.idx import Index
from recio._recordio.insightface import keys_by_identity, trainers_can_read
from recio._storage.open_file import OpenFile
from recio._storage.output_files import OutputFiles
from recio._tools.parallel import ordered_map
from recio._tools.writing import Prepared, prepare, with_face_metadata, write_dataset


def write_repaired(
    outputs: OutputFiles, target: Path, file: OpenFile, kept: Index, is_for_faces: bool, threads: int, force: bool
) -> int:
    """Returns the number of records copied. InsightFace's trainers allow no gap in the keys, so those may change."""
    (keys, offsets), identities = kept, None
    if is_for_faces and not trainers_can_read(file, keys, offsets):
        offsets, identities = _images(file, offsets)
        keys = keys_by_identity(identities)

    def copy(row: int) -> Prepared:
        key, payload = int(keys[row]), frames.read_record(file, int(offsets[row]))[0]
        if identities is not None and (fields := frames.unpack_image(payload)):
            label, _, id2, image = fields
            payload = frames.pack_image(label, key, id2, image)  # a lost .idx is rebuilt from the ids
        return prepare(key, payload)

    with contextlib.closing(ordered_map(copy, range(len(keys)), threads)) as copies:
        records: Iterable[Prepared] = copies
        if identities is not None and len(identities):
            records = with_face_metadata(target, copies, identities)
        write_dataset(outputs, target, records, read_classes(file.path), force)
    return len(keys)


def _images(file: OpenFile, offsets: NDArray[np.int64]) -> tuple[NDArray[np.int64], NDArray[Any]]:
    """The offsets of the records that have an image, and their first labels."""
    has_image, labels = np.empty(len(offsets), bool), np.empty(len(offsets), np.float32)
    for start in range(0, len(offsets), frames.CHUNK_RECORDS):
        rows = slice(start, start + frames.CHUNK_RECORDS)
        _, fields, failure = frames.summarize(file, offsets[rows])
        if failure:
            raise failure.error(file.path, offset=int(offsets[start + len(fields)]))
        has_image[rows], labels[rows] = fields["body_size"] > 0, fields["label"]
    return offsets[has_image], labels[has_image]
