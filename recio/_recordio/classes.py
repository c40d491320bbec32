"""NAME.classes.txt: line n names class n."""

import re
from collections.abc import Iterable
from pathlib import Path

from recio._errors import UnsuitableError
from recio._storage.text import read_lines
from recio._storage.urls import Place

_SUFFIX = ".classes.txt"


def classes_path(rec: Path) -> Path:
    return rec.with_suffix(_SUFFIX)


def can_name_class(name: str) -> bool:
    return bool(name.strip()) and not re.search("[\0\n\r]", name)


def checked_classes(classes: Iterable[str], path: Path | None = None) -> list[str]:
    """The names, if a file can hold each as one line."""
    names = list(classes)
    if isinstance(classes, str | Path) or not names or not all(isinstance(name, str) for name in names):
        raise TypeError(f"classes must be a list of names, not {classes!r:.80}")
    for number, name in enumerate(names):
        if not can_name_class(name):
            raise UnsuitableError(
                f"the name of class {number}, {name!r:.80}, is not one line of text. Rename it.", path
            )
    return list(map(str, names))


def encode_classes(names: list[str]) -> bytes:
    return "".join(f"{name}\n" for name in names).encode(errors="surrogateescape")


def read_classes(rec: Place) -> list[str] | None:
    path = rec.with_suffix(_SUFFIX)
    return read_class_names(path) if path.is_file() else None


def read_class_names(path: Place) -> list[str]:
    names = list(read_lines(path)) or [""]
    while len(names) > 1 and not names[-1].strip():
        names.pop()
    return names
