"""From what a user names as a source to the .rec files and image folders that it means."""

import glob
import os
from collections.abc import Iterable, Iterator, Mapping, Sequence
from pathlib import Path
from typing import Any

from recio._datasets.catalog import Catalog
from recio._datasets.folder_part import FolderPart
from recio._datasets.part import Part
from recio._datasets.rec_part import RecPart
from recio._datasets.remote_part import RemotePart
from recio._datasets.shards import SHARD, check_whole, shard_path
from recio._errors import FormatError, StorageError, UnsuitableError
from recio._storage.disk_cache import DiskCache
from recio._storage.store_errors import MissingError
from recio._storage.urls import Place, Stores, Url
from recio._storage.waiting import each_in_turn_or_at_once

Paths = str | os.PathLike[str] | Iterable[str | os.PathLike[str]]

_COMPANIONS = (".idx", ".rix", ".lst", ".classes.txt")
_NO_MATCH = "no .rec has this name or matches it as a pattern. Check the path."


def source_paths(source: Paths, stores: Stores | None = None) -> list[Place]:
    """Each is a .rec, or a folder of images."""
    named = list(map((stores or Stores()).place, _locations(source)))
    if not named:
        raise ValueError("source is an empty list; give at least one .rec")
    paths: list[Place] = []
    for each in named:
        found: Sequence[Place] = _expanded(each) if isinstance(each, Path) else _expanded_url(each)
        if found != [each]:
            is_folder = str(found[0]) == str(each / found[0].name)
            check_whole(found, "*" if is_folder else each.name)
        paths += found
    return paths


def _locations(source: Paths) -> Iterator[str | os.PathLike[str]]:
    is_list = hasattr(source, "__iter__") or hasattr(source, "__getitem__")
    listed: Any = source if is_list and not isinstance(source, str | os.PathLike) else [source]
    for each in listed:
        if not isinstance(each, str | os.PathLike):
            raise TypeError(
                f"source must be paths or URLs, but is of type {type(source).__name__}."
                f" For an ImageFolder, pass its root, with "
                "its transform as `transform`. Other data sets can be written to a .rec with RecordWriter."
            )
        yield each


def open_catalog(source: Paths, stores: Stores | None = None) -> Catalog:
    return catalog_of(each_in_turn_or_at_once(open_part, source_paths(source, stores)))


def stored_form(catalog: Catalog) -> dict[str, Any]:
    """What a pickle keeps of an open source: RecordFile's arguments without secrets, and marks of the content."""
    paths = [part.absolute_path for part in catalog.parts]
    stores = [path.store for path in paths if isinstance(path, Url)]
    return {
        "source": list(map(str, paths)),
        **(stores[0].public_arguments() if stores else {}),
        "had_secrets": any(store.has_secrets for store in stores),
        "fingerprint": catalog.fingerprint,
        "pins": [part.pin() for part in catalog.parts],
    }


def reopened(stored: Mapping[str, Any]) -> Catalog:
    cache = DiskCache(stored["cache"], stored["cache_bytes"]) if "cache" in stored else None
    try:
        catalog = open_catalog(stored["source"], Stores(stored.get("storage_options"), cache))
    except (StorageError, MissingError) as error:
        if not stored["had_secrets"]:
            raise
        raise StorageError(
            f"{error} This data set was unpickled, and a pickle keeps no password, query or key. Open it again with "
            "those, or put the credentials into the environment."
        ) from None
    for part, pin in zip(catalog.parts, stored["pins"], strict=False):
        part.check_pin(pin)
    if catalog.fingerprint != stored["fingerprint"]:
        raise FormatError("its records have changed since it was opened and pickled. Open it again.", catalog.name)
    return catalog


def open_part(path: Place) -> Part:
    return RemotePart(path) if isinstance(path, Url) else FolderPart(path) if path.is_dir() else RecPart(path)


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
        return [path / name for name in _rec_names(_names_in(path), path)] or [path]
    if found := [
        match for match in matching_files(path) if match == path or not match.name.lower().endswith(_COMPANIONS)
    ]:
        return found
    raise FormatError(_NO_MATCH, path)


def _expanded_url(url: Url) -> list[Url]:
    if url.is_pattern:
        found = [match for match in url.matches() if match == url or not match.name.lower().endswith(_COMPANIONS)]
    elif url.name.lower().endswith(".rec") or (url.name and (url.store.scheme.startswith("http") or url.exists())):
        found = [url]
    else:
        found = [url / name for name in _rec_names([key.rpartition("/")[2] for key in url.store.list(url, False)], url)]
    if not found:
        raise FormatError(_NO_MATCH, url)
    return found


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


def _names_in(folder: Path) -> list[str]:
    try:
        return os.listdir(folder)
    except OSError as error:
        raise FormatError(f"cannot be listed ({error.strerror}). Check its permissions.", folder) from None


def _rec_names(listed: list[str], folder: Place) -> list[str]:
    """A folder's only .rec, or its shards if they are of one name and complete."""
    names = sorted(name for name in listed if name.lower().endswith(".rec") and name[0] != ".")
    if len(names) <= 1:
        return names
    shards = [(found[1], int(found[2]), name) for name in names if (found := SHARD.fullmatch(Path(name).stem))]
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
                f"the shard {shard_path(Path(f'{stem}.rec'), expected)} is missing. Copy it here, or to load only "
                "the others, pass a list.",
                folder,
            )
    return [name for _, _, name in shards]
