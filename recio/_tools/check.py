"""recio check."""

import contextlib
import os
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray
from tqdm import tqdm

from recio import _native
from recio._cpus import thread_count
from recio._errors import Failure, FormatError, Key
from recio._format import frames
from recio._format.classes import read_classes
from recio._format.faces import image_rows
from recio._format.idx import Index, read_idx
from recio._format.open_file import OpenFile
from recio._format.record_file import rec_paths
from recio._format.rix import Rix, UnusableRixError
from recio._format.survival import Survivors, find_records
from recio._imaging.pipeline import Pipeline, RenderError
from recio._loading.boxes import parse_objects
from recio._tools.info import holds_boxes
from recio._tools.parallel import ordered_map
from recio._tools.sources import box_problem
from recio._tools.survey import DAMAGED, survey
from recio._tools.writing import Prepared, new_datasets, prepare, write_dataset

_TASK_RECORDS = 32
_CHANGED = "its checksum differs from the one in the .rix, so the record or the .rix has changed."


class Problem(NamedTuple):
    key: Key | None
    offset: int | None
    text: str
    loses_record: bool = False


class Checked(NamedTuple):
    path: Path
    records: int
    unlisted: int  # intact records that the .idx leaves out, which may be meant
    problems: list[Problem]
    repaired: int | None


def check(
    source: str | os.PathLike[str],
    *,
    repair: str | os.PathLike[str] | None = None,
    threads: int | None = None,
    force: bool = False,
    quiet: bool = False,
) -> Checked:
    """Lists every problem. `repair` names a new file for all intact records."""
    threads, [path] = thread_count(threads), rec_paths(source)
    targets = [] if repair is None else [Path(repair)]
    with new_datasets(targets, force, [path]) as outputs:
        file = OpenFile(path, path)
        found = find_records(file, path)
        if not len(found.offsets):
            raise FormatError("no intact record was found, so this is no RecordIO file. Copy it again.", path, offset=0)
        problems = [
            Problem(None, gap.start, f"{len(gap):,} bytes are no intact record: the file is damaged or truncated.")
            for gap in found.gaps
        ]
        keys, unlisted = _keys(found, _listed(path, problems), problems)
        problems += _check_records(_Checker.for_file(file, path, keys, found.offsets, problems), threads, quiet)
        problems.sort(key=lambda problem: problem.offset or 0)

        lost = [problem.offset for problem in problems if problem.loses_record]
        rows = np.flatnonzero(~np.isin(found.offsets, np.array(lost, np.int64)))
        new_keys = keys if keys.dtype.kind == "i" else np.arange(len(keys))

        def copy(row: np.intp) -> Prepared:
            return prepare(int(new_keys[row]), _native.read_record(file.fd, int(found.offsets[row]))[0])

        for target in targets:
            with contextlib.closing(ordered_map(copy, rows, threads)) as records:
                write_dataset(outputs, target, records, read_classes(path), force)
    return Checked(path, len(found.offsets), unlisted, problems, len(rows) if targets else None)


def _listed(path: Path, problems: list[Problem]) -> Index | None:
    try:
        return read_idx(path.with_suffix(".idx")) if path.with_suffix(".idx").exists() else None
    except FormatError as error:
        problems.append(Problem(None, None, str(error)))
        return None


def _keys(found: Survivors, listed: Index | None, problems: list[Problem]) -> tuple[NDArray[Any], int]:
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


@dataclass(frozen=True)
class _Checker:
    file: OpenFile
    keys: NDArray[Any]
    offsets: NDArray[np.int64]
    is_image: NDArray[np.bool_] | None
    has_boxes: bool
    class_count: int | None
    checksums: tuple[Rix, NDArray[Any], NDArray[Any]] | None  # with its offsets and starts

    @classmethod
    def for_file(
        cls, file: OpenFile, path: Path, keys: NDArray[Any], offsets: NDArray[np.int64], problems: list[Problem]
    ) -> "_Checker":
        checksums = None
        if path.with_suffix(".rix").exists():
            try:
                rix = Rix(path.with_suffix(".rix"), file)
                checksums = rix, rix.column("offsets"), rix.column("starts")
            except UnusableRixError as problem:
                problems.append(Problem(None, None, f"the .rix {problem}; `recio index` replaces it."))
        samples = [_native.read_record(file.fd, offset)[0] for offset in offsets[:: -(-len(offsets) // 20)].tolist()]
        classes = read_classes(path)
        return cls(
            file,
            keys,
            offsets,
            image_rows(file, keys, offsets),
            holds_boxes(samples),
            len(classes) if classes else None,
            checksums,
        )

    def check_rows(self, rows: range) -> list[Problem]:
        return [
            Problem(self.keys[row].item(), int(self.offsets[row]), *verdict)
            for row in rows
            if (self.is_image is None or self.is_image[row]) and (verdict := self._verdict(int(self.offsets[row])))
        ]

    def _verdict(self, offset: int) -> tuple[str, bool] | None:
        """What is wrong, and whether the record is lost."""
        try:
            payload = _native.read_record(self.file.fd, offset)[0]
            if (fields := frames.unpack_image(payload)) is None:
                return str(Failure("BAD_HEADER").error()), True
            # A JPEG that the walk passes has every code checked, and nothing after that can fail.
            if not (found := survey(payload)).is_native:
                Pipeline().render(fields[3])
        except _native.Failure as failure:
            return str(Failure(*failure.args).error()), True
        except RenderError as error:
            return str(error.failure.error()), True
        if not self._matches_rix(offset, payload):
            return _CHANGED, True
        if problem := self._label_problem(np.ravel(fields[0])):
            return f"it {problem}.", False
        return (
            ("the JPEG decodes, but its data is damaged or irregular; look at it with `recio show`.", False)
            if found.kind == DAMAGED
            else None
        )

    def _matches_rix(self, offset: int, payload: bytes) -> bool:
        if self.checksums is None:
            return True
        rix, offsets, starts = self.checksums
        row = offsets.searchsorted(offset)
        if row == len(offsets) or offsets[row] != offset:
            return True
        entry = os.pread(rix.file.fd, int(np.clip(starts[row + 1] - starts[row], 0, 1 << 24)), max(int(starts[row]), 0))
        return int.from_bytes(entry[:4], "little") == _native.crc32c(entry[4:], _native.crc32c(payload))

    def _label_problem(self, label: NDArray[np.float32]) -> str | None:
        if not np.isfinite(label).all():
            return "has a label that is not a finite number"
        if self.has_boxes:
            objects = parse_objects(label)
            return "has no detection label, unlike the others" if objects is None else box_problem(objects)
        if self.class_count and not (label[0] % 1 == 0 and 0 <= label[0] < self.class_count):
            return f"has the label {label[0]:g}, but there are {self.class_count} class names"
        return None


def _check_records(checker: _Checker, threads: int, quiet: bool) -> list[Problem]:
    count = len(checker.offsets)
    tasks = (range(start, min(start + _TASK_RECORDS, count)) for start in range(0, count, _TASK_RECORDS))
    problems: list[Problem] = []
    with (
        contextlib.closing(ordered_map(checker.check_rows, tasks, threads)) as results,
        tqdm(total=count, unit=" records", disable=quiet or None) as bar,
    ):
        for found in results:
            problems += found
            bar.update(min(_TASK_RECORDS, count - bar.n))
    if sum(problem.text == _CHANGED for problem in problems) > max(count / 2, 1):
        stale = Problem(None, None, "the .rix was made for another version of the .rec; `recio index` replaces it.")
        return [stale, *_check_records(replace(checker, checksums=None), threads, quiet)]
    return problems
