"""NAME.classes.txt: line n names class n."""

from pathlib import Path

from recio._format.text import open_text


def classes_path(rec: Path) -> Path:
    return rec.with_suffix(".classes.txt")


def encode_classes(names: list[str]) -> bytes:
    return "".join(f"{name}\n" for name in names).encode(errors="surrogateescape")


def read_classes(rec: Path) -> list[str] | None:
    if not classes_path(rec).is_file():
        return None
    with open_text(classes_path(rec)) as file:
        return file.read().rstrip("\n").split("\n")
