"""COCO's annotation files, for instances, captions and panoptic maps; and LVIS's."""

import functools
import json
import math
from array import array
from collections import defaultdict
from pathlib import Path
from typing import Any
from urllib.parse import urlsplit

import numpy as np

from recio._codecs.pillow_opening import open_image
from recio._data.boxes import Boxes, boxes_from
from recio._data.cells import Categorical, RowError, Rows, Texts
from recio._data.columns import Column, Computed, Files
from recio._data.numbers import as_key
from recio._data.segmentation import encode_map
from recio._data.table import TablePart
from recio._errors import DecodeError, FormatError
from recio._formats.columns import keys_in, naming_rows
from recio._formats.file_kinds import refuse_other_kinds
from recio._formats.flags import Flags
from recio._formats.image_files import ImageFinder, maps_for
from recio._recordio.classes import checked_classes
from recio._storage.text import read_blocks
from recio._wording import counted

_MISTAKES = (KeyError, TypeError, ValueError, OverflowError, AttributeError)


class _Annotations:
    """Takes each annotation as the parser finishes it, since as dicts they would take many times the file's size."""

    def __init__(self) -> None:
        self.count = 0
        self.image_ids: dict[Any, int] = {}
        self.category_ids: dict[Any, int] = {}
        self.boxes, self.links = array("f"), array("q")  # x, y, width, height; annotation, image, category, is a crowd
        self.captions: defaultdict[Any, list[str]] = defaultdict(list)
        self.segments: dict[Any, tuple[str, dict[int, int]]] = {}  # a panoptic PNG, and the category of each colour

    def take(self, entry: dict[str, Any]) -> dict[str, Any] | None:
        if "image_id" not in entry or ("width" in entry and "bbox" not in entry):
            return entry
        self.count += 1
        try:
            image = self.image_ids.setdefault(id := _id(entry["image_id"]), len(self.image_ids))
            if "segments_info" in entry:
                segments = {int(each["id"]): self._add_box(image, each) for each in entry["segments_info"]}
                self.segments[id] = str(entry["file_name"]), segments
            elif "caption" in entry and "bbox" not in entry:
                self.captions[id].append(str(entry["caption"]))
            else:
                self._add_box(image, entry)
        except _MISTAKES as error:
            raise RowError(self.count - 1, _mistake(error)) from None
        return None

    def _add_box(self, image: int, entry: dict[str, Any]) -> int:
        box = list(map(float, entry["bbox"]))
        if len(box) != 4 or not math.isfinite(sum(box)):
            raise ValueError(f"its bbox {box!r:.100} is not four finite numbers")
        category = self.category_ids.setdefault(_id(entry["category_id"]), len(self.category_ids))
        self.boxes.extend(box)
        self.links.extend(
            (self.count - 1, image, category, int(entry.get("iscrowd") or 0) or int(entry.get("ignore") or 0))
        )
        return category


