"""recio pack: from any data set to .rec files."""

import contextlib
import itertools
import logging
import os
import sys
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import Any, Literal

import numpy as np
from numpy.typing import NDArray
from tqdm import tqdm

from recio import _native
from recio._arguments import whole_number
from recio._codecs.decoding import WHITE, Background, Decoding, ValueRange
from recio._cpus import thread_count
from recio._data.catalog import Catalog
from recio._data.cells import factorized
from recio._data.columns import Files
from recio._data.dataset import Dataset, made_by
from recio._data.joining import with_classes
from recio._data.part import Part
from recio._data.table import TablePart
from recio._drawing.captions import label_text
from recio._errors import FlattenedError, LocatedError, UnsuitableError
from recio._formats.flags import Flags
from recio._formats.readers import Classes, RecordFile, Source, as_dataset
from recio._formats.shards import leftovers, shard_path, val_path
from recio._order.orders import permuted
from recio._order.seeds import checked_seed
from recio._progress_bars import progress_bar
from recio._recordio.rix import Membership
from recio._storage.output_files import refuse_to_overwrite
from recio._storage.urls import refuse_url
from recio._tools.pack_hints import Hints
from recio._tools.packer import Packer
from recio._tools.parallel import ordered_map
from recio._tools.reencode import Reencoder
from recio._tools.sampling import is_detection_set
from recio._tools.writing import Prepared, new_datasets, write_dataset
from recio._wording import counted, printable

_log = logging.getLogger("recio")

PathLike = str | os.PathLike[str]
Rows = NDArray[np.int64]

_REMEDY = "To leave out such records, pass --skip-bad (skip_bad=True)."


