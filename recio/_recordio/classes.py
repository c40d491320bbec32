"""NAME.classes.txt: line n names class n."""

from pathlib import Path

from recio._storage.text import read_lines


def classes_path(rec: Path) -> Path:
    return rec.with_suffix(".classes.txt")


def encode_classes(names: list[str]) -> bytes:
    return "".join(f"{name}\n" for name in names).encode(errors="surrogateescape")


def read_classes(rec: Path) -> list[str] | None:
    return read_class_names(classes_path(rec)) if classes_path(rec).is_file() else None


def read_class_names(path: Path) -> list[str]:
    return "\n".join(read_lines(path)).rstrip("\n").split("\n")
