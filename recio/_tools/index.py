"""recio index: writing the .rix of a .rec, and its .idx if that is lost."""

import contextlib
import logging
import os
from dataclasses import dataclass
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from recio._cpus import thread_count
from recio._datasets.catalog import name_of
from recio._datasets.rec_part import RecPart
from recio._datasets.record_file import Source
from recio._datasets.shards import membership_of
from recio._errors import REBUILD_INDEX, FormatError
from recio._progress_bars import progress_bar
from recio._recordio import frames
from recio._recordio.idx import Index, idx_line
from recio._recordio.opening import open_rec
from recio._recordio.recovery import find_records
from recio._recordio.rix import RixWriter
from recio._storage.output_files import OutputFiles, explained
from recio._tools.parallel import each_file, ordered_map
from recio._tools.paths import paths_of
from recio._tools.survey import Survey, survey
from recio._wording import counted

_log = logging.getLogger("recio")

_TASK_BYTES = 4 << 20


@dataclass(frozen=True, repr=False)
class Indexed:
    """What `recio.index` did: the files `written`, their `records`, and the `native_records` that got seek points."""

    written: list[Path]
    records: int
    native_records: int

    def __repr__(self) -> str:
        names = " and ".join(map(str, self.written)) if len(self.written) <= 2 else name_of(self.written)
        return f"{names}: {counted(self.records, 'record')}, {self.native_records:,} with seek points"


def index(source: Source, *, rebuild: bool = False, threads: int | None = None, quiet: bool = False) -> Indexed:
    """Writes the .rix that makes a .rec load faster, and its .idx if that is missing. The .rec is only read.

    Run it once on files from other programs; `recio.pack` writes both itself. A RecordFile that is already open
    does not notice a new .rix.

    Args:
        source: A .rec, a pattern such as "train-*.rec", a folder of shards, a list of these, or a RecordFile.
        rebuild: Replaces the .idx with one of all intact records, passing over damaged bytes.
        threads: By default, the CPUs that this process may use.
        quiet: No progress bar.

    Returns:
        An object with the paths `written`, the number of `records`, and that of `native_records`, which recio's own
        decoders take and which got seek points.
    """
    threads, places = thread_count(threads), paths_of(source)
    if url := next((place for place in places if not isinstance(place, Path)), None):
        raise FormatError("recio does not write to a store. Index a local copy, and upload the .idx and .rix.", url)
    paths = [place for place in places if isinstance(place, Path)]
    if folder := next(filter(Path.is_dir, paths), None):
        raise FormatError("this folder holds no .rec to index. `recio pack FOLDER OUT.rec` makes one.", folder)
    done = [_index_file(path, rebuild, threads, is_quiet) for path, is_quiet in each_file(paths, quiet)]
    written = [path for each in done for path in each.written]
    return Indexed(written, sum(each.records for each in done), sum(each.native_records for each in done))


def _index_file(path: Path, rebuild: bool, threads: int, quiet: bool) -> Indexed:
    idx = path.with_suffix(".idx")
    found = _find_records(path, rebuild) if rebuild or not os.path.lexists(idx) else None
    part = RecPart(path, found, use_rix=False)
    _, rows = np.unique(part.offsets, return_index=True)
    per_task = max(_TASK_BYTES // part.typical_record_bytes, 1)
    tasks = [rows[start : start + per_task] for start in range(0, len(rows), per_task)]
    native_records = 0

    with contextlib.ExitStack() as cleanup:
        outputs = cleanup.enter_context(OutputFiles())
        if found:
            with explained(idx):
                outputs.open(idx, replace=rebuild).writelines(map(idx_line, *found))
        rix = cleanup.enter_context(contextlib.closing(RixWriter(outputs, path, membership_of(path))))
        progress = cleanup.enter_context(progress_bar(total=len(rows), unit="records", quiet=quiet))
        results = cleanup.enter_context(
            contextlib.closing(ordered_map(lambda task: _survey_rows(part, task), tasks, threads))
        )
        for task, surveys in zip(tasks, results, strict=True):
            for key, offset, each in zip(
                part.index.keys.at(task).tolist(), part.offsets[task].tolist(), surveys, strict=True
            ):
                rix.append(key, offset, each.entry)
                native_records += each.is_native
            progress.update(len(task))
        rix.finish(part.file().size, part.file().modified_ns or 0)
        outputs.commit()
    return Indexed([idx] * bool(found) + [path.with_suffix(".rix")], len(rows), native_records)


def _survey_rows(part: RecPart, rows: NDArray[np.intp]) -> list[Survey]:
    surveys = []
    for row in rows.tolist():
        try:
            payload = part.payload(row)
        except FormatError as error:
            _log.warning("%s", error)
            payload = b""
        surveys.append(survey(payload))
    return surveys


def _find_records(path: Path, passes_damage: bool) -> Index:
    offsets, ids, gaps = find_records(open_rec(path, path))
    for gap in gaps:
        if not passes_damage:
            problem = f"the file is damaged or truncated here. Copy it again, or {REBUILD_INDEX}."
            raise FormatError(problem, path, offset=gap.start)
        _log.warning("%s: left out %s at offset %d", path, counted(len(gap), "damaged byte"), gap.start)
    if not len(offsets):
        raise FormatError("no intact record was found. Copy the file again.", path, offset=0)
    return frames.keys_from_ids(ids), offsets