def pack(
    source: Source,
    output: PathLike,
    *,
    root: PathLike | None = None,
    classes: Classes = None,
    path_column: str | int | None = None,
    label_column: str | int | Iterable[str | int] | None = None,
    tags: str | None = None,
    segmentation: PathLike | None = None,
    paired: PathLike | None = None,
    split: str | None = None,
    format: Literal["rec", "folder", "table", "tar", "coco", "yolo", "voc"] | None = None,
    meta: bool = False,
    resize: int | None = None,
    quality: int | None = None,
    center_crop: bool = False,
    encoding: Literal["jpg", "png"] | None = None,
    standardize: bool = False,
    background: Background = WHITE,
    value_range: ValueRange = None,
    shuffle: bool = False,
    val_fraction: float = 0,
    seed: int = 0,
    shards: int = 1,
    only_shard: int | None = None,
    skip_bad: bool = False,
    threads: int | None = None,
    force: bool = False,
    quiet: bool = False,
) -> RecordFile:
    """Packs a data set into OUT.rec, with its .idx, .rix and .classes.txt, and opens it.

        dataset = recio.pack("photos", "train.rec", resize=256, val_fraction=0.1)

    Each image's bytes are kept, after a check that they decode, unless a keyword asks for re-encoding. A bad image is
    an error that names it, and then nothing is written. The keywords are the flags of `recio pack`.

    Args:
        source: A Dataset, or what RecordFile takes. The keywords from `root` to `meta` say how to read the latter.
        output: The .rec to write.
        root: Where the paths in a list or a COCO file start; by default, in its own folder.
        classes: The names of the classes in their order, or a file of them such as "train.classes.txt".
        path_column: The column of images, by its header or its number from 1.
        label_column: The column of labels, a list of them for a vector, or "" for none.
        tags: The separator of the tags in the label column, which become a multi-hot vector.
        segmentation: A folder with a map of class ids for each image; for an archive, its member or column.
        paired: The same for a second picture of each image, such as a matte or a sharp original.
        split: Which of several to take, such as "train".
        format: The reader, instead of the one that the source's name or layout calls for.
        meta: Keeps each image's name, and a list's other columns, as the record's `meta`. A Dataset's is always kept.
        resize: Re-encodes with this shorter side.
        quality: Re-encodes at this JPEG quality, from 1 to 100. Other re-encoding uses 95.
        center_crop: Re-encodes the central square.
        encoding: Re-encodes as "jpg", or losslessly as "png".
        standardize: Makes upright baseline JPEGs of only those images that are EXIF-turned or load slowly.
        background: The level or RGB colour under the transparent pixels of what is re-encoded. None drops alpha.
        value_range: The (low, high) of deep samples that become 0 and 255. Such images are re-encoded, as PNGs unless
            other keywords ask for JPEGs.
        shuffle: Stores the images in a random order.
        val_fraction: Puts this share of each class into OUT_val.rec. An image is on one side only.
        seed: For `shuffle` and `val_fraction`.
        shards: Writes this many files, OUT-00000.rec and so on.
        only_shard: Writes only this one of them, from 0, so that several jobs can share the work.
        skip_bad: Leaves out unreadable images, with a warning for each.
        threads: By default, the CPUs that this process may use.
        force: Replaces existing files, and removes the other shards and OUT_val.rec of an earlier run.
        quiet: No progress bar, and no report of how the source was read.

    Returns:
        The RecordFile of what was written, without OUT_val.rec.
    """
    changes_all = (
        resize is not None or center_crop or (not standardize and (quality is not None or encoding is not None))
    )
    # A new image has no EXIF, so the orientation is applied now or lost.
    decoding, threads = Decoding.checked(True, background, value_range), thread_count(threads)
    reencoder = Reencoder(resize, quality, center_crop, encoding if changes_all or standardize else "png", decoding)
    if not 0 <= val_fraction < 1:
        raise ValueError(f"val_fraction must be at least 0 and below 1, not {val_fraction}")
    if only_shard is not None:
        whole_number("only_shard", only_shard, 0, whole_number("shards", shards, 1) - 1)
    refuse_url(output, "Pack on a local disk, and upload the result.")
    reading = {"root": root, "classes": classes, "path_column": path_column, "label_column": label_column, "tags": tags}
    dataset = _opened(
        source,
        Flags.checked(**reading, segmentation=segmentation, paired=paired, split=split, format=format, meta=bool(meta)),
    )
    catalog, first_labels = dataset._catalog, dataset._catalog.first_labels()
    _report(dataset, quiet)
    train, val = _split(catalog, first_labels, val_fraction, shuffle, checked_seed(seed))
    if val_fraction and not (len(train) and len(val)):
        raise UnsuitableError(f"it has too few different images to put {val_fraction:g} of them aside.", catalog.name)
    path = Path(output)
    files = _shards(path, train, whole_number("shards", shards, 1, len(train)))
    planned = [*files, *[val_path(path)] * bool(val_fraction)]
    run = _native.crc32c(first_labels[train], _native.crc32c(train))

    def earlier_files() -> list[Path]:
        found = leftovers(path, planned)
        refuse_to_overwrite([] if force else found)
        return found

    earlier_files()  # refuses now, not after hours of work
    if only_shard is not None:
        files = dict([list(files.items())[only_shard]])
    train_paths, passes = list(files), [np.concatenate(list(files.values()))]
    if has_val := bool(val_fraction and not only_shard):
        files[val_path(path)] = val
        passes.append(val)

    transcodes = quality is None and encoding != "png"
    choices = changes_all, standardize, value_range is not None, transcodes
    packer = Packer(catalog, _distinct_keys(dataset), is_detection_set(dataset), reencoder, *choices)
    items = itertools.chain.from_iterable(packer.items(rows, path.parent) for rows in passes)
    total = sum(map(len, passes))
    hints, inputs = Hints(), [part.absolute_path for part in catalog.parts]
    with (
        new_datasets([*files, *earlier_files()] if force else list(files), force, inputs) as outputs,
        contextlib.closing(ordered_map(packer.prepare, items, threads, packer.bytes_of)) as results,
        progress_bar(results, total=total, unit="images", quiet=quiet) as progress,
    ):
        outputs.outdate_found(earlier_files)
        shown, counts = iter(progress), []
        for each, own in files.items():
            records = _accepted(itertools.islice(shown, len(own)), skip_bad, hints)
            membership = Membership(shards if each in train_paths else 0, run)
            counts.append(write_dataset(outputs, each, records, dataset.classes, force, membership))
        next(shown, None)  # completes the bar
    if has_val:
        _log.info("%s: %s", list(files)[-1], counted(counts[-1], "image"))
    if skipped := total - sum(counts):
        _log.warning("skipped %s of %s", f"{skipped:,}", counted(total, "image"))
    hints.log()
    return RecordFile(train_paths)


