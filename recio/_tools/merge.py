"""recio merge: joining data sets into one .rec, without re-encoding."""

import contextlib
import itertools
import os
from collections.abc import Iterable, Sequence
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from recio._cpus import thread_count
from recio._errors import UnsuitableError
from recio._formats.readers import RecordFile
from recio._progress_bars import progress_bar
from recio._recordio.frames import pack_image
from recio._recordio.insightface import has_property_file, keys_by_identity
from recio._storage.urls import Place, Stores, refuse_url
from recio._tools.files import files_of
from recio._tools.parallel import ordered_map
from recio._tools.sampling import has_maps, has_tags, is_detection_set
from recio._tools.writing import Prepared, new_datasets, prepare, with_face_metadata, write_dataset

_HIGHEST_EXACT_LABEL = 2**24


def merge(
    sources: Sequence[str | os.PathLike[str]],
    output: str | os.PathLike[str],
    *,
    renumber: bool = False,
    threads: int | None = None,
    force: bool = False,
    quiet: bool = False,
) -> RecordFile:
    """Copies the records' bytes. Keys are kept unless they clash. `renumber` gives each source classes of its own."""
    refuse_url(output, "Upload the result afterwards.")
    threads, paths = thread_count(threads), list(map(Stores().place, sources))
    with new_datasets([Path(output)], force, [file.path for file in files_of(sources)]) as outputs:
        datasets = [RecordFile(source) for source in sources]
        shifts = _class_shifts(paths, datasets) if renumber else [0] * len(datasets)
        keys = np.concatenate([dataset.keys for dataset in datasets])
        keeps_keys = keys.dtype.kind == "i" and keys.min() >= 0 and len(np.unique(keys)) == len(keys)
        keys, identities = keys if keeps_keys else np.arange(len(keys)), None
        if _needs_face_metadata(datasets, keys):
            identities = np.concatenate([each.labels + shift for each, shift in zip(datasets, shifts, strict=True)])
            keys, keeps_keys = keys_by_identity(identities), False

        def copy(task: tuple[int, tuple[RecordFile, int, int]]) -> Prepared:
            place, (dataset, position, shift) = task
            (label, id, id2, body), key = dataset._catalog.record(position), int(keys[place])
            if shift and isinstance(label, np.ndarray):
                label[0] += shift
            elif shift:
                label += shift
            return prepare(key, pack_image(label, id if keeps_keys else key, id2, body))

        tasks = (
            (dataset, position, shift)
            for dataset, shift in zip(datasets, shifts, strict=True)
            for position in range(len(dataset))
        )
        classes = _classes(paths, datasets, renumber)
        with (
            contextlib.closing(ordered_map(copy, enumerate(tasks), threads)) as records,
            progress_bar(records, total=len(keys), unit="records", quiet=quiet) as progress,
        ):
            all_records: Iterable[Prepared] = progress
            if identities is not None:
                all_records = with_face_metadata(Path(output), progress, identities)
            write_dataset(outputs, Path(output), all_records, classes, force)
    return RecordFile(output)


def _needs_face_metadata(datasets: list[RecordFile], keys: NDArray[np.int64]) -> bool:
    """InsightFace's trainers can do without it only if key 0 is an image with one label."""
    parts = [part for dataset in datasets for part in dataset._catalog.parts]
    if not any(part.has_metadata or has_property_file(part.path) for part in parts):
        return False
    if not len(places := np.flatnonzero(keys == 0)):
        return True
    place = int(places[0])
    for dataset in datasets:
        if place < len(dataset):
            break
        place -= len(dataset)
    return isinstance(dataset[place].label, np.ndarray)


def _class_shifts(paths: list[Place], datasets: list[RecordFile]) -> list[int]:
    for path, dataset in zip(paths, datasets, strict=True):
        if has_maps(dataset):
            raise UnsuitableError("the ids in its segmentation maps would not change. Merge without --renumber.", path)
        if (
            is_detection_set(dataset)
            or has_tags(dataset._catalog)
            or not 0 <= dataset.labels.min() <= dataset.labels.max() < dataset.num_classes
        ):
            raise UnsuitableError("its first labels are not class numbers from 0. Merge without --renumber.", path)
    *shifts, total = 0, *itertools.accumulate(dataset.num_classes for dataset in datasets)
    if total > _HIGHEST_EXACT_LABEL + 1:
        raise UnsuitableError(f"{total:,} classes are more than float32 labels can tell apart. Merge fewer.", paths[-1])
    return shifts


def _classes(paths: list[Place], datasets: list[RecordFile], renumber: bool) -> list[str] | None:
    named = [dataset.classes for dataset in datasets if dataset.classes]
    if renumber:
        return list(itertools.chain(*named)) if len(named) == len(datasets) else None
    for path, dataset in zip(paths, datasets, strict=True):
        if dataset.classes and dataset.classes != named[0]:
            raise UnsuitableError(
                "its class names differ from an earlier file's, so equal labels would mean different things. Pass "
                "--renumber, or pack all with one --classes file.",
                path,
            )
    return named[0] if len(named) == len(datasets) else None
