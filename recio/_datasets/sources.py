"""From what a user names as a source to the .rec files and image folders that it means."""

import glob
import os
import re
from collections.abc import Iterable
from pathlib import Path

from recio._datasets.catalog import Catalog
from recio._datasets.folder_part import FolderPart
from recio._datasets.part import Part
from recio._datasets.rec_part import RecPart
from recio._errors import FormatError, UnsuitableError

Paths = str | os.PathLike[str] | Iterable[str | os.PathLike[str]]

_SHARD = re.compile(r"(.+)-(\d{5,})")
_COMPANIONS = (".idx", ".rix", ".lst", ".classes.txt")


def shard_path(path: Path, number: int) -> Path:
    return path.with_stem(f"{path.stem}-{number:05}")


def source_paths(source: Paths) -> list[Path]:
    """Each is a .rec, or a folder of images."""
    named = [Path(source)] if isinstance(source, str | os.PathLike) else [Path(each) for each in source]
    if not named:
        raise ValueError("source is an empty list; give at least one .rec")
    return [path for each in named for path in _expanded(each)]


def open_catalog(source: Paths) -> Catalog:
    return catalog_of([FolderPart(path) if path.is_dir() else RecPart(path) for path in source_paths(source)])


def catalog_of(parts: list[Part]) -> Catalog:
    """A folder's labels are numbered here, not by the user, so they must agree with the other parts' classes."""
    if folder := next((part for part in parts if isinstance(part, FolderPart)), None):
        other = next((part for part in parts if part.classes() not in (None, folder.classes())), None)
        if other:
            raise UnsuitableError(
                f"its classes differ from those of {folder.path}, so equal labels would mean different things. Name "
                "the folder that holds the class folders, or pack all with one --classes file.",
                other.path,
            )
    return Catalog(parts)


def _expanded(path: Path) -> list[Path]:
    if path.is_dir():
        return _recs_in(path) or [path]
    if found := [
        match for match in matching_files(path) if match == path or not match.name.lower().endswith(_COMPANIONS)
    ]:
        return found
    raise FormatError("no .rec has this name or matches it as a pattern. Check the path.", path)


def matching_files(path: Path) -> list[Path]:
    """The files that match a pattern, in name order. A path that is no pattern stands for itself."""
    if os.path.lexists(path):  # a file that really has the name wins
        return [path]
    # So do folders, which may have brackets in their names.
    folder = next((parent for parent in path.parents if parent.is_dir()), Path())
    pattern = str(path.relative_to(folder))
    if glob.escape(pattern) == pattern:
        return [path]
    matches = (folder / name for name in sorted(set(glob.glob(pattern, root_dir=folder, recursive=True))))
    return [match for match in matches if not match.is_dir()]


def _recs_in(folder: Path) -> list[Path]:
    """Its only .rec, or its shards if they are of one name and complete."""
    try:
        names = sorted(name for name in os.listdir(folder) if name.lower().endswith(".rec") and name[0] != ".")
    except OSError as error:
        raise FormatError(f"cannot be listed ({error.strerror}). Check its permissions.", folder) from None
    if len(names) <= 1:
        return [folder / name for name in names]
    shards = [(found[1], int(found[2]), name) for name in names if (found := _SHARD.fullmatch(Path(name).stem))]
    if len(shards) < len(names) or len({stem for stem, _, _ in shards}) > 1:
        odd = sorted(set(names) - {name for stem, _, name in shards if stem == shards[0][0]})
        shown = ", ".join([shards[0][2], *odd[:3]] if shards else odd[:4])
        pattern = f'a pattern such as "{folder / shards[0][0]}-*.rec"' if shards else "a list"
        raise FormatError(f"this folder holds {len(names)} .rec files ({shown}). Name one, or pass {pattern}.", folder)
    shards.sort()
    stem = shards[0][0]
    for expected, (_, number, _) in enumerate(shards):
        if number != expected:
            raise FormatError(
                f"the shard {shard_path(Path(f'{stem}.rec'), expected)} is missing. Copy it here, or pass the pattern "
                f'"{folder / stem}-*.rec" to load those that are there.',
                folder,
            )
    return [folder / name for _, _, name in shards]
