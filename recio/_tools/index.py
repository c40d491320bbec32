"""recio index: writing the .rix of a .rec, and its .idx if that is lost; or the .tix of a tar."""

import contextlib
import logging
import os
from dataclasses import dataclass
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from recio._cpus import thread_count
from recio._data.catalog import name_of
from recio._data.columns import MOST_IMAGE_BYTES
from recio._data.headers import Header, header_of
from recio._data.rec_part import RecPart
from recio._errors import REBUILD_INDEX, FormatError
from recio._formats.image_files import is_image_name
from recio._formats.readers import Source
from recio._formats.shards import membership_of
from recio._formats.tar import Archive
from recio._formats.tix import tix_path, write_tix
from recio._progress_bars import progress_bar
from recio._recordio import frames
from recio._recordio.idx import Index, idx_line
from recio._recordio.opening import open_rec
from recio._recordio.recovery import find_records
from recio._recordio.rix import RixWriter
from recio._storage.output_files import OutputFiles, explained
from recio._tools.files import files_of
from recio._tools.parallel import each_file, ordered_map
from recio._tools.survey import Survey, survey
from recio._transforms.pipeline import thread_workspace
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

    For a tar it writes the .tix, with which that opens at once, loads faster and can be read from a URL.

    Run it once on files from other programs; `recio.pack` writes both itself. A RecordFile that is already open
    does not notice a new .rix.

    Args:
        source: A .rec or tar, a pattern such as "train-*.rec", a folder of shards, a list of these, or their Dataset.
        rebuild: Replaces the .idx with one of all intact records, passing over damaged bytes.
        threads: By default, the CPUs that this process may use.
        quiet: No progress bar.

    Returns:
        An object with the paths `written`, the number of `records`, and that of `native_records`, which recio's own
        decoders take and which got seek points.
    """
    threads, files = thread_count(threads), files_of(source)
    for file in files:
        if not isinstance(file.path, Path):
            raise FormatError(
                "recio does not write to a store. Index a local copy, and upload what that writes.", file.path
            )
        if file.format not in ("rec", "tar"):
            raise FormatError("this is no .rec or tar to index. `recio pack SOURCE OUT.rec` makes one.", file.path)
    done = [
        _index_tar(Path(str(file.path)), threads, is_quiet)
        if file.format == "tar"
        else _index_file(Path(str(file.path)), rebuild, threads, is_quiet)
        for file, is_quiet in each_file(files, quiet)
    ]
    written = [path for each in done for path in each.written]
    return Indexed(written, sum(each.records for each in done), sum(each.native_records for each in done))


def _index_tar(path: Path, threads: int, quiet: bool) -> Indexed:
    if (archive := Archive(path, uses_tix=False)).is_compressed:
        raise FormatError("a compressed tar cannot be read in place. Decompress it, or use `recio pack`.", path)
    members, native_images = archive.members, []

    def entry_of(member: int) -> tuple[bytes, Header]:
        if not is_image_name(f".{archive.extension(member)}") or not 0 <= members.sizes[member] <= MOST_IMAGE_BYTES:
            return b"", Header(0, 0)
        entry, *header, _, is_native = thread_workspace().rix_entry(image := archive.read(member), True)
        native_images.extend([member] * is_native)
        return entry, Header(*header) if is_native else header_of(image)

    with contextlib.closing(ordered_map(entry_of, range(len(members.offsets)), threads, members.sizes.item)) as entries:
        shown = progress_bar(entries, total=len(members.offsets), unit="members", quiet=quiet)
        write_tix(written := Path(str(tix_path(path))), archive.file(), members, shown)
    return Indexed([written], len(members.names), len(np.unique(members.bounds.searchsorted(native_images, "right"))))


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
