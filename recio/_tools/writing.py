"""Writing data sets: each .rec with its .idx, .rix and class names, all or nothing."""

import contextlib
import itertools
import logging
import os
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from recio._errors import LocatedError
from recio._recordio.insightface import metadata_records
from recio._recordio.rix import Membership, RixWriter
from recio._recordio.writer import RecWriter
from recio._storage.output_files import OutputFiles, explained
from recio._storage.urls import Place
from recio._tools.survey import Survey, survey

_log = logging.getLogger("recio")


class Prepared(NamedTuple):
    key: int
    payload: bytes
    survey: Survey


def prepare(key: int, payload: bytes) -> Prepared:
    return Prepared(key, payload, survey(payload))


def with_face_metadata(path: Path, images: Iterable[Prepared], identities: NDArray[Any]) -> Iterator[Prepared]:
    """The images, which must have `keys_by_identity`, and then InsightFace's header and identity records."""
    _log.info("%s: laid out for InsightFace, with keys from 1 in the order of the identities", path)
    counts = np.unique(identities, return_counts=True)[1]
    return itertools.chain(images, itertools.starmap(prepare, metadata_records(path, counts)))


@contextlib.contextmanager
def new_datasets(paths: list[Path], force: bool, inputs: Iterable[Place] = ()) -> Iterator[OutputFiles]:
    """Refuses existing files at once, not after hours of work."""
    for path in paths:
        if path.exists() and any(isinstance(each, Path) and each.exists() and path.samefile(each) for each in inputs):
            raise LocatedError(
                "this is also an input, and recio never changes a .rec that it reads. Choose another name.", path
            )
    with OutputFiles() as outputs:
        if not force:
            outputs.protect(each for path in paths for each in (path, path.with_suffix(".idx")))
        yield outputs
        outputs.commit()


def write_dataset(
    outputs: OutputFiles,
    path: Path,
    records: Iterable[Prepared],
    classes: list[str] | None,
    force: bool,
    membership: Membership | None = None,
) -> int:
    rec, count = RecWriter(outputs, path, force, classes), 0
    with contextlib.closing(RixWriter(outputs, path, membership)) as rix:
        for record in records:
            rix.append(record.key, rec.append(record.key, record.payload), record.survey.entry)
            count += 1
        if not count:
            raise LocatedError("there is no image to put into it. Check the source, or make fewer files.", path)
        with explained(path):
            rec.file.flush()
            os.fsync(rec.file.fileno())  # a network file system sets the modification time only now
        rix.finish(rec.size, os.fstat(rec.file.fileno()).st_mtime_ns)
    outputs.seal()
    return count
