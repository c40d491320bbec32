"""The part of `recio check` that looks into each record."""

import contextlib
from collections.abc import Callable
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from recio._datasets.checksums import Checksums, Verdict
from recio._datasets.folder_part import FolderPart
from recio._datasets.segmentation import check_map_size, decode_map
from recio._errors import Failure, Key, LocatedError, StorageError
from recio._imaging.pipeline import WHOLE_IMAGE, RenderError
from recio._progress_bars import progress_bar
from recio._recordio import frames
from recio._recordio.classes import read_classes
from recio._recordio.detection_labels import box_problem, parse_objects
from recio._recordio.footer import NewerFooterError, decode_meta, split_body
from recio._recordio.insightface import image_rows
from recio._recordio.rix import Rix, UnusableRixError
from recio._storage.open_file import OpenFile
from recio._tools.parallel import ordered_map
from recio._tools.sampling import is_for_detection
from recio._tools.survey import DAMAGED, survey
from recio._wording import there_are

_TASK_RECORDS, _MOST_BYTES_AT_ONCE = 32, 16 << 20
_IRREGULAR = "the JPEG decodes, but its data is damaged or irregular; look at it with `recio show`."
_CHANGED = "it fails its checksum in the .rix, so it has changed since it was indexed."
_WRONG_ENTRY = "its entry in the .rix is damaged; `recio index` replaces it."


class Problem(NamedTuple):
    """One thing that is wrong with a data set, and where. What is not known is None."""

    key: Key | None
    offset: int | None
    text: str
    loses_record: bool = False
    path: Path | str | None = None

    def __str__(self) -> str:
        return str(LocatedError(self.text, self.path, self.key, self.offset))


@dataclass(frozen=True)
class Checker:
    file: OpenFile
    keys: NDArray[Any]
    offsets: NDArray[np.int64]
    is_image: NDArray[np.bool_] | None
    has_boxes: bool
    class_count: int | None
    checksums: tuple[Checksums, NDArray[Any]] | None  # with the offsets that they are for

    @classmethod
    def for_file(
        cls, file: OpenFile, keys: NDArray[Any], offsets: NDArray[np.int64], problems: list[Problem]
    ) -> "Checker":
        path, checksums = file.path, None
        if path.with_suffix(".rix").exists():
            try:
                rix = Rix(path.with_suffix(".rix"), file)
                rix.entry_bounds()
                checksums = Checksums(rix, file), rix.column("offsets")
            except UnusableRixError as problem:
                problems.append(_rix_problem(problem))
        classes = read_classes(path)
        return cls(
            file,
            keys,
            offsets,
            image_rows(file, keys, offsets),
            is_for_detection(lambda row: frames.read_record(file, int(offsets[row]))[0], len(offsets)),
            len(classes) if classes else None,
            checksums,
        )

    def check_rows(self, rows: range) -> list[Problem]:
        start, end = (
            int(self.offsets[rows[0]]),
            self.offsets[rows.stop] if rows.stop < len(self.offsets) else self.file.size,
        )
        self.file.expect_reads([(start, min(int(end) - start, _MOST_BYTES_AT_ONCE))])
        return [
            Problem(self.keys[row].item(), int(self.offsets[row]), *verdict)
            for row in rows
            if (self.is_image is None or self.is_image[row]) and (verdict := self._verdict(int(self.offsets[row])))
        ]

    def _verdict(self, offset: int) -> tuple[str, bool] | None:
        """What is wrong, and whether the record is lost."""
        try:
            payload = frames.read_record(self.file, offset)[0]
            if (fields := frames.unpack_image(payload)) is None:
                return str(Failure("BAD_HEADER").error()), True
            is_irregular = _decodes_irregularly(payload, fields[3])
        except StorageError:
            raise
        except NewerFooterError as error:
            return error.args[0], False
        except LocatedError as error:
            return error.args[0], True
        except RenderError as error:
            return str(error.failure.error()), True
        if (verdict := self._checksum_verdict(offset, payload)) is Verdict.CHANGED_RECORD:
            return _CHANGED, True
        if problem := self._label_problem(np.ravel(fields[0])):
            return f"it {problem}.", False
        if verdict is Verdict.WRONG_ENTRY:
            return _WRONG_ENTRY, False
        return (_IRREGULAR, False) if is_irregular else None

    def _checksum_verdict(self, offset: int, payload: bytes) -> Verdict | None:
        if self.checksums is None:
            return None
        checksums, offsets = self.checksums
        row = int(offsets.searchsorted(offset))
        return checksums.verdict(row, payload) if row < len(offsets) and offsets[row] == offset else None

    def _label_problem(self, label: NDArray[np.float32]) -> str | None:
        if not np.isfinite(label).all():
            return "has a label that is not a finite number"
        if self.has_boxes:
            objects = parse_objects(label)
            return "has no detection label, unlike the others" if objects is None else box_problem(objects)
        if self.class_count and not (label[0] % 1 == 0 and 0 <= label[0] < self.class_count):
            return f"has the label {label[0]:g}, but {there_are(self.class_count, 'class name')}"
        return None


def check_records(checker: Checker, threads: int, quiet: bool) -> list[Problem]:
    try:
        return _in_parallel(checker.check_rows, len(checker.offsets), threads, quiet)
    except UnusableRixError as problem:
        return [_rix_problem(problem), *check_records(replace(checker, checksums=None), threads, quiet)]


def _rix_problem(problem: UnusableRixError) -> Problem:
    return Problem(None, None, f"the .rix {problem}; `recio index` replaces it.")


def check_image_files(folder: FolderPart, threads: int, quiet: bool) -> list[Problem]:
    def problem_of(row: int) -> str | None:
        try:
            fields = folder.record(row)
            return _IRREGULAR if _decodes_irregularly(frames.pack_image(*fields), fields[3]) else None
        except LocatedError as error:
            return str(error.args[0])
        except RenderError as error:
            return str(error.failure.error())

    def check_rows(rows: range) -> list[Problem]:
        texts = {row: text for row in rows if (text := problem_of(row))}
        return [Problem(row, None, text, text != _IRREGULAR, folder.place_of(row)[0]) for row, text in texts.items()]

    return _in_parallel(check_rows, len(folder), threads, quiet)


def _decodes_irregularly(payload: bytes, body: bytes) -> bool:
    """Raises RenderError if the image does not decode at all, and LocatedError for a bad footer."""
    image, png, meta = split_body(body)
    # An image that the survey passes has every code checked, and nothing after that can fail.
    if not (found := survey(payload)).is_native:
        WHOLE_IMAGE.render(image)
    if png:
        check_map_size(decode_map(png), image)
    decode_meta(meta)
    return found.kind == DAMAGED


def _in_parallel(check_rows: Callable[[range], list[Problem]], count: int, threads: int, quiet: bool) -> list[Problem]:
    tasks = (range(start, min(start + _TASK_RECORDS, count)) for start in range(0, count, _TASK_RECORDS))
    problems: list[Problem] = []
    with (
        contextlib.closing(ordered_map(check_rows, tasks, threads)) as results,
        progress_bar(total=count, unit="records", quiet=quiet) as bar,
    ):
        for found in results:
            problems += found
            bar.update(min(_TASK_RECORDS, count - bar.n))
    return problems
