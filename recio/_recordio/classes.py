"""NAME.classes.txt: line n names class n."""

from pathlib import Path

from recio._errors import FormatError
from recio._storage.text import open_text


def classes_path(rec: Path) -> Path:
    return rec.with_suffix(".classes.txt")


def encode_classes(names: list[str]) -> bytes:
    return "".join(f"{name}\n" for name in names).encode(errors="surrogateescape")


def read_classes(rec: Path) -> list[str] | None:
    return read_class_names(classes_path(rec)) if classes_path(rec).is_file() else None


def read_class_names(path: Path) -> list[str]:
    try:
        with open_text(path) as file:
            return file.read().rstrip("\n").split("\n")
    except OSError as error:
        raise FormatError(f"cannot be read ({error.strerror}). Check the path.", path) from None
