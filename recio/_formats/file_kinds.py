"""Telling the user what a file is, when it is not what its name promises."""

import re
from pathlib import Path

from recio._errors import FormatError

_EXTRACT = "Extract it, and give what it holds"
_CONVERT = "Load it in Python, and pass its images to recio.Dataset"
_LIST = "List its images and labels in a .csv"
# How a file starts, what it is, and what to do.
_KINDS = [
    (rb".{257}ustar", "a tar archive", "Name it NAME.tar"),
    (rb"PAR1[\x00-\x1f]", "a Parquet file", "Name it NAME.parquet"),
    (
        rb"PK\x03\x04.{26}(\[Content_Types|_rels/|xl/|docProps/|mimetype)|\xd0\xcf\x11\xe0",
        "a spreadsheet or document",
        "Save it as CSV",
    ),
    (rb"PK\x03\x04", "a zip archive", _EXTRACT),
    (rb"\x1f\x8b|BZh\d1AY|\xfd7zXZ|\x28\xb5\x2f\xfd|7z\xbc\xaf|Rar!\x1a", "a compressed file", _EXTRACT),
    (rb"\x0a\x23\xd7\xce", "a RecordIO file already", "Load it as it is, or use `recio unpack`"),
    (rb"\xff\xd8\xff|\x89PNG|GIF8[79]a|RIFF....WEBP|II\*\x00|MM\x00\*", "an image", "Give the folder of the images"),
    (rb"ARROW1|\xff\xff\xff\xff", "an Arrow file", "Load it with datasets, and pass that to recio.read_table"),
    (rb"\x89HDF", "an HDF5 file", _CONVERT),
    (rb"\x93NUMPY", "a NumPy array", _CONVERT),
    (rb"\x80[\x02-\x05]", "a pickle", _CONVERT),
    (rb"...\x00{5}....\x0a", "a TFRecord file", _CONVERT),
    (rb"SQLite format 3", "an SQLite database", _LIST),
    (rb"%PDF-", "a PDF", _LIST),
    (rb"version https://git-lfs", "a Git LFS pointer", "Fetch the real file with `git lfs pull`"),
    (rb"\s*<(!(?i:doctype html)|html)", "a web page", "Download the file itself"),
    (rb"\s*<(\?xml|annotation)", "XML", "Give the folder of the annotations and images"),
    (
        rb'(\xef\xbb\xbf)?\s*(\[\s*)?\{\s*"',
        "JSON",
        "Name it NAME.json if it is COCO's, or NAME.jsonl if each line is a row",
    ),
]
_HEAD_BYTES = 512


def refuse_other_kinds(path: Path, start: bytes, *expected: str) -> None:
    """Raises if these first bytes are those of a known kind, other than the expected ones."""
    for pattern, kind, remedy in _KINDS:
        if re.match(pattern, start[:_HEAD_BYTES], re.DOTALL):
            if kind in expected:
                return
            raise FormatError(f"this is {kind}. {remedy}.", path)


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
