"""COCO's annotation files: boxes become detection labels, and captions become meta."""

import contextlib
import json
import logging
import math
from array import array
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from recio import _native
from recio._errors import FormatError
from recio._importers.class_names import composed, numbers_of
from recio._importers.file_kinds import refuse_other_kinds
from recio._importers.flags import SourceFlags
from recio._importers.image_files import ImageFinder
from recio._importers.lines import Line, Reporter, shown_labels
from recio._importers.loose_files import Listing, LooseFiles
from recio._importers.numbers import is_plain_key
from recio._importers.samples import Sample
from recio._recordio.classes import checked_classes
from recio._steps.programs import Size
from recio._storage.text import read_blocks
from recio._wording import counted

_log = logging.getLogger("recio")

_HEADER = (2, 5)
_NO_OBJECT = (-1,) * 5  # MXNet refuses a label that is only a header
_OVERSHOOT = 0.01  # of the image's side; annotation tools round
_Doubt = tuple[str, str]  # what is said of one box, and of several
_CLIPPED = (
    "box reaches well over its image's edge, and is clipped",
    "boxes reach well over their image's edge, and are clipped",
)
_EMPTY = "box has no area in its image, and is left out", "boxes have no area in their image, and are left out"
_TINY = (
    "box lies within the first pixel, as fractions of the image would",
    "boxes lie within the first pixel, as fractions of the image would",
)


@dataclass(slots=True)
class _Image:
    name: str
    size: Size
    objects: "array[float]" = field(default_factory=lambda: array("f"))
    crowds: list[list[float]] = field(default_factory=list)
    captions: list[str] = field(default_factory=list)


class _CocoFiles(LooseFiles):
    """The images of a COCO file. They know the size on which their boxes were drawn."""

    unit = "image"
    not_found_remedy = "Pass the folder of the images as --root."
    sizes: list[Size]

    def sample(self, item: int) -> Sample:
        return super().sample(item)._replace(boxed_size=self.sizes[item] if self.has_boxes else None)


