"""recio check: the frames and the .idx."""

import os
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from recio._cpus import thread_count
from recio._data.catalog import name_of
from recio._errors import FormatError, StorageError
from recio._formats.readers import Source, as_dataset
from recio._recordio import frames
from recio._recordio.idx import Index, read_idx
from recio._recordio.insightface import has_property_file, lists_metadata
from recio._recordio.recovery import IntactRecords, find_records
from recio._storage.remote_file import open_file
from recio._storage.urls import Place, refuse_url
from recio._tools.files import rec_files
from recio._tools.parallel import each_file
from recio._tools.record_checks import Checker, Problem, check_catalog, check_records
from recio._tools.repair import write_repaired
from recio._tools.writing import new_datasets
from recio._wording import counted

_MOST_DISPLAYED_PROBLEMS = 20


@dataclass(frozen=True, repr=False)
class Checked:
    """What `recio.check` found. The data set is sound if `problems` is empty."""

    name: str
    records: int
    unlisted: int  # intact records that an .idx leaves out, which may be meant
    problems: list[Problem]
    repaired: int | None = None

    def __repr__(self) -> str:
        lines = list(map(str, self.problems[:_MOST_DISPLAYED_PROBLEMS]))
        if more := len(self.problems) - len(lines):
            lines.append(f"... and {more:,} more in `problems`")
        copied = "" if self.repaired is None else f"; {counted(self.repaired, 'intact record')} copied"
        return "\n".join([*lines, summary(self) + copied])


def summary(found: Checked) -> str:
    unlisted = f" ({found.unlisted:,} not in the .idx)" if found.unlisted else ""
    return f"{found.name}: {counted(found.records, 'record')}{unlisted}, {counted(len(found.problems), 'problem')}"


def check(
    source: Source,
    *,
    repair: str | os.PathLike[str] | None = None,
    threads: int | None = None,
    force: bool = False,
    quiet: bool = False,
) -> Checked:
    """Reads a whole data set and lists every problem of its frames, .idx, checksums, labels, images, maps and meta.

    Damage is returned, not raised. Only a lone .rec that cannot be opened or has no intact record is a FormatError.

    Args:
        source: A Dataset, or what RecordFile takes.
        repair: A new .rec, to which the intact records that the .idx lists are copied. The source must be one .rec,
            and is not changed.
        threads: By default, the CPUs that this process may use.
        force: Lets `repair` replace existing files.
        quiet: No progress bar.

    Returns:
        An object with the data set's `name`, the number of `records`, how many of them are `unlisted` in the .idx, how
        many were `repaired` (or None), and the list of `problems`. Each of those has a `text`, a `path`, a `key` and
        an `offset` where it concerns one record, and `loses_record`, which is true if that record's image or
        checksum is bad, so that `repair` leaves it out.
    """
    refuse_url(repair, "Upload the copy afterwards.")
    threads, paths = thread_count(threads), rec_files(source)
    if paths and len(paths) == 1:
        return _check_rec(paths[0], [] if repair is None else [Path(repair)], threads, force, quiet)
    if repair is not None:
        raise ValueError("--repair takes one .rec. Name the damaged one, or pack other data with --skip-bad")
    if paths is None:
        catalog = as_dataset(source)._catalog
        return Checked(catalog.name, len(catalog), 0, check_catalog(catalog, threads, quiet))
    records, unlisted, problems = 0, 0, []
    for path, is_quiet in each_file(paths, quiet):
        try:
            found = _check_rec(path, [], threads, False, is_quiet)
        except StorageError:
            raise
        except FormatError as error:  # the others are still worth checking
            problems.append(Problem(error.key, error.offset, error.args[0], path=error.path))
        else:
            records, unlisted = records + found.records, unlisted + found.unlisted
            problems += found.problems
    return Checked(name_of(paths), records, unlisted, problems)


