"""The exceptions, and the wording of the C core's failures."""

import contextlib
import os
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple, Protocol

import numpy as np

from recio import _native
from recio._wording import printable

Key = int | str


class Named(Protocol):
    """A Path or a Url."""

    @property
    def name(self) -> str: ...


class RecioError(Exception):
    """The base of recio's own errors."""

    __module__ = "recio"


class LocatedError(RecioError):
    """An error that says which file and record it concerns. What is not known is None."""

    def __init__(
        self, problem: str, path: Named | str | None = None, key: Key | None = None, offset: int | None = None
    ) -> None:
        path = path if path is None or isinstance(path, Path) else str(path)  # a Url holds credentials
        super().__init__(problem, path, key, offset)
        self._problem = problem
        self.path = path
        self.key = key
        self.offset = offset

    def __str__(self) -> str:
        place = [] if self.path is None else [printable(self.path, 500)]
        place += [] if self.key is None else [f"key {self.key!r:.200}"]
        place += [] if self.offset is None else [f"offset {self.offset}"]
        problem = printable(self._problem, 3000)
        return f"{', '.join(place)}: {problem}" if place else problem


class FormatError(LocatedError):
    """A file of the data set is missing, unreadable, damaged or ambiguous."""

    __module__ = "recio"


class DecodeError(LocatedError):
    """An image cannot be decoded."""

    __module__ = "recio"


class UnsuitableError(LocatedError, ValueError):
    """Sound data that does not suit what was asked for. Skipping it would hide a mistake."""


class WrongSizeError(UnsuitableError):
    """An image does not have the size of the others in its batch."""


class FlattenedError(UnsuitableError):
    """Deep samples would lose their content as bytes."""


class StorageError(RecioError):
    """A store did not give an object's bytes. That says nothing of the records, so nothing takes it for damage."""


class ReplacedError(FormatError, StorageError):
    """An object is no longer the one that was opened."""


@contextlib.contextmanager
def located(path: Named, key: Key | None = None, offset: int | None = None) -> Iterator[None]:
    """Gives a place to the errors of code that sees only bytes."""
    try:
        yield
    except LocatedError as error:
        if error.path is not None:
            raise
        raise type(error)(error.args[0], path, key, offset) from None


@contextlib.contextmanager
def passing_bad_records() -> Iterator[None]:
    """For those who only sample a data set. A bad record is reported when its turn comes."""
    try:
        yield
    except (FormatError, DecodeError) as error:
        if isinstance(error, StorageError):
            raise


REBUILD_INDEX = "`recio index --rebuild` lists the intact records in a new .idx"
COPY_OR_REPAIR = "Copy the file again, or leave the record out with `recio check --repair`."
SKIP_BAD_RECORDS = 'To go on without bad records, pass on_error="skip".'
TOO_MANY_PIXELS = f"more than the limit of {_native.MAX_PIXELS:,} pixels"