def _opened(source: Source, flags: Flags) -> Dataset:
    if isinstance(source, Dataset):
        flags._replace(format=None).refuse_all_but([], "a Dataset, which has been read already")
        source = (
            source if flags.classes is None else made_by(source._call, with_classes(source._catalog, flags.classes))
        )
    if not len(dataset := as_dataset(source, flags, default="table")):
        raise ValueError(f"{dataset!r} is empty, so there is nothing to pack")
    if dataset._labelling.lacks_labels:
        dataset._labelling.settled(None)  # some records would get a class that they do not have
    return dataset


def _report(dataset: Dataset, quiet: bool) -> None:
    """Says how the source was read, before hours of work."""
    catalog, description = dataset._catalog, dataset._catalog.parts[0].description
    if quiet or not description:
        return
    zeros = "; no labels, so each is 0" * (dataset._labelling.kind == "none")
    lines = [f"{catalog.name}: {description}{zeros}; {counted(len(catalog), 'record')}"]
    for position in catalog.spread(3 * (dataset._labelling.kind != "none")):
        with contextlib.suppress(LocatedError):  # reported in its turn
            label = np.ravel(catalog.label(position))
            text = label_text(label, () if is_detection_set(dataset) else dataset.classes or ())
            place = catalog.blamed(position, LocatedError(f"key {catalog.key_at(position)}, label {text}"))
            lines.append(f"  {place.args[0]}")
    for line in lines:
        if _log.isEnabledFor(logging.INFO):
            _log.info("%s", printable(line, 1000))
        else:  # a script that has not set up logging must see it too
            tqdm.write(printable(line, 1000), sys.stderr)


def _distinct_keys(dataset: Dataset) -> Rows:
    keys = dataset.keys
    return (
        keys
        if keys.dtype.kind == "i" and keys.min() >= 0 and len(np.unique(keys)) == len(keys)
        else np.arange(len(keys))
    )


def _split(catalog: Catalog, labels: NDArray[Any], val_fraction: float, shuffle: bool, seed: int) -> tuple[Rows, Rows]:
    """Takes evenly spaced images from a random order that is grouped by label, so every class gives its share."""
    count = len(labels)
    images = factorized(catalog.gathered(_identities))[1] if val_fraction else np.arange(count)
    labels = labels[np.unique(images, return_index=True)[1]]
    mixed = permuted(np.arange(len(labels)), len(labels), _native.random_key(seed, 0))
    is_val = np.zeros(len(labels), bool)
    is_val[mixed[np.argsort(labels[mixed], kind="stable")]] = (
        np.diff(np.floor(np.arange(len(labels) + 1) * val_fraction + 0.5)) > 0
    )
    order = np.arange(count)
    for round in range(2 * shuffle):
        order = permuted(order, count, _native.random_key(seed, round))
    return order[~is_val[images[order]]], order[is_val[images[order]]]


def _identities(part: Part, rows: list[int]) -> Iterable[object]:
    """What the records of one image have in common."""
    if isinstance(part, TablePart) and isinstance(part.images, Files):
        return (os.path.abspath(os.path.join(part.images.start, name)) for name in part.names(rows))
    return ((id(part), row) for row in rows)


def _shards(path: Path, rows: Rows, count: int) -> dict[Path, Rows]:
    if count == 1:
        return {path: rows}
    cuts = [len(rows) * number // count for number in range(count + 1)]
    return {shard_path(path, number): rows[cuts[number] : cuts[number + 1]] for number in range(count)}


def _accepted(results: Iterable[Prepared | LocatedError], skip_bad: bool, hints: Hints) -> Iterator[Prepared]:
    for result in results:
        if isinstance(result, Prepared):
            hints.note(result)
            yield result
        elif isinstance(result, FlattenedError):  # a mistake in the call, so no reason to leave it out
            raise result
        elif skip_bad:
            _log.warning("skipped %s", result)
        else:
            place = () if result.offset is None else (result.key, result.offset)  # other sources name the row
            raise type(result)(f"{result.args[0]} {_REMEDY}", result.path, *place)
