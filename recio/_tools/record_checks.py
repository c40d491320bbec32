"""The part of `recio check` that looks into each record."""

import contextlib
from collections.abc import Callable
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from recio._data.catalog import Catalog
from recio._data.checksums import Checksums, Verdict
from recio._data.headers import header_of
from recio._data.pairs import stored_pair
from recio._data.segmentation import check_map_size, decode_map
from recio._errors import Failure, Key, LocatedError, StorageError
from recio._progress_bars import progress_bar
from recio._recordio import frames
from recio._recordio.classes import read_classes
from recio._recordio.detection_labels import box_problem, parse_objects
from recio._recordio.footer import NewerFooterError, decode_meta, split_body
from recio._recordio.insightface import image_rows
from recio._recordio.opening import sampled_rows
from recio._recordio.rix import Rix, UnusableRixError
from recio._storage.open_file import OpenFile
from recio._tools.parallel import ordered_map
from recio._tools.sampling import holds_boxes
from recio._tools.survey import DAMAGED, survey
from recio._transforms.pipeline import WHOLE_IMAGE, RenderError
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
            holds_boxes([frames.read_if_intact(file, int(offsets[row])) or b"" for row in sampled_rows(offsets)]),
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


def check_catalog(catalog: Catalog, threads: int, quiet: bool) -> list[Problem]:
    """For any data set but whole .rec files, which have frames and an index to check too."""

    def problem_at(position: int) -> Problem | None:
        try:
            fields = catalog.record(position)
            if not _decodes_irregularly(frames.pack_image(*fields), fields[3]):
                return None
            error, is_lost = LocatedError(_IRREGULAR), False
        except StorageError:
            raise
        except (LocatedError, RenderError) as raised:
            error, is_lost = raised.failure.error() if isinstance(raised, RenderError) else raised, True
        error = catalog.blamed(position, error)
        return Problem(error.key, error.offset, error.args[0], is_lost, error.path)

    threads = 1 if any(part.is_streamed for part in catalog.parts) else threads
    return _in_parallel(lambda rows: list(filter(None, map(problem_at, rows))), len(catalog), threads, quiet)


def _decodes_irregularly(payload: bytes, body: bytes) -> bool:
    """Raises RenderError if the image does not decode at all, and LocatedError for a bad footer."""
    image, png, meta, paired = split_body(body)
    if paired:
        stored_pair(paired, header_of(image), is_upright=False)
        try:
            WHOLE_IMAGE.render(paired)
        except RenderError:
            raise Failure("BAD_PAIR").error() from None
    # An image that the survey passes has every code checked, and nothing after that can fail.
    if not (found := survey(payload)).is_native:
        WHOLE_IMAGE.render(image)
    if png:
        check_map_size(decode_map(png), header_of(image))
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
