"""recio pack: from a folder, a list or a table to .rec files."""

import contextlib
import itertools
import logging
import os
from collections import Counter
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Literal

import numpy as np
from tqdm import tqdm

from recio import _native
from recio._arguments import whole_number
from recio._cpus import thread_count
from recio._datasets.class_folders import read_image_file
from recio._datasets.record_file import RecordFile
from recio._datasets.sources import shard_path
from recio._errors import LocatedError
from recio._imaging.pipeline import WHOLE_IMAGE, RenderError
from recio._importers.flags import ColumnFlags
from recio._importers.image_files import ImageFinder
from recio._importers.lines import Line
from recio._importers.source import read_source
from recio._order.orders import permuted
from recio._order.progress import checked_seed
from recio._recordio.frames import pack_image
from recio._tools.parallel import ordered_map
from recio._tools.reencode import Reencoder
from recio._tools.survey import NATIVE
from recio._tools.writing import Prepared, new_datasets, prepare, write_dataset

_log = logging.getLogger("recio")

PathLike = str | os.PathLike[str]

_REMEDY = "Replace or remove the file, or pass --skip-bad (skip_bad=True)."
_NOT_FOUND_REMEDY = "Check --root and --path-column, and that the list is saved as UTF-8."
_TURNED = "turned"


def pack(
    source: PathLike,
    output: PathLike,
    *,
    root: PathLike | None = None,
    classes: PathLike | None = None,
    path_column: str | int | None = None,
    label_column: str | int | Iterable[str | int] | None = None,
    tags: str | None = None,
    resize: int | None = None,
    quality: int | None = None,
    center_crop: bool = False,
    encoding: Literal["jpg", "png"] | None = None,
    standardize: bool = False,
    shuffle: bool = False,
    val_fraction: float = 0,
    seed: int = 0,
    shards: int = 1,
    skip_bad: bool = False,
    threads: int | None = None,
    force: bool = False,
    quiet: bool = False,
) -> RecordFile:
    """Packs a folder, a .lst or a .csv into OUT.rec, with its .idx, .rix and .classes.txt, and opens the result.

    The keywords are the flags of `recio pack`, which docs/command-line.md describes.
    """
    changes_all = (
        resize is not None or center_crop or (not standardize and (quality is not None or encoding is not None))
    )
    reencoder, threads = Reencoder(resize, quality, center_crop, encoding), thread_count(threads)
    if not 0 <= val_fraction < 1:
        raise ValueError(f"val_fraction must be at least 0 and below 1, not {val_fraction}")
    flags = ColumnFlags.checked(path_column, label_column, tags)
    lines, names, finder = read_source(
        Path(source), None if root is None else Path(root), None if classes is None else Path(classes), flags, quiet
    )
    train, val = _split(lines, val_fraction, shuffle, checked_seed(seed))
    path = Path(output)
    files = _shards(path, train, whole_number("shards", shards, 1, len(train)))
    train_paths = list(files)
    if val_fraction:
        files[path.with_stem(f"{path.stem}_val")] = val

    packer = _Packer(Path(source), finder, reencoder, changes_all, standardize)
    kinds: Counter[str] = Counter()
    with (
        new_datasets(list(files), force) as outputs,
        contextlib.closing(ordered_map(packer.prepare, itertools.chain(*files.values()), threads)) as results,
        tqdm(results, total=len(lines), unit=" images", disable=quiet or None) as progress,
    ):
        shown = iter(progress)
        counts = [
            write_dataset(outputs, each, _accepted(itertools.islice(shown, len(own)), skip_bad, kinds), names, force)
            for each, own in files.items()
        ]
        next(shown, None)  # completes the bar
    if val_fraction:
        _log.info("%s: %d images", list(files)[-1], counts[-1])
    if shards > 1 and (stale := shard_path(path, shards)).exists():
        _log.warning("%s is left from another run, and would be loaded with these. Delete it and any after it", stale)
    _report(kinds, len(lines) - sum(counts), len(lines))
    return RecordFile(train_paths)


def _split(lines: list[Line], val_fraction: float, shuffle: bool, seed: int) -> tuple[list[Line], list[Line]]:
    """Takes evenly spaced lines from a random order that is grouped by label, so every class gives its share."""
    mixed = permuted(np.arange(len(lines)), len(lines), _native.random_key(seed, 0))
    by_label = mixed[np.argsort(np.array([line.labels[0] for line in lines])[mixed], kind="stable")]
    is_val = np.zeros(len(lines), bool)
    is_val[by_label] = np.diff(np.floor(np.arange(len(lines) + 1) * val_fraction + 0.5)) > 0
    order = permuted(mixed, len(lines), _native.random_key(seed, 1)) if shuffle else np.arange(len(lines))
    return [lines[row] for row in order[~is_val[order]]], [lines[row] for row in order[is_val[order]]]


def _shards(path: Path, lines: list[Line], count: int) -> dict[Path, list[Line]]:
    if count == 1:
        return {path: lines}
    cuts = [len(lines) * number // count for number in range(count + 1)]
    return {shard_path(path, number): lines[cuts[number] : cuts[number + 1]] for number in range(count)}


def _accepted(results: Iterable[Prepared | LocatedError], skip_bad: bool, kinds: Counter[str]) -> Iterator[Prepared]:
    for result in results:
        if isinstance(result, Prepared):
            kinds.update([result.survey.kind, *[_TURNED] * (result.survey.orientation != 1)])
            yield result
        elif skip_bad:
            _log.warning("skipped %s", result)
        else:
            raise type(result)(f"{result.args[0]} {_REMEDY}", result.path)


def _report(kinds: Counter[str], skipped: int, total: int) -> None:
    if skipped:
        _log.warning("skipped %d of %d images", skipped, total)
    if turned := kinds.pop(_TURNED, 0):
        _log.warning("%d images have an EXIF orientation; load with exif=True, or pack with --standardize", turned)
    if slow := ", ".join(f"{count} {kind}" for kind, count in kinds.most_common() if kind != NATIVE):
        _log.info("these will load more slowly: %s; --standardize makes plain JPEGs of them", slow)


@dataclass(frozen=True)
class _Packer:
    source: Path
    finder: ImageFinder
    reencoder: Reencoder
    changes_all: bool
    standardizes: bool

    def prepare(self, line: Line) -> Prepared | LocatedError:
        try:
            path = self.finder.path_of(line.path)
            return self._record(line, read_image_file(path))
        except RenderError as failed:
            error = failed.failure.error(path)
        except LocatedError as unreadable:
            error = unreadable
            if line.number and not self.finder.finds(line.path):
                error = LocatedError(f"{error.args[0]} {_NOT_FOUND_REMEDY}", error.path)
        return type(error)(f"line {line.number}: {error}", self.source) if line.number else error

    def _record(self, line: Line, data: bytes) -> Prepared:
        label = line.labels[0] if len(line.labels) == 1 else np.array(line.labels, np.float32)
        if not self.changes_all:
            kept = prepare(line.key, pack_image(label, line.key, 0, data))
            if not self.standardizes or (kept.survey.is_native and kept.survey.orientation == 1):
                if not kept.survey.is_native:
                    WHOLE_IMAGE.render(data)
                return kept
        return prepare(line.key, pack_image(label, line.key, 0, self.reencoder.reencode(data)))
