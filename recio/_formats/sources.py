"""From what a user names as a source to its files, and from those to the reader that they call for."""

import fnmatch
import glob
import itertools
import os
import re
from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import Any, NamedTuple

from recio._arguments import one_of
from recio._data.catalog import Catalog
from recio._data.joining import joined, with_classes
from recio._data.rec_part import RecPart, share_index
from recio._data.remote_part import RemotePart
from recio._errors import FormatError
from recio._formats import tix
from recio._formats.coco import open_coco
from recio._formats.flags import Flags
from recio._formats.folder import open_folder
from recio._formats.layouts import Glance, layout_of
from recio._formats.shards import SHARD, check_whole, shard_path
from recio._formats.splits import chosen_split, sibling_splits, split_of
from recio._formats.table import PARQUET_SUFFIXES, TABLE_SUFFIXES, open_table
from recio._formats.tar import TAR_SUFFIXES, open_tars
from recio._formats.voc import open_voc
from recio._formats.yolo import open_yolo
from recio._storage.store import WEB_SCHEMES
from recio._storage.urls import Place, Stores, Url
from recio._storage.waiting import each_in_turn_or_at_once

Paths = str | os.PathLike[str] | Iterable[str | os.PathLike[str]]

FORMATS = ("rec", "folder", "table", "tar", "coco", "yolo", "voc")
_SUFFIXES = {
    "rec": (".rec",),
    "tar": TAR_SUFFIXES,
    "table": TABLE_SUFFIXES,
    "coco": (".json",),
    "yolo": (".yaml", ".yml"),
}
_OPENERS = {"folder": open_folder, "coco": open_coco, "yolo": open_yolo, "voc": open_voc}
_COMPANIONS = (".idx", ".rix", ".lst", ".classes.txt", tix.SUFFIX)
_NO_MATCH = "no file or folder has this name or matches it as a pattern. Check the path."
_ONE_OF = re.compile(r"(.*-)(\d+)(-of-(\d+).*)")
_MOST_BRACED_NAMES = 1_000_000


class Found(NamedTuple):
    path: Place
    format: str
    split: str | None = None  # unless it has been chosen already


def places_of(source: Paths, stores: Stores | None = None) -> list[Place]:
    """What it names, with "::" and braces spelled out. A file that really has such a name wins."""
    is_list = hasattr(source, "__iter__") or hasattr(source, "__getitem__")
    listed: Any = source if is_list and not isinstance(source, str | os.PathLike) else [source]
    names: list[str | os.PathLike[str]] = []
    for each in [listed] if hasattr(listed, "columns") else listed:
        if not isinstance(each, str | os.PathLike):
            raise TypeError(
                f"source must be a recio.Dataset, paths or URLs, but is of type {type(source).__name__}. Pass a "
                "DataFrame or a Hugging Face data set to recio.read_table, an ImageFolder's root to "
                "recio.read_folder, and other paths, bytes or arrays to recio.Dataset."
            )
        is_plain = not re.search(r"\.tar::|\{.*\}", os.fspath(each)) or os.path.lexists(each)
        names += [each] if is_plain else _spelled_out(os.fspath(each))
    if not names:
        raise ValueError("source is an empty list; give at least one path")
    return list(map((stores or Stores()).place, names))


def absolute(places: Iterable[Found | Place]) -> list[str]:
    return [str((each.path if isinstance(each, Found) else each).absolute()) for each in places]


def find_files(named: list[Place], flags: Flags, default: str = "rec") -> list[Found]:
    """Nothing is opened, as the tools must also take damaged files. `default` is the format of an unknown suffix."""
    one_of("format", flags.format, (None, *FORMATS))
    return [found for place in named for found in _find(place, flags, default)]


def open_source(named: list[Place], flags: Flags, default: str = "rec") -> tuple[Catalog, list[Found]]:
    """Neighbouring .rec files, tars or Parquet files are opened together, as the shards of one set."""
    catalogs, files = [], find_files(named, flags, default)

    def set_of(file: Found) -> object:
        return (
            file.format
            if file.format in ("rec", "tar") or file.path.name.lower().endswith(PARQUET_SUFFIXES)
            else id(file)
        )

    for _, group in itertools.groupby(files, set_of):
        first, *others = group
        paths: list[Any] = [file.path for file in (first, *others)]
        own = flags._replace(split=first.split)
        if first.format == "rec":
            catalogs.append(_open_recs(paths, own))
        elif first.format == "tar":
            catalogs.append(Catalog(open_tars(paths, own)))
        elif isinstance(first.path, Url):
            raise FormatError(
                "only a .rec or an indexed tar is read from a URL. Download this, or pack it.", first.path
            )
        else:
            catalogs.append(
                Catalog(
                    [open_table(paths, own) if first.format == "table" else _OPENERS[first.format](first.path, own)]
                )
            )
    return joined(catalogs), files


