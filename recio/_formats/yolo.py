"""YOLO: a text file of boxes for each image, and a YAML file with the classes and the splits."""

import os
import re
from array import array
from pathlib import Path
from typing import Any

import numpy as np

from recio._data.boxes import boxes_from
from recio._data.cells import Categorical, Rows, Texts
from recio._data.columns import Files, read_file
from recio._data.numbers import parse_number
from recio._data.table import TablePart
from recio._errors import FormatError, located
from recio._formats.columns import naming_rows
from recio._formats.flags import Flags
from recio._formats.image_files import files_below, is_image_name, stem_of, visible_names
from recio._formats.splits import chosen_split, sibling_splits
from recio._recordio.classes import checked_classes, read_class_names
from recio._storage.text import read_lines

BOX_LINE = re.compile(r"\s*\d+(\.0*)?(\s+-?[\d.]+(e-?\d+)?){4,}\s*")
_NAME_FILES = ("classes.txt", "obj.names", "classes.names", "_darknet.labels")
_MOST_YAML_BYTES, _MOST_YAML_DEPTH = 1 << 20, 16
_MOST_FRACTION = 1.5  # a box may reach over the edge


def open_yolo(path: Path, flags: Flags) -> TablePart:
    """`path` is the YAML file, the folder that holds it, or a split's folder."""
    flags.refuse_all_but(["split"], "YOLO")
    config_path = _config_near(path) if path.is_dir() else path
    config = _read_config(config_path) if config_path else {}
    splits = [name for name in ("train", "val", "valid", "test") if config.get(name)]
    if config_path and splits and (not path.is_dir() or config_path.parent.samefile(path)):
        root, listed = config_path.parent, config[chosen_split(path, splits, flags.split)]
        sources = [_located(config_path, config, each) for each in (listed if isinstance(listed, list) else [listed])]
    else:
        root, sources = path, [_images_folder(path, flags.split)]
    names = [os.path.relpath(name, root) for source in sources for name in _images_in(source, root)]
    if not names:
        raise FormatError("no images were found in it. Check the path.", sources[0])
    files = [label_file(root / name) for name in names]
    if not any(map(os.path.exists, files)):
        raise FormatError(
            f"no image has its labels, such as {files[0]}. Check the path, or pass --format folder.", path
        )
    own = _class_names(
        config_path or path, config, [files[0].parent, files[0].parent.parent, root, root.absolute().parent]
    )
    owners, lines, values = array("q"), array("q"), array("f")
    for row, file in enumerate(files):
        for number, line in enumerate(read_lines(file) if os.path.exists(file) else (), 1):
            if cells := line.split():
                values.extend(_object(file, number, cells, has_keypoints="kpt_shape" in config))
                owners.append(row)
                lines.append(number)
    objects = np.reshape(values, (-1, 5))
    kinds = Categorical(objects[:, 0].astype(int), own) if own else objects[:, 0].astype(int)
    with naming_rows(path, ("the box at", _Places(files, owners, lines))):
        boxes = boxes_from(len(names), owners, kinds, objects[:, 1:], flags.classes or own, in_pixels=False)
    images = Files(root, Texts(names))
    meta = Rows({"name": images.names}) if flags.meta is not False else None
    return TablePart(path, images, boxes=boxes, meta=meta, description=f"YOLO, with images from {sources[0]}")


class _Places:
    def __init__(self, files: list[Path], owners: Any, lines: Any) -> None:
        self._files, self._owners, self._lines = files, owners, lines

    def __getitem__(self, box: int) -> str:
        return f"{self._files[self._owners[box]]}, line {self._lines[box]}"


def label_file(image: Path) -> Path:
    """In the folder "labels" that stands for its last "images", or else beside it."""
    beside = stem_of(os.path.abspath(image)) + ".txt"
    before, found, after = beside.rpartition("/images/")
    return Path(f"{before}/labels/{after}" if found and os.path.isdir(f"{before}/labels") else beside)


def configs_in(folder: Path, names: list[str]) -> list[Path]:
    """The YAML files that list classes."""
    found = [folder / name for name in names if name.lower().endswith((".yaml", ".yml"))]
    return [path for path in filter(os.path.isfile, found) if path.stem.lower() == "data" or _lists_names(path)]


def _lists_names(path: Path) -> bool:
    return bool(re.search(rb"(^|[\r\n\xbf])names\s*:", read_file(path, _MOST_YAML_BYTES)))


