"""Pascal VOC: an XML file of boxes, or a PNG of class ids, for each image."""

import re
from pathlib import Path
from typing import Any, NamedTuple
from xml.etree import ElementTree

from recio._data.boxes import boxes_from
from recio._data.cells import Rows, Texts
from recio._data.columns import Files, read_file
from recio._data.labels import plain_name, sorted_names
from recio._data.table import TablePart
from recio._errors import FormatError, located
from recio._formats.columns import naming_rows
from recio._formats.flags import Flags
from recio._formats.image_files import files_below, is_image_name, maps_for, stem_of, visible_names
from recio._formats.splits import chosen_split, training_classes
from recio._recordio.classes import checked_classes, read_class_names
from recio._storage.text import read_lines
from recio._wording import counted

IMAGES, ANNOTATIONS = "jpegimages|images?|imgs?", "annotations?|annots?|xmls?|labels"
MAPS = "segmentationclasspng|segmentationclass"
_MOST_XML_BYTES = 16 << 20


class _Annotation(NamedTuple):
    file_name: str
    size: tuple[int, int]
    objects: list[tuple[str, list[float], bool]]  # each one's class and corners, and whether it is difficult


class _PlainTree(ElementTree.TreeBuilder):
    def doctype(self, *declaration: object) -> None:
        """Entities can only be declared there, so none is ever expanded."""
        raise ValueError("it has a DOCTYPE, which could expand without bound")


def open_voc(root: Path, flags: Flags) -> TablePart:
    flags.refuse_all_but(["split", "segmentation"], "VOC")
    folder = _subfolder(root, IMAGES) or root
    by_stem = {stem_of(name): name for name in files_below(folder) if is_image_name(name)}
    stems, is_for_maps = _split(root, flags.split)
    annotations = {} if is_for_maps else _annotations(root)
    maps = flags.segmentation or _subfolder(root, MAPS)
    with_map = {stem_of(name) for name in files_below(maps)} if isinstance(maps, Path) else set(by_stem)
    if not annotations and not maps:
        raise FormatError(
            "it has neither XML files in Annotations, nor maps in SegmentationClass. Check the path.", root
        )
    if stems is None:
        stems = list(annotations) or [stem for stem in by_stem if stem in with_map]
        used = {stem_of(each.file_name) for stem, each in annotations.items() if stem not in by_stem} | set(stems)
        if flags.format is None and (left_out := [name for stem, name in by_stem.items() if stem not in used]):
            problem = f"there is no annotation for {counted(len(left_out), 'image')}, such as {left_out[0]!r:.200}."
            raise FormatError(f"{problem} To leave them out, pass --format voc (recio.read_voc).", root)
    if missing := [stem for stem in stems if annotations and stem not in annotations]:
        raise FormatError(f"its split lists {missing[0]!r:.200}, which has no XML file. Correct the list.", root)
    own = [annotations.get(stem, _Annotation("", (0, 0), [])) for stem in stems]
    # The name in the file is often stale, so it counts only where no image has the file's own.
    names = [
        by_stem.get(stem) or by_stem.get(stem_of(each.file_name), f"{stem}.jpg")
        for stem, each in zip(stems, own, strict=True)
    ]
    if not by_stem.keys() & map(stem_of, names):
        raise FormatError(
            f"it has no image for {stems[:3]!r:.200}. Put them into JPEGImages, or beside their files.", root
        )
    images, fields = Files(folder, Texts(names)), dict[str, Any]()
    classes = flags.classes or _listed_classes(root)
    if annotations:
        classes = classes or training_classes(
            root, _classes_in(annotations), lambda twin: _classes_in(_annotations(twin))
        )
        owners = [row for row, each in enumerate(own) for _ in each.objects]
        kinds, corners, _ = zip(*(box for each in own for box in each.objects), strict=True) if owners else ((), (), ())
        with naming_rows(root, ("the annotation of", [names[row] for row in owners])):
            fields["boxes"] = boxes_from(
                len(own), owners, list(kinds), corners, classes, sizes=[each.size for each in own]
            )
        fields["meta"] = Rows({"name": images.names, "difficult": [[box[2] for box in each.objects] for each in own]})
    if maps and (not annotations or with_map >= set(stems)):
        fields["maps"] = maps_for(images, str(maps))
    return TablePart(root, images, classes=classes, description=f"VOC, with images from {folder}", **fields)


def _subfolder(root: Path, names: str) -> Path | None:
    folders = visible_names(root)[1]
    return next(
        (root / each for name in names.split("|") for each in folders if re.fullmatch(name, each, re.IGNORECASE)), None
    )


def _split(root: Path, split: str | None) -> tuple[list[str] | None, bool]:
    """The images that a list in ImageSets names, and whether it is one for segmentation."""
    lists = {
        path.stem if kind == "Main" else f"{kind}/{path.stem}": path
        for kind in ("Main", "Segmentation")
        for path in sorted((root / "ImageSets" / kind).glob("*.txt"))
        if not re.fullmatch(r".+_(train|val|trainval|test)", path.stem)  # of one class
    }
    if not lists and split is None:
        return None, False
    preferred = [name for name in lists if "/" not in name and "/" not in (split or "")] or list(lists)
    split = f"Segmentation/{split}" if f"Segmentation/{split}" in preferred else split
    chosen = chosen_split(root, list(lists) if split is None else preferred, split)
    return [stem_of(line.strip()) for line in read_lines(lists[chosen]) if line.strip()], "/" in chosen


def _listed_classes(root: Path) -> list[str] | None:
    path = root / "class_names.txt"  # labelme's
    return checked_classes(read_class_names(path), path) if path.is_file() else None


def _classes_in(annotations: dict[str, _Annotation]) -> list[str] | None:
    """Those of all its splits."""
    return sorted_names(box[0] for each in annotations.values() for box in each.objects) or None


def _annotations(root: Path) -> dict[str, _Annotation]:
    folder = _subfolder(root, ANNOTATIONS) or root
    return {name[:-4]: _read(folder / name) for name in files_below(folder) if name.lower().endswith(".xml")}


def _read(path: Path) -> _Annotation:
    with located(path):
        data = read_file(path, _MOST_XML_BYTES)
    try:
        tree = ElementTree.fromstring(data, ElementTree.XMLParser(target=_PlainTree()))
        size = [int(float((tree.findtext(f"size/{side}") or "").strip() or 0)) for side in ("width", "height")]
        objects = [
            (
                plain_name(each.findtext("name") or ""),
                [
                    float(each.findtext(f"bndbox/{corner}") or f"no {corner}")
                    for corner in ("xmin", "ymin", "xmax", "ymax")
                ],
                (each.findtext("difficult") or "").strip().lower() in ("1", "true"),
            )
            for each in tree.iterfind("object")
        ]
        if tree.tag.lower() != "annotation" or not all(box[0] for box in objects):
            raise ValueError("it is no <annotation>, or an object has no name")
    except (ElementTree.ParseError, ValueError, OverflowError, LookupError) as error:
        raise FormatError(
            f"this is not VOC's XML of up to 16 MB ({error!s:.200}). Correct or remove it.", path
        ) from None
    is_known = 0 < min(size) <= max(size) < 2**31
    return _Annotation((tree.findtext("filename") or "").strip(), (size[0], size[1]) if is_known else (0, 0), objects)