def open_coco(path: Path, flags: Flags) -> TablePart:
    flags.refuse_all_but(["root", "segmentation"], "COCO")
    with naming_rows(path, ("annotation", range(1, 2**62))):
        document, found = _load(path)
    with naming_rows(path, ("category", range(1, 2**62))):
        categories = _by_id(document.get("categories", []), lambda entry: (str(entry["name"]), entry.get("isthing", 1)))
    ids = sorted(categories, key=lambda id: (0, id) if isinstance(id, int | float) else (1, str(id)))
    own_classes = checked_classes([categories[id][0] for id in ids], path) if ids else None
    with naming_rows(path, origins := ("image", range(1, len(document["images"]) + 1))):
        listed = _by_id(document["images"], lambda entry: (_file_name(entry), *_size(entry, bool(len(found.links)))))
        names, *sizes = zip(*listed.values(), strict=True)
        images = _finder(path, names[0], flags).files(Texts(names))
    meta: dict[str, Any] = {"name": images.names, "image_id": [entry["id"] for entry in document.pop("images")]}
    if found.captions:
        meta["captions"] = [found.captions.get(id, []) for id in listed]
    if stray := [id for id in (*found.captions, *found.segments) if id not in listed]:
        raise FormatError(f"an annotation is wrong (no image has the id {stray[0]!r:.80}). Correct it.", path)

    boxes = crowds = maps = None
    links = np.reshape(found.links, (-1, 4)).astype(np.int64)
    if own_classes:
        owners = _places(path, found.image_ids, list(listed), links[:, [0, 1]], "image")
        numbers = _places(path, found.category_ids, ids, links[:, [0, 2]], "category")
        kinds, corners = numbers[links[:, 2]], np.reshape(found.boxes, (-1, 4)).astype(np.float32)
        corners[:, 2:] += corners[:, :2]
        is_thing = np.array([bool(categories[id][1]) for id in ids])[kinds]
        if len(links) and links[is_thing, 3].all() and not found.segments:
            raise FormatError(
                "all its boxes are crowds, which are no objects. Set their iscrowd and ignore to 0.", path
            )

        def boxes_of(is_chosen: Any) -> Boxes:
            with naming_rows(path, ("annotation", links[is_chosen, 0] + 1)):
                chosen = Categorical(kinds[is_chosen], own_classes)
                where = owners[links[is_chosen, 1]]
                return boxes_from(
                    len(listed),
                    where,
                    chosen,
                    corners[is_chosen],
                    flags.classes or own_classes,
                    sizes=np.transpose(sizes),
                )

        boxes, crowds = (boxes_of(is_thing & ((links[:, 3] != 0) == is_crowd)) for is_crowd in (False, True))
    elif len(links):
        raise FormatError("it has boxes, but no 'categories'. Export it again.", path)
    if flags.segmentation is not None and found.segments and own_classes:
        maps = _panoptic_maps(path, list(map(found.segments.get, listed)), numbers, own_classes, flags)
    elif flags.segmentation is not None:
        maps = maps_for(images, flags.segmentation)
    objects = counted(len(boxes.values) if boxes else 0, "box", "boxes")
    description = f"COCO, with {objects} and {counted(len(ids), 'category', 'categories')}"
    description += '; crowds are no objects but meta["crowds"]' * bool(crowds and len(crowds.values))
    fields: dict[str, Any] = {
        "boxes": boxes,
        "crowds": crowds,
        "maps": maps,
        "meta": Rows(meta),
        "keys": keys_in(listed),
    }
    return TablePart(path, images, origins=origins, classes=flags.classes, description=description, **fields)


def _load(path: Path) -> tuple[dict[str, Any], _Annotations]:
    data, found = b"".join(read_blocks(path)), _Annotations()
    refuse_other_kinds(path, data, "JSON")
    try:
        text = data.decode(json.detect_encoding(data), "surrogatepass")
        del data
        document = json.loads(text, object_hook=found.take)
    except (ValueError, RecursionError) as error:
        remedy = "Copy or export it again, or if each line is one, name it .jsonl."
        raise FormatError(f"this is not one whole JSON document ({error}). {remedy}", path) from None
    lists: list[Any] = (
        [document.get(name, []) for name in ("images", "annotations", "categories")]
        if isinstance(document, dict)
        else [0]
    )
    if not lists[0] or not all(isinstance(each, list) for each in lists):
        raise FormatError(
            "this is JSON, but not COCO's, which has lists of 'images', 'annotations' and 'categories'. Export it as "
            "COCO, or list the images and labels in a .csv or .jsonl.",
            path,
        )
    if odd := [number for number, entry in enumerate(lists[1]) if entry is not None]:
        raise RowError(odd[0], "has no 'image_id'. Correct that entry")
    return document, found


def _id(value: Any) -> Any:
    """139, 139.0 and "139" are one."""
    return value if type(value) is int or (key := as_key(value)) is None else key