def _config_near(folder: Path) -> Path | None:
    for place in folder, *folder.resolve().parents[:2]:
        found = configs_in(place, visible_names(place)[0]) if os.access(place, os.R_OK) else []
        if len(found := [each for each in found if each.stem == "data"] or found) > 1:
            raise FormatError(f"it could be described by any of {[each.name for each in found]}. Name one.", place)
        if found:
            return found[0]
    return None


def _read_config(path: Path) -> dict[str, Any]:
    """Every value stays text, so a class may be "no" or "1.0". Nothing is built from tags, or copied by aliases."""
    import yaml

    with located(path):
        data = read_file(path, _MOST_YAML_BYTES + 1)
    try:
        depth = 0
        for event in yaml.parse(data):  # whose time grows with the square of the depth
            depth += isinstance(event, yaml.CollectionStartEvent) - isinstance(event, yaml.CollectionEndEvent)
            if len(data) > _MOST_YAML_BYTES or isinstance(event, yaml.AliasEvent) or depth > _MOST_YAML_DEPTH:
                raise ValueError(f"it has aliases, more than {_MOST_YAML_DEPTH} levels, or more than 1 MB")
        if not isinstance(config := yaml.load(data, yaml.BaseLoader), dict):
            raise ValueError("it has no keys")
    except (yaml.YAMLError, ValueError) as error:
        raise FormatError(
            f"this is not a YOLO data set's YAML ({' '.join(str(error).split()):.300}). Correct it.", path
        ) from None
    return {name: value for name, value in config.items() if value not in ("", "null", "~", "None")}


def _located(config_path: Path, config: dict[str, Any], listed: Any) -> Path:
    """Roboflow starts its paths with a ".." that leads nowhere, and `path` is often that of another machine."""
    bases = [config_path.parent / str(config.get("path", "")), config_path.parent]
    places = [base / name for name in (str(listed).removeprefix("../"), str(listed)) for base in bases]
    if found := next(filter(os.path.exists, places), None):
        return found
    raise FormatError(
        f"it names {listed!r:.200}, which is not at {places[0]}. Correct it, or name that folder.", config_path
    )


def _images_folder(folder: Path, split: str | None) -> Path:
    for _ in range(2):  # the splits lie in "images", or "images" in each split
        folders = visible_names(folder)[1]
        if "images" in folders:
            folder /= "images"
        elif splits := sibling_splits(folders) or (split and folders):
            folder, split = folder / chosen_split(folder, splits, split), None
    if split is not None:
        chosen_split(folder, [], split)
    return folder


def _images_in(source: Path, root: Path) -> list[Path]:
    if source.is_dir():
        return [source / name for name in files_below(source) if is_image_name(name)]
    names = [line.strip().replace("\\", "/") for line in read_lines(source) if line.strip()]
    base = source.parent if names and (source.parent / names[0]).exists() else root
    return [base / name for name in names]


def _class_names(path: Path, config: dict[str, Any], folders: list[Path]) -> list[str] | None:
    if "names" not in config:
        found = next(filter(os.path.isfile, (folder / name for folder in folders for name in _NAME_FILES)), None)
        return checked_classes(map(str.strip, read_class_names(found)), found) if found else None
    names = config["names"]
    if isinstance(names, dict):
        names = [names.get(str(number)) for number in range(len(names))]
    if not isinstance(names, list) or not names or not all(isinstance(name, str) for name in names):
        raise FormatError("its `names` are not a list of text, or numbered from 0 without a gap. Correct them.", path)
    return checked_classes(names, path)


def _object(path: Path, line: int, cells: list[str], has_keypoints: bool) -> list[float]:
    """The class and corners of a box, which is its centre and size, or of a polygon."""
    try:
        kind, *values = (
            parse_number(",", cell) if "," in cell else float(cell) for cell in cells[: 5 if has_keypoints else None]
        )
        if len(values) < 4 or len(values) % 2 or not (kind.is_integer() and 0 <= kind < 2**24):
            raise ValueError(f"has {len(cells)} values, or no class number first")
        if not all(1 - _MOST_FRACTION <= value <= _MOST_FRACTION for value in values):
            raise ValueError("has values that are no fractions of the image")
    except ValueError as problem:
        form = "It must be a class, and a box's centre and size or a polygon's points as fractions"
        raise FormatError(f"line {line}, {' '.join(cells)!r:.80}, is wrong ({problem!s:.100}). {form}.", path) from None
    if len(values) > 4:
        return [kind, min(values[::2]), min(values[1::2]), max(values[::2]), max(values[1::2])]
    x, y, width, height = values
    return [kind, x - width / 2, y - height / 2, x + width / 2, y + height / 2]