def _open_recs(paths: list[Place], flags: Flags) -> Catalog:
    def opened(path: Place) -> tuple[RecPart, list[str] | None]:
        part = RemotePart(path) if isinstance(path, Url) else RecPart(path)
        if len(paths) == 1:
            return part, None
        return part, names if (names := part.classes()) is None else lists.setdefault(tuple(names), names)

    flags.refuse_all_but([], "a .rec")
    lists: dict[tuple[str, ...], list[str]] = {}  # thousands of shards have the same
    parts, classes = zip(*each_in_turn_or_at_once(opened, paths), strict=True)
    catalogs = [Catalog([part]) for part in parts]
    if len(parts) > 1:
        share_index(parts)
        for catalog, own in zip(catalogs, classes, strict=True):
            catalog.classes = own
    return with_classes(joined(catalogs), flags.classes)


def _spelled_out(pattern: str) -> list[str]:
    import bracex

    pieces = [piece.replace("\\", "\\\\") for piece in re.split(r"(?<=\.tar)::", pattern)]
    try:
        return [name for piece in pieces for name in bracex.expand(piece, limit=_MOST_BRACED_NAMES)]
    except bracex.ExpansionLimitException:
        raise ValueError(f"the braces stand for more than {_MOST_BRACED_NAMES:,} names; correct their range") from None


def _find(place: Place, flags: Flags, default: str) -> list[Found]:
    paths: Sequence[Place]
    format, split, pattern = flags.format, flags.split, place.name
    if isinstance(place, Url):
        paths = _objects(place, format)
    elif not place.is_dir():
        paths = [each for each in matching_files(place) if each == place or not each.name.lower().endswith(_COMPANIONS)]
    else:
        glance = Glance(place)
        layout = (
            layout_of(glance, bool(flags.segmentation or flags.paired))
            if format is None
            else "parquet"
            if format == "table"
            else format
        )
        if (
            (layout == "splits" or (split and layout != "yolo"))
            and (splits := sibling_splits(glance.folders))
            and not (flags.classes and not split)
        ):
            return _find(place / chosen_split(place, splits, split), flags._replace(split=None), default)
        if layout == "coco":
            return [Found(place / chosen_split(place, glance.coco_files, split), layout)]
        if layout not in ("rec", "tar", "parquet"):
            return [Found(place, "folder" if layout == "splits" else layout, split)]
        folder = place / "data" if layout == "parquet" and not glance.files(r".*\.(parquet|pq)") else place
        names = Glance(folder).others if folder != place and folder.is_dir() else glance.others
        paths = [folder / name for name in _shard_names(names, layout, place)]
    if not paths or (default == "table" and isinstance(paths[0], Path) and not paths[0].exists()):
        raise FormatError(_NO_MATCH, place)
    format = format or next((name for name, ends in _SUFFIXES.items() if paths[0].name.lower().endswith(ends)), default)
    if list(paths) != [place]:
        pattern = "*" if str(paths[0]).startswith(str(place).rstrip("/") + "/") or str(place) == "." else pattern
        paths, split = (paths, split) if format == "rec" else (_of_one_split(place, paths, split), None)
        (check_whole if format == "rec" else _check_count)(paths, pattern)
    return [Found(path, format, split) for path in paths]


def _objects(url: Url, format: str | None) -> list[Url]:
    if url.is_pattern:
        return [match for match in url.matches() if match == url or not match.name.lower().endswith(_COMPANIONS)]
    if url.name.lower().endswith((".rec", *TAR_SUFFIXES)) or (
        url.name and (url.store.scheme in WEB_SCHEMES or url.exists())
    ):
        return [url]
    names = [key.rpartition("/")[2] for key in url.store.list(url, False)]
    return [
        url / name for name in _shard_names(names, format or "rec", url) or _shard_names(names, format or "tar", url)
    ]


def _shard_names(names: list[str], layout: str, folder: Place) -> list[str]:
    suffixes = TAR_SUFFIXES if layout == "tar" else PARQUET_SUFFIXES
    return (
        _rec_names(names, folder)
        if layout == "rec"
        else sorted(name for name in names if name.lower().endswith(suffixes))
    )


def _of_one_split(place: Place, paths: Sequence[Place], split: str | None) -> list[Place]:
    start = len(os.path.commonpath([str(path).rpartition("/")[0] for path in paths]))
    splits = [split_of(str(path)[start:]) for path in paths]
    if split is None and (None in splits or len(set(splits)) == 1):
        return list(paths)
    chosen = chosen_split(place, sorted(filter(None, set(splits))), split)
    return [path for path, own in zip(paths, splits, strict=True) if own == chosen]


def _check_count(paths: Sequence[Place], pattern: str) -> None:
    """Names such as train-00001-of-00003.parquet say how many there are. A name may end in a hash of its own."""
    sets: dict[tuple[str, str], dict[int, Place]] = {}
    for path in paths:
        if found := _ONE_OF.fullmatch(path.name):
            sets.setdefault((found[1], found[4]), {})[int(found[2])] = path
    for (_, count), own in sets.items():
        first = int(max(own) == int(count))  # some count from 1
        for number in itertools.islice((each for each in range(first, first + int(count)) if each not in own), 1000):
            example = next(iter(own.values()))
            name = _ONE_OF.sub(rf"\g<1>{number:0{len(count)}}\g<3>", example.name)
            if fnmatch.fnmatchcase(name, pattern):
                problem = f"this file of {int(count)} is missing. Download it, or to read only the others, pass a list."
                raise FormatError(problem, example.with_name(name))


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