def _mistake(error: Exception) -> str:
    return f"{f'has no {error}' if isinstance(error, KeyError) else f'is wrong ({error!s:.200})'}. Correct that entry"


def _by_id(entries: list[Any], read: Any) -> dict[Any, Any]:
    found: dict[Any, Any] = {}
    for number, entry in enumerate(entries):
        try:
            if (id := _id(entry["id"])) in found and ("name" not in entry or found[id] != read(entry)):
                raise ValueError(f"another has the id {id!r}")
            found[id] = read(entry)
        except _MISTAKES as error:
            raise RowError(number, _mistake(error)) from None
    return found


def _file_name(entry: dict[str, Any]) -> str:
    """LVIS has only an address, or a stale name beside it. The address is only text, whose end is the path."""
    if "coco_url" in entry and ("file_name" not in entry or "neg_category_ids" in entry):
        return "/".join(urlsplit(entry["coco_url"]).path.split("/")[-2:])
    return str(entry["file_name"])


def _size(entry: dict[str, Any], has_boxes: bool) -> tuple[int, int]:
    size = [int(float(entry.get(side) or 0)) for side in ("width", "height")]
    return (size[0], size[1]) if has_boxes and 0 < min(size) <= max(size) < 2**31 else (0, 0)


def _finder(path: Path, name: str, flags: Flags) -> ImageFinder:
    """Without a root, the images lie beside the file, or in the one usual folder that has the first of them."""
    if flags.root is not None or ImageFinder(path.parent).finds(name):
        return ImageFinder(flags.root or path.parent)
    above, split = path.absolute().parent.parent, path.stem.rpartition("_")[2]
    usual = [
        path.parent / "images",
        path.parent / "data",
        above / split,
        above / "images" / split,
        above / "images",
        above,
    ]
    found = [finder for finder in map(ImageFinder, usual) if finder.finds(name)]
    return found[0] if len(found) == 1 else ImageFinder(path.parent)


def _places(path: Path, used: dict[Any, int], listed: list[Any], links: Any, kind: str) -> Any:
    """The place in the file's list of each id that annotations use."""
    places = {id: place for place, id in enumerate(listed)}
    for id, code in used.items():
        if id not in places:
            number = links[np.argmax(links[:, 1] == code), 0] + 1
            raise FormatError(
                f"annotation {number} is wrong (no {kind} has the id {id!r:.80}). Correct that entry.", path
            )
    return np.array([places[id] for id in used], np.int64)


def _panoptic_maps(path: Path, entries: list[Any], numbers: Any, own: list[str], flags: Flags) -> Column:
    """A pixel's colour is its segment's id, and becomes its class. Void becomes 255, or 65535 if that is one."""
    classes = flags.classes or own
    if unknown := [name for name in own if name not in classes]:
        raise FormatError(f"its category {unknown[0]!r:.80} is not among `classes`. Add it.", path)
    final = numbers if classes == own else np.array(list(map(classes.index, own)))[numbers]
    files = Files(Path(flags.segmentation or ""), Texts(entry[0] if entry else "" for entry in entries))
    segments = [{id: int(final[code]) for id, code in (entry[1] if entry else {}).items()} for entry in entries]
    return Computed(len(files), functools.partial(_class_map, files, segments, 255 if len(classes) <= 255 else 65535))


def _class_map(files: Files, segments: list[dict[int, int]], void: int, row: int) -> bytes:
    try:
        with open_image(files.read(row)) as image:
            colours = np.asarray(image.convert("RGB")) @ np.array([1, 1 << 8, 1 << 16], np.int32)
    except Exception as error:  # Pillow's parsers raise many kinds on damaged files
        raise DecodeError(
            f"its map {files.root / files.names[row]} is unusable: {error!s:.200} Check --segmentation."
        ) from None
    ids, places = np.unique(colours, return_inverse=True)
    classes = np.array([segments[row].get(id, void) for id in ids.tolist()], np.uint8 if void == 255 else np.uint16)
    return encode_map(classes[places].reshape(colours.shape))
