"""The exceptions, and the wording of the C core's failures."""

import os
from pathlib import Path
from typing import NamedTuple

from recio import _native

Key = int | str


class RecioError(Exception):
    """The base of recio's own errors."""

    __module__ = "recio"


class LocatedError(RecioError):
    """An error that says which file and record it concerns. What is not known is None."""

    def __init__(
        self, problem: str, path: Path | None = None, key: Key | None = None, offset: int | None = None
    ) -> None:
        super().__init__(problem, path, key, offset)
        self._problem = problem
        self.path = path
        self.key = key
        self.offset = offset

    def __str__(self) -> str:
        place = [] if self.path is None else [str(self.path)]
        place += [] if self.key is None else [f"key {self.key!r}"]
        place += [] if self.offset is None else [f"offset {self.offset}"]
        return f"{', '.join(place)}: {self._problem}" if place else self._problem


class FormatError(LocatedError):
    """A .rec or .idx is missing, unreadable or damaged."""

    __module__ = "recio"


class DecodeError(LocatedError):
    """An image cannot be decoded."""

    __module__ = "recio"


class UnsuitableError(LocatedError, ValueError):
    """Sound data that does not suit what was asked for. Skipping it would hide a mistake."""


REBUILD_INDEX = "`recio index --rebuild` lists the intact records in a new .idx"
SKIP_BAD_RECORDS = 'To go on without bad records, pass on_error="skip".'
TOO_MANY_PIXELS = f"more than the limit of {_native.MAX_PIXELS:,} pixels"

_MESSAGES: dict[str, tuple[type[LocatedError], str]] = {
    "NO_MEMORY": (LocatedError, "out of memory. Use fewer threads, or repack with `recio pack --resize`."),
    "READ_FAILED": (FormatError, "reading failed ({errno}). Check the disk or the network mount."),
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
    "EMPTY_IMAGE": (DecodeError, "the image is empty (0 bytes)."),
    "TOO_MANY_PIXELS": (
        DecodeError,
        f"the {{width}}x{{height}} image has, or would grow to, {TOO_MANY_PIXELS}.",
    ),
    "JPEG_CUT_SHORT": (DecodeError, "the JPEG is truncated: it has no end marker and its data stops early."),
    "UNDECODABLE": (DecodeError, "{reason}."),
    "CALLABLE_FAILED": (LocatedError, "a step of transform raised {reason}. Its traceback is above."),
    "WRONG_SIZE": (
        UnsuitableError,
        "the image comes out at {width}x{height}, unlike the first one. Add a step that fixes the size, such as "
        "T.Resize((224, 224)), T.CenterCrop(224) or T.RandomResizedCrop(224).",
    ),
    "CROP_TOO_LARGE": (UnsuitableError, "the crop does not fit in the {width}x{height} image."),
}


class Failure(NamedTuple):
    """Why work on a record stopped: a name from csrc/base/status.h, and its details."""

    name: str
    first: int = 0
    second: int = 0
    reason: str | None = None
    cause: BaseException | None = None

    @property
    def is_bad_record(self) -> bool:
        return _MESSAGES[self.name][0] in (FormatError, DecodeError)

    def error(
        self, path: Path | None = None, key: Key | None = None, offset: int | None = None, remedy: str = ""
    ) -> LocatedError:
        kind, template = _MESSAGES[self.name]
        problem = template.format(
            errno=os.strerror(self.first), width=self.first, height=self.second, reason=self.reason
        )
        error = kind(f"{problem} {remedy}".rstrip(), path, key, offset)
        error.__cause__ = self.cause  # also hides the context, which is internal
        return error
