"""Text files as editors and spreadsheets save them."""

import codecs
from pathlib import Path
from typing import TextIO

_BYTE_ORDER_MARKS = [
    (codecs.BOM_UTF32_LE, "utf-32"),
    (codecs.BOM_UTF32_BE, "utf-32"),
    (codecs.BOM_UTF16_LE, "utf-16"),
    (codecs.BOM_UTF16_BE, "utf-16"),
]


def open_text(path: Path) -> TextIO:
    """Takes any line ending and Unicode encoding. Bytes that are not UTF-8 are kept, as in file names."""
    with path.open("rb") as file:
        start = file.read(4)
    encoding = next((name for mark, name in _BYTE_ORDER_MARKS if start.startswith(mark)), None)
    if encoding is None and 0 in start[:2]:
        encoding = "utf-16-be" if start[0] == 0 else "utf-16-le"
    if encoding is None:
        return path.open(encoding="utf-8-sig", errors="surrogateescape")
    return path.open(encoding=encoding, errors="replace")
