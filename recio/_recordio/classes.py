"""NAME.classes.txt: line n names class n."""

from collections.abc import Iterable
from pathlib import Path

from recio._errors import UnsuitableError
from recio._storage.text import read_lines


def classes_path(rec: Path) -> Path:
    return rec.with_suffix(".classes.txt")


def checked_classes(classes: Iterable[str], path: Path) -> list[str]:
    """The names, if a file can hold each as one line."""
    names = list(classes)
    if isinstance(classes, str | Path) or not names or not all(isinstance(name, str) for name in names):
        raise TypeError(f"classes must be a list of names, not {classes!r:.80}")
    for number, name in enumerate(names):
        if not name.strip() or "\n" in name or "\r" in name:
            raise UnsuitableError(
                f"the name of class {number}, {name!r:.80}, is not one line of text. Rename it.", path
            )
    return names


def encode_classes(names: list[str]) -> bytes:
    return "".join(f"{name}\n" for name in names).encode(errors="surrogateescape")


def read_classes(rec: Path) -> list[str] | None:
    return read_class_names(classes_path(rec)) if classes_path(rec).is_file() else None


def read_class_names(path: Path) -> list[str]:
    names = list(read_lines(path)) or [""]
    while len(names) > 1 and not names[-1].strip():
        names.pop()
    return names
