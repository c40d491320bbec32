"""The words by which a list's header names its columns."""

import re
from collections.abc import Iterable

_LABEL_WORD = "(label|class|target|category|identity)"

PATH_HEADER = re.compile(r"(image|img|file)?[ _-]?(path|file|name|file[ _-]?(name|path))|image|img", re.IGNORECASE)
KEY_HEADER = re.compile(r"key|index|idx|id|", re.IGNORECASE)
ID_HEADER = re.compile(r"(?i:(.*[ _-])?id)|.*[a-z]I[dD]")
LABEL_HEADER = re.compile(rf"{_LABEL_WORD}.*", re.IGNORECASE | re.DOTALL)
# These leave no doubt, whatever else the table has. "class_weight" or "category" beside "diagnosis" do.
SURE_LABEL_HEADER = re.compile(r"(label|class|target)(e?s)?([ _-]?(id|idx|index|name|number|\d+))?", re.IGNORECASE)
MENTIONS_LABELS = re.compile(rf".*({_LABEL_WORD}|\btags?\b).*", re.IGNORECASE)
PLURAL_HEADER = re.compile(r".*(labels|tags|classes|targets|categories|genres|keywords|attributes|ids)", re.IGNORECASE)
# What tables commonly hold about an image besides its label.
BOOKKEEPING_HEADER = re.compile(r"split|k?fold|(sub)?set|usage|width|height|size|url|licen[cs]e|notes?", re.IGNORECASE)
# What pandas calls the row numbers that it has saved and read back.
ROW_NUMBER_HEADER = re.compile(r"Unnamed: 0(\.\d+)*")


def has_header_word(cells: Iterable[str]) -> bool:
    known = (PATH_HEADER, KEY_HEADER, SURE_LABEL_HEADER, ROW_NUMBER_HEADER)
    return any(pattern.fullmatch(cell) for cell in cells if cell for pattern in known)