def _check_rec(path: Place, targets: list[Path], threads: int, force: bool, quiet: bool) -> Checked:
    with new_datasets(targets, force, [path]) as outputs:
        file = open_file(path)
        found = find_records(file)
        if not len(found.offsets):
            raise FormatError("no intact record was found, so this is no RecordIO file. Copy it again.", path, offset=0)
        problems = list(map(_gap_problem, found.gaps))
        listed = _listed(path, problems)
        keys, unlisted = _keys(found, listed, problems)
        checker = Checker.for_file(file, keys, found.offsets, problems)
        problems += check_records(checker, threads, quiet)
        problems.sort(key=lambda problem: problem.offset or 0)

        lost = [problem.offset for problem in problems if problem.loses_record]
        repaired = None
        for target in targets:
            rows = _selected_rows(found, listed, path)
            rows = rows[~np.isin(found.offsets[rows], np.array(lost, np.int64))]
            kept = (keys if keys.dtype.kind == "i" else np.arange(len(keys)))[rows], found.offsets[rows]
            known_offsets = found.offsets if listed is None else np.union1d(found.offsets, listed[1])
            is_for_faces = checker.is_image is not None or has_property_file(path) or lists_metadata(known_offsets)
            repaired = write_repaired(outputs, target, file, kept, is_for_faces, threads, force)
    problems = [problem._replace(path=path if isinstance(path, Path) else str(path)) for problem in problems]
    return Checked(str(path), len(found.offsets), unlisted, problems, repaired)


def _gap_problem(gap: range) -> Problem:
    size = counted(len(gap), "byte is", "bytes are")
    return Problem(None, gap.start, f"{size} no intact record: the file is damaged or truncated.")


def _listed(path: Place, problems: list[Problem]) -> Index | None:
    try:
        return read_idx(path.with_suffix(".idx")) if path.with_suffix(".idx").exists() else None
    except FormatError as error:
        problems.append(Problem(None, None, str(error)))
        return None


def _selected_rows(found: IntactRecords, listed: Index | None, path: Place) -> NDArray[np.intp]:
    """The intact records that the .idx selects, in its order. People remove records by cutting its lines."""
    if not (idx := path.with_suffix(".idx")).exists():
        return np.arange(len(found.offsets))
    keys, offsets = listed or (np.empty(0), np.empty(0, np.int64))
    rows = np.searchsorted(found.offsets, offsets, "right") - 1
    is_real = found.offsets[rows] == offsets
    is_lost = offsets > found.offsets[-1]
    for gap in found.gaps:
        is_lost |= (gap.start <= offsets) & (offsets < gap.stop)
    if np.count_nonzero(is_real) <= np.count_nonzero(~is_real & ~is_lost):
        raise FormatError(
            "this does not fit the .rec, so it is not known which records it leaves out. Correct it, or to copy every "
            "intact record, delete it or run `recio index --rebuild` first.",
            idx,
        )
    # A line whose offset is wrong still names its record, where packers have stored the keys as ids.
    if keys.dtype.kind == "i" and len(strays := np.flatnonzero(~is_real)):
        by_id = np.argsort(ids := found.ids.view(np.int64))
        rows[strays] = by_id[ids.searchsorted(keys[strays], sorter=by_id).clip(max=len(ids) - 1)]
        is_real[strays] = (ids[rows[strays]] == keys[strays]) & np.array_equal(ids, frames.keys_from_ids(found.ids))
    return np.asarray(rows[is_real][np.sort(np.unique(rows[is_real], return_index=True)[1])])


def _keys(found: IntactRecords, listed: Index | None, problems: list[Problem]) -> tuple[NDArray[Any], int]:
    """A distinct key for each record, and how many the .idx does not list."""
    from_ids = frames.keys_from_ids(found.ids)
    if listed is None:
        return from_ids, 0
    keys, offsets = listed
    rows = np.searchsorted(found.offsets, offsets).clip(max=len(found.offsets) - 1)
    is_real = found.offsets[rows] == offsets
    is_repeat = np.ones(len(keys), bool)
    is_repeat[np.unique(keys, return_index=True)[1]] = False
    for line in np.flatnonzero(~is_real | is_repeat):
        text = (
            "the .idx repeats this key." if is_real[line] else "the .idx lists this, but no intact record starts here."
        )
        problems.append(Problem(keys[line].item(), int(offsets[line]), text))
    if not len(keys):
        problems.append(Problem(None, None, "the .idx is empty."))
    unlisted = len(found.offsets) - len(np.unique(rows[is_real]))
    chosen = from_ids.astype(np.result_type(from_ids, keys))
    chosen[rows[is_real]] = keys[is_real]
    return chosen if len(np.unique(chosen)) == len(chosen) else from_ids, unlisted