_MESSAGES: dict[str, tuple[type[LocatedError], str]] = {
    "NO_MEMORY": (LocatedError, "out of memory. Use fewer threads, or repack with `recio pack --resize`."),
    "NO_DESCRIPTORS": (LocatedError, "the process has too many open files. Close some, or raise `ulimit -n`."),
    "CANNOT_OPEN": (FormatError, "cannot be opened ({errno}). Check the path."),
    "CANNOT_REOPEN": (
        FormatError,
        "cannot be opened again ({errno}), after it was closed to keep within the limit on open files. Put it back, "
        "or raise `ulimit -n` to four times the number of .rec files.",
    ),
    "NOT_A_FILE": (FormatError, "this is not a regular file. Give the path of a .rec."),
    "FILE_CHANGED": (FormatError, "the file has changed since it was opened. Open it again."),
    "IMAGE_UNREADABLE": (FormatError, "cannot be read ({errno}). Restore or remove the file."),
    "READ_FAILED": (FormatError, "reading failed ({errno}). Check the disk or the network mount."),
    "BAD_ROW": (FormatError, "{reason}"),
    "UNSUITABLE": (UnsuitableError, "{reason}"),
    "FETCH_FAILED": (LocatedError, "{reason}"),
    "NO_RECORD": (
        FormatError,
        f"no record starts here: the .idx is wrong or the .rec is damaged. {REBUILD_INDEX}.",
    ),
    "FILE_ENDS": (
        FormatError,
        f"the file is truncated at or before this record. Copy it again, or {REBUILD_INDEX}.",
    ),
    "BROKEN_PIECES": (
        FormatError,
        f"a piece of this record is damaged. Copy the file again, or {REBUILD_INDEX}.",
    ),
    "BAD_HEADER": (
        FormatError,
        f"this is not an image record (a 24-byte header, up to {_native.MAX_LABELS:,} labels, an image). "
        "Pack images with `recio pack` or RecordWriter.",
    ),
    "CHECKSUM": (
        FormatError,
        "the record fails its checksum in the .rix, so it has changed since it was indexed. If that was meant, run "
        f"`recio index`. Otherwise: {COPY_OR_REPAIR}",
    ),
    "BAD_FOOTER": (
        FormatError,
        f"the footer, which holds its map, meta or second picture, is damaged. {COPY_OR_REPAIR}",
    ),
    "NEWER_FOOTER": (LocatedError, "its footer is of a version that this recio does not read. Upgrade recio."),
    "EMPTY_IMAGE": (DecodeError, "the image is empty (0 bytes)."),
    "TOO_MANY_PIXELS": (
        DecodeError,
        f"the {{width}}x{{height}} image has, or would grow to, {TOO_MANY_PIXELS}.",
    ),
    "JPEG_CUT_SHORT": (DecodeError, "the JPEG is truncated: it has no end marker and its data stops early."),
    "PNG_CUT_SHORT": (DecodeError, "the PNG is truncated: its data stops before its last row."),
    "PNG_TOO_LONG": (DecodeError, "the PNG is damaged: its data goes on for megabytes after its last row."),
    "UNDECODABLE": (DecodeError, "{reason}."),
    "FLATTENED": (
        FlattenedError,
        "{reason}. Pass value_range=(low, high), the samples that become 0 and 255, or pack with --value-range.",
    ),
    "CALLABLE_FAILED": (LocatedError, "a step of transform raised {reason}. Its traceback is above."),
    "WRONG_SIZE": (WrongSizeError, "the image comes out at {width}x{height}, unlike the first one."),
    "ABOVE_BOUND": (
        UnsuitableError,
        "the image comes out at {width}x{height}, larger than could be foreseen. End the transform with a step that "
        "runs in C and limits both sides, such as T.Resize(800, max_size=1333).",
    ),
    "CROP_TOO_LARGE": (UnsuitableError, "the crop does not fit in the {width}x{height} image."),
    "NO_MAP": (
        UnsuitableError,
        'it has no segmentation map. Pack with --segmentation, or choose other `labels` than "segmentation".',
    ),
    "BAD_MAP": (DecodeError, "the segmentation map is no intact PNG with a palette or in gray. Pack the record again."),
    "MAP_SIZE": (UnsuitableError, "the image is {width}x{height}, and its segmentation map has another size."),
    "NO_PAIR": (
        UnsuitableError,
        'it has no second picture. Pack with --paired, or choose other `labels` than "paired".',
    ),
    "BAD_PAIR": (DecodeError, "its second picture cannot be decoded. Save that again."),
    "PAIR_SIZE": (UnsuitableError, "the image is {width}x{height}, and its second picture has another aspect ratio."),
    "PAIR_SCALE": (
        UnsuitableError,
        "its second picture comes out at {width}x{height}, at another scale than the first one's. Give all pairs one.",
    ),
    "NOT_A_CLASS": (UnsuitableError, 'the label {label} is not a class number. Pass labels="vector".'),
    "TOO_MANY_VALUES": (
        UnsuitableError,
        "the label has {first} values, more than label_width={second}. Raise label_width.",
    ),
    "TOO_MANY_OBJECTS": (
        UnsuitableError,
        "the label has {first} objects, more than label_width={second}. Raise label_width.",
    ),
    "NOT_BOXES": (
        UnsuitableError,
        "this is no detection label (header width, object width of 5 or more, the rest of the header, whole objects). "
        'Pass labels="vector" to see its values.',
    ),
    "BAD_BOX": (
        FormatError,
        "a stored box runs from {label} to {second_label}. Boxes must be xmin, ymin, xmax, ymax as fractions of the "
        "image, not pixels or sizes. Correct the labels, and pack them again.",
    ),
    "OBJECTS_DIFFER": (
        UnsuitableError,
        "its objects have {first} values each, and others in its batch {second}. Repack with one object width.",
    ),
}
_OF_WHOLE_FILES = ("NO_DESCRIPTORS", "CANNOT_OPEN", "CANNOT_REOPEN", "NOT_A_FILE", "FILE_CHANGED")


class Failure(NamedTuple):
    """Why work on a record stopped: a name from csrc/base/status.h, and its details."""

    name: str
    first: int = 0
    second: int = 0
    reason: str | None = None
    cause: BaseException | None = None

    @classmethod
    def from_core(cls, name: str, first: int, second: int, explanation: str | BaseException | None) -> "Failure":
        if not isinstance(explanation, BaseException):
            return cls(name, first, second, explanation)
        if isinstance(explanation, FlattenedError):
            return cls("FLATTENED", reason=str(explanation))
        if name == "FETCH_FAILED" and isinstance(explanation, LocatedError) and explanation.path is None:  # of a table
            return cls("UNSUITABLE" if isinstance(explanation, UnsuitableError) else "BAD_ROW", reason=str(explanation))
        try:
            reason = f"{explanation!a:.300}"
        except Exception:
            reason = type(explanation).__name__
        if name in ("CALLABLE_FAILED", "FETCH_FAILED"):
            return cls(name, reason=reason, cause=explanation)
        return (
            cls("NO_MEMORY")
            if isinstance(explanation, MemoryError)
            else cls(name, reason=f"decoding failed ({reason})")
        )

    @property
    def is_bad_record(self) -> bool:
        """Whether on_error="skip" may pass over it."""
        return _MESSAGES[self.name][0] in (FormatError, DecodeError) and self.name not in _OF_WHOLE_FILES

    @property
    def concerns_whole_file(self) -> bool:
        return self.name in _OF_WHOLE_FILES

    @property
    def blames_storage(self) -> bool:
        """Whether it says nothing of the bytes, because they could not be had."""
        return self.name == "READ_FAILED" or self.name in _OF_WHOLE_FILES

    def error(
        self, path: Named | str | None = None, key: Key | None = None, offset: int | None = None, remedy: str = ""
    ) -> LocatedError:
        kind, template = _MESSAGES[self.name]
        if self.name in _OF_WHOLE_FILES:
            key = offset = None
        problem = template.format(
            errno=os.strerror(self.first),
            label=str(np.int32(self.first).view(np.float32)),
            second_label=str(np.int32(self.second).view(np.float32)),
            width=self.first,
            height=self.second,
            **self._asdict(),
        )
        error = kind(f"{problem} {remedy}".rstrip(), path, key, offset)
        error.__cause__ = self.cause  # also hides the context, which is internal
        return error