def read_coco(path: Path, flags: SourceFlags, reporter: Reporter) -> LooseFiles:
    if flags.columns.are_given:
        raise ValueError("--path-column, --label-column and --tags are for a list; COCO has no columns")
    document = _load(path)
    classes, numbers = _categories(path, document.get("categories", []), flags.classes)
    images = _images(path, document["images"])
    _annotate(path, images, reporter.progress(document.get("annotations", []), "reading labels"), numbers)
    has_boxes = bool(numbers)
    keys = _keys(list(images))
    lines = [
        Line(row + 1, keys[row], _labels(path, id, image) if has_boxes else (0.0,), image.name)
        for row, (id, image) in enumerate(images.items())
    ]
    own = list(images.values())
    meta: dict[str, Sequence[object]] = {"name": [image.name for image in own], "image_id": list(images)}
    if crowds := sum(len(image.crowds) for image in own):
        meta["crowds"] = [image.crowds for image in own]
    if captions := sum(len(image.captions) for image in own):
        meta["captions"] = [image.captions for image in own]
    counts = [
        (len(own), "image", "images"),
        (sum(len(image.objects) for image in own) // _HEADER[1], "box", "boxes"),
        (len(numbers), "category, numbered 0", "categories, numbered from 0"),
        (has_boxes * sum(not image.objects for image in own), "image without objects", "images without objects"),
        (crowds, 'crowd, which is no object but meta["crowds"]', 'crowds, which are no objects but meta["crowds"]'),
        (captions, 'caption in meta["captions"]', 'captions in meta["captions"]'),
    ]
    reporter.say(f"{path}: " + "; ".join(counted(count, *words) for count, *words in counts if count))
    for line in (lines[row] for row in sorted({0, len(lines) // 2, len(lines) - 1})):
        reporter.say(f"  image {line.path!r:.200}, key {line.key}, {shown_labels(line.labels, None)}")
    finder = ImageFinder(flags.root or path.parent)
    source = _CocoFiles(path, Listing(lines, classes, meta), finder, flags._replace(meta=True))
    source.has_boxes, source.sizes = has_boxes, [image.size for image in own]
    return source


def _load(path: Path) -> dict[str, Any]:
    def without_outline(entry: dict[str, Any]) -> dict[str, Any]:
        entry.pop("segmentation", None)  # the polygons would take most of the memory
        return entry

    refuse_other_kinds(path, data := b"".join(read_blocks(path)), "JSON")
    try:
        document = json.loads(data, object_hook=without_outline)
    except (ValueError, RecursionError) as error:
        raise FormatError(f"this is not one whole JSON document ({error}). Copy or export it again.", path) from None
    lists = ("images", "annotations", "categories")
    if (
        not isinstance(document, dict)
        or not document.get("images")
        or not all(isinstance(document.get(name, []), list) for name in lists)
    ):
        raise FormatError(
            "this is JSON, but not COCO's, which has lists of 'images', 'annotations' and 'categories'. Export it as "
            "COCO, or list the images and labels in a .csv.",
            path,
        )
    return document


@contextlib.contextmanager
def _entry(path: Path, kind: str, number: int) -> Iterator[None]:
    """Turns whatever is wrong with an entry of the document into an error that names it."""
    try:
        yield
    except KeyError as missing:
        raise FormatError(f"{kind} {number} in the file has no {missing}. Correct that entry.", path) from None
    except (TypeError, ValueError, OverflowError) as error:
        raise FormatError(f"{kind} {number} in the file is wrong ({error!s:.200}). Correct that entry.", path) from None


def _categories(
    path: Path, entries: list[Any], given: list[str] | None
) -> tuple[list[str] | None, dict[Any, int | str]]:
    """The classes, and each id's number. One that --classes lacks has its name instead, which is an error once used."""
    names: dict[Any, str] = {}
    for number, entry in enumerate(entries, 1):
        with _entry(path, "category", number):
            if entry["name"] is None:
                raise KeyError("name")
            if names.setdefault(entry["id"], str(entry["name"])) != str(entry["name"]):
                raise ValueError(f"another category has the id {entry['id']!r}")
    ids = sorted(names, key=lambda id: (0, id) if isinstance(id, int | float) else (1, str(id).zfill(20)))
    own = [names[id] for id in ids]
    if given and given != own:
        numbers = numbers_of(given)
        return given, {id: numbers.get(composed(name), name) for id, name in names.items()}
    return checked_classes(own, path) if own else None, {id: number for number, id in enumerate(ids)}


def _images(path: Path, entries: list[Any]) -> dict[Any, _Image]:
    images: dict[Any, _Image] = {}
    for number, entry in enumerate(entries, 1):
        with _entry(path, "image", number):
            image = _Image(str(entry["file_name"]), (int(entry["width"]), int(entry["height"])))
            if min(image.size) < 1:
                raise ValueError("its size is {}x{}".format(*image.size))
            if images.setdefault(entry["id"], image) is not image:
                raise ValueError(f"another image has the id {entry['id']!r}")
    return images


def _annotate(path: Path, images: dict[Any, _Image], entries: Iterable[Any], numbers: dict[Any, int | str]) -> None:
    doubts: Counter[_Doubt] = Counter()
    first_with: dict[_Doubt, int] = {}
    for number, entry in enumerate(entries, 1):
        with _entry(path, "annotation", number):
            if (image := images.get(entry["image_id"])) is None:
                raise ValueError(f"no image has the id {entry['image_id']!r}")
            if "caption" in entry and "bbox" not in entry:
                image.captions.append(str(entry["caption"]))
            elif doubt := _add_box(image, entry, numbers):
                doubts[doubt] += 1
                first_with.setdefault(doubt, number)
    for doubt, count in doubts.items():
        _log.warning(
            "%s: %s, first that of annotation %d; a bbox is x, y, width and height in pixels",
            *(path, counted(count, *doubt), first_with[doubt]),
        )


def _add_box(image: _Image, entry: dict[str, Any], numbers: dict[Any, int | str]) -> _Doubt | None:
    """Returns what is doubtful about the box."""
    box = [float(value) for value in entry["bbox"]]
    if len(box) != 4 or not all(map(math.isfinite, box)):
        raise ValueError(f"its bbox {box} is not four finite numbers")
    if (number := numbers.get(entry["category_id"])) is None:
        raise ValueError(f"no category has the id {entry['category_id']!r}")
    if isinstance(number, str):
        raise ValueError(f"its category {number!r} is not in the --classes file")
    (x, y, width, height), (across, down) = box, image.size
    corners = [x / across, y / down, (x + width) / across, (y + height) / down]
    left, top, right, bottom = clipped = [min(max(value, 0.0), 1.0) for value in corners]
    if left >= right or top >= bottom:
        return _EMPTY
    if int(entry.get("iscrowd") or 0):
        image.crowds.append([number, *clipped])
    else:
        image.objects.extend([number, *clipped])
    if min(corners) < -_OVERSHOOT or max(corners) > 1 + _OVERSHOOT:
        return _CLIPPED
    return _TINY if max(box) < 1 else None


def _keys(ids: list[Any]) -> Sequence[int]:
    """The images' ids if they are distinct whole numbers, however they are written."""
    keys = [int(text) for id in ids if is_plain_key(text := str(id).removesuffix(".0"))]
    return keys if len(set(keys)) == len(ids) else range(len(ids))


def _labels(path: Path, id: object, image: _Image) -> Sequence[float]:
    labels = array("f", _HEADER) + (image.objects or array("f", _NO_OBJECT))
    if len(labels) > _native.MAX_LABELS:
        raise FormatError(f"the image {id!r:.80} has more boxes than a record holds. Cut it into tiles.", path)
    return labels
