"""recio pack: from a folder, a list, archives or COCO to .rec files."""

import contextlib
import itertools
import logging
import os
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import Any, Literal

import numpy as np
from numpy.typing import NDArray

from recio import _native
from recio._arguments import whole_number
from recio._cpus import thread_count
from recio._datasets.record_file import RecordFile
from recio._datasets.shards import leftovers, shard_path, val_path
from recio._errors import FlattenedError, LocatedError
from recio._imaging.decoding import WHITE, Background, Decoding, ValueRange
from recio._importers.flags import ColumnFlags, SourceFlags
from recio._importers.samples import Source
from recio._importers.source import read_source
from recio._order.orders import permuted
from recio._order.seeds import checked_seed
from recio._progress_bars import progress_bar
from recio._recordio.classes import read_class_names
from recio._recordio.rix import Membership
from recio._storage.output_files import refuse_to_overwrite
from recio._storage.urls import refuse_url
from recio._tools.pack_hints import Hints
from recio._tools.packer import Packer
from recio._tools.parallel import ordered_map
from recio._tools.reencode import Reencoder
from recio._tools.writing import Prepared, new_datasets, write_dataset
from recio._wording import counted

_log = logging.getLogger("recio")

PathLike = str | os.PathLike[str]
Rows = NDArray[np.int64]

_REMEDY = "Replace or remove the file, or pass --skip-bad (skip_bad=True)."


def pack(
    source: PathLike | Iterable[PathLike],
    output: PathLike,
    *,
    root: PathLike | None = None,
    classes: PathLike | None = None,
    path_column: str | int | None = None,
    label_column: str | int | Iterable[str | int] | None = None,
    tags: str | None = None,
    segmentation: PathLike | None = None,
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
    """Packs a folder, a list, tars, Parquet or COCO into OUT.rec, with its .idx, .rix and .classes.txt, and opens it.

        dataset = recio.pack("photos", "train.rec", resize=256, val_fraction=0.1)

    Each image's bytes are kept, after a check that they decode, unless a keyword asks for re-encoding. A bad image is
    an error that names it, and then nothing is written. The keywords are the flags of `recio pack`.

    Args:
        source: A folder of class folders; a .lst, .csv or .tsv of paths and labels; a COCO .json; or WebDataset .tar
            or .parquet files, as one path, a list or a pattern.
        output: The .rec to write.
        root: Where the paths in a list or a COCO file start; by default, in its own folder.
        classes: A file of class names, one a line, that numbers the classes, such as "train.classes.txt".
        path_column: The column of images, by its header or its number from 1.
        label_column: The column of labels, or a list of them for a vector.
        tags: The separator of the tags in the label column, which become a multi-hot vector.
        segmentation: A folder with a map of class ids for each image; for an archive, its member or column.
        meta: Keeps each image's name, and a table's other columns, as the record's `meta`.
        resize: Re-encodes with this shorter side.
        quality: Re-encodes at this JPEG quality, from 1 to 100. Other re-encoding uses 95.
        center_crop: Re-encodes the central square.
        encoding: Re-encodes as "jpg", or losslessly as "png".
        standardize: Makes upright baseline JPEGs of only those images that are EXIF-turned or load slowly.
        background: The level or RGB colour under the transparent pixels of what is re-encoded. None drops alpha.
        value_range: The (low, high) of deep samples that become 0 and 255. Such images are re-encoded, as PNGs unless
            other keywords ask for JPEGs.
        shuffle: Stores the images in a random order.
        val_fraction: Puts this share of each class into OUT_val.rec.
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
    flags = SourceFlags(
        ColumnFlags.checked(path_column, label_column, tags),
        None if root is None else Path(root),
        None if classes is None else read_class_names(Path(classes)),
        None if segmentation is None else os.fspath(segmentation),
        bool(meta),
    )
    given = [source] if isinstance(source, str | os.PathLike) else list(source)
    for location in (*given, output):
        refuse_url(location, "Pack on a local disk, and upload the result.")
    named = list(map(Path, given))
    samples: Source[Any] = read_source(named, flags, quiet)
    if center_crop and samples.has_boxes:
        raise ValueError("--center-crop would leave the boxes where they were; crop in the loader instead")
    train, val = _split(samples.first_labels, val_fraction, shuffle, checked_seed(seed))
    path = Path(output)
    files = _shards(path, train, whole_number("shards", shards, 1, len(train)))
    planned = [*files, *[val_path(path)] * bool(val_fraction)]
    run = _native.crc32c(np.ascontiguousarray(samples.first_labels[train]), _native.crc32c(train))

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

    items = itertools.chain.from_iterable(samples.items(rows, path.parent) for rows in passes)
    transcodes = quality is None and encoding != "png"
    packer = Packer(samples, reencoder, changes_all, standardize, value_range is not None, transcodes)
    total = sum(map(len, passes))
    hints = Hints()
    with (
        new_datasets(list(files), force) as outputs,
        contextlib.closing(ordered_map(packer.prepare, items, threads)) as results,
        progress_bar(results, total=total, unit="images", quiet=quiet) as progress,
    ):
        outputs.outdate_found(earlier_files)
        shown, counts = iter(progress), []
        for each, own in files.items():
            records = _accepted(itertools.islice(shown, len(own)), skip_bad, hints)
            membership = Membership(shards if each in train_paths else 0, run)
            counts.append(write_dataset(outputs, each, records, samples.classes, force, membership))
        next(shown, None)  # completes the bar
    if has_val:
        _log.info("%s: %s", list(files)[-1], counted(counts[-1], "image"))
    if skipped := total - sum(counts):
        _log.warning("skipped %s of %s", f"{skipped:,}", counted(total, "image"))
    hints.log()
    return RecordFile(train_paths)


def _split(labels: NDArray[np.float64], val_fraction: float, shuffle: bool, seed: int) -> tuple[Rows, Rows]:
    """Takes evenly spaced rows from a random order that is grouped by label, so every class gives its share."""
    count = len(labels)
    mixed = permuted(np.arange(count), count, _native.random_key(seed, 0))
    by_label = mixed[np.argsort(labels[mixed], kind="stable")]
    is_val = np.zeros(count, bool)
    is_val[by_label] = np.diff(np.floor(np.arange(count + 1) * val_fraction + 0.5)) > 0
    order = permuted(mixed, count, _native.random_key(seed, 1)) if shuffle else np.arange(count)
    return order[~is_val[order]], order[is_val[order]]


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
            raise type(result)(f"{result.args[0]} {_REMEDY}", result.path)
