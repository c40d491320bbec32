"""Telling the user what a file is, when it is not what its name promises."""

import re
from pathlib import Path

from recio._errors import FormatError

_CONVERT = "Load it in Python, and pass its images to recio.Dataset"
_LIST = "List its images and labels in a .csv"
# What a file is and what to do, by the extension that `filetype` gives it.
_COMMON_KINDS = {
    "tar": ("a tar archive", "Name it NAME.tar"),
    "zip": ("a zip archive", "Extract it, and give what it holds"),
    **dict.fromkeys(
        ("gz", "bz2", "xz", "zst", "7z", "rar"), ("a compressed file", "Extract it, and give what it holds")
    ),
    **dict.fromkeys(("xlsx", "xls", "ods"), ("a spreadsheet", "Save it as CSV")),
}
# How those start that it does not know: the formats of data sets, and text that stands in for a download.
_OWN_KINDS = [
    (rb"PAR1[\x00-\x1f]", "a Parquet file", "Name it NAME.parquet"),
    (rb"\x0a\x23\xd7\xce", "a RecordIO file already", "Load it as it is, or use `recio unpack`"),
    (rb"ARROW1|\xff\xff\xff\xff", "an Arrow file", "Load it with datasets, and pass that to recio.read_table"),
    (rb"\x89HDF", "an HDF5 file", _CONVERT),
    (rb"\x93NUMPY", "a NumPy array", _CONVERT),
    (rb"\x80[\x02-\x05]", "a pickle", _CONVERT),
    (rb"...\x00{5}....\x0a", "a TFRecord file", _CONVERT),
    (rb"version https://git-lfs", "a Git LFS pointer", "Fetch the real file with `git lfs pull`"),
    (rb"\s*<(!(?i:doctype html)|html)", "a web page", "Download the file itself"),
    (rb"\s*<(\?xml|annotation)", "XML", "Give the folder of the annotations and images"),
    (
        rb'(\xef\xbb\xbf)?\s*(\[\s*)?\{\s*"',
        "JSON",
        "Name it NAME.json if it is COCO's, or NAME.jsonl if each line is a row",
    ),
]
_HEAD_BYTES = 8192  # as far as filetype looks


def refuse_other_kinds(path: Path, start: bytes, *expected: str) -> None:
    """Raises if these first bytes are those of a known kind, other than the expected ones."""
    if (found := _kind_of(start[:_HEAD_BYTES])) and found[0] not in expected:
        raise FormatError("this is {}. {}.".format(*found), path)


def _kind_of(start: bytes) -> tuple[str, str] | None:
    import filetype  # not at the top, as `make gpu-report` runs on machines that lack it

    # A list that begins with "BMW" is no bitmap.
    if b"\0" in start and (found := filetype.guess(start)):
        if found.mime.startswith("image/"):
            return "an image", "Give the folder of the images"
        return _COMMON_KINDS.get(found.extension, (f"of the type {found.mime}", _LIST))
    return next(((kind, remedy) for pattern, kind, remedy in _OWN_KINDS if re.match(pattern, start, re.DOTALL)), None)


def unreadable(path: Path, cause: object, *expected: str) -> FormatError:
    """The error for a regular file that its reader has refused."""
    try:
        with path.open("rb") as file:
            refuse_other_kinds(path, file.read(_HEAD_BYTES), *expected)
    except OSError as error:
        return FormatError(f"cannot be read ({error.strerror}). Check its permissions.", path)
    except FormatError as other_kind:
        return other_kind
    reason = ascii(str(cause).partition("\n")[0])[1:-1][:200]
    return FormatError(f"this is damaged, truncated or not {expected[0]} ({reason}). Copy it again.", path)
