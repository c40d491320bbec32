"""A folder of class folders or of plain images, with any captions or metadata."""

import itertools
import json
import logging
import os
import re
from collections.abc import Iterable
from pathlib import Path
from typing import Any

import numpy as np

from recio._data.cells import Texts, factorized
from recio._data.columns import Files
from recio._data.labels import Labels, numbers_of, plain_name
from recio._data.table import TablePart
from recio._errors import FormatError, Named
from recio._formats.flags import Flags
from recio._formats.image_files import IMAGE_SUFFIXES, files_below, files_beside, is_image_name, stem_of, visible_names
from recio._formats.splits import sibling_splits, training_classes
from recio._formats.table import open_table
from recio._recordio.classes import checked_classes
from recio._storage.text import read_lines
from recio._wording import counted

_log = logging.getLogger("recio")

METADATA_NAMES = ("metadata.jsonl", "metadata.csv", "metadata.parquet")
NAME_THE_READER = "To read it as it is, pass --format folder (recio.read_folder)."
_SAMPLED_FOR_MASKS = 10_000
_CAPTIONS = ("txt", "caption", "json")
_UNREAD_PICTURES = re.compile(r".*\.(hei[cf]|jxl|jp2|dng|cr[23]|nef|arw|dcm|exr|psd|svg|tga|nii(\.gz)?)", re.IGNORECASE)
_MASK_ENDING = re.compile(r"(.*)[_.-](mask|seg|segmentation|gt|labels?)", re.IGNORECASE)


def open_folder(root: Path, flags: Flags) -> TablePart:
    """Each folder in it is a class, numbered as torchvision's ImageFolder does. Without any, it is one class."""
    files, folders = visible_names(root)
    if metadata := next((name for name in METADATA_NAMES if name in files), None):
        return _with_metadata(root, metadata, flags)
    flags.refuse_all_but(["segmentation", "paired"], "a folder, which is its own root and has no columns")
    beside = [Path(each) for each in (flags.segmentation, flags.paired) if each]
    if inside := [each for each in beside if each.is_dir() and each.resolve().is_relative_to(root.resolve())]:
        raise ValueError(f"the pictures in {inside[0]} would be read as images of {root}; keep them apart")
    ending = tuple(each.name[1:] for each in beside if each.name[:1] == "*" and each.parent.resolve() == root.resolve())
    names, others, counts = Texts(), list[str](), []
    for folder in ["", *folders]:
        found = files if not folder else files_below(root, f"{folder}/", frozenset([os.path.realpath(root)]))
        images: list[str] = []
        for name in found:
            (images if is_image_name(name) and not name.endswith(ending) else others).append(name)
        names.extend(images)
        counts.append(len(images))
    if not len(names):
        problem = (
            f"this folder holds no .rec, and no images were found. Their names must end in {', '.join(IMAGE_SUFFIXES)}."
        )
        raise FormatError(problem + (f" It has {others[0]!r:.200}." if others else ""), root)
    is_flat = counts[0] == len(names)
    if counts[0] and not is_flat:
        raise FormatError(
            "this image lies beside the class folders, so it has no class. Move it into one.", root / names[0]
        )
    own = checked_classes([root.resolve().name or "/"] if is_flat else folders, root)
    if not is_flat and not flags.classes:
        refuse_other_layouts(root, own, names, is_named=flags.format is not None)
    meta = _captions(root, names, others, flags)
    numbers = np.repeat(np.arange(len(own)), counts[:1] if is_flat else counts[1:])
    labels = None
    if not beside or len(own) > 1 or own[0] in (flags.classes or ()):  # else the classes are the maps'
        labels = class_labels(root, own, numbers, flags.classes or training_classes(root, own, _class_folders))
    images_column = Files(root, names)
    pictures = files_beside(images_column, flags)
    part = TablePart(root, images_column, labels=labels, meta=meta, classes=flags.classes, **pictures)
    part.checksummed_labels = numbers.astype(np.float32)  # a state fits the folder, wherever it lies
    return part


def class_labels(path: Named, own: list[str], numbers: Any, classes: list[str] | None) -> Labels:
    """`numbers` count in the folders' `own` names."""
    known = numbers_of(classes := classes or own)
    found = np.array([known.get(name, known.get(plain_name(name), np.nan)) for name in own], np.float32)[numbers]
    for row in np.flatnonzero(np.isnan(found))[:1]:
        raise FormatError(
            f"the class {own[numbers[row]]!r:.200} is not among `classes`. Add it, or rename its folder.", path
        )
    moved = [(label, name) for label, name in enumerate(classes) if name.isdecimal() and int(name[:18]) != label]
    if moved and classes is own and 2 * sum(map(str.isdecimal, own)) > len(own):
        _log.warning(
            "%s: its class folders are named by number, but %r gets the label %d, and %d in all get another number "
            "than their name. To choose the labels, pass `classes` (--classes), whose first one names class 0",
            *(path, moved[0][1], moved[0][0], len(moved)),
        )
    return Labels("class", found, classes=classes)


def refuse_other_layouts(path: Named, folders: list[str], names: Iterable[str], is_named: bool) -> None:
    """Raises if the first level of folders holds splits, or only groups the classes."""
    if splits := sibling_splits(folders):
        remedy = "Name one, or pass --split (split=). If they are classes, list them in --classes (classes=)."
        raise FormatError(f"its folders {splits!r:.300} are splits. {remedy}", path)
    if not is_named and (len(folders) == 1 or all(len(name) == 1 for name in folders)):
        inner = sorted({tuple(name.split("/")[:-1][:2]) for name in names})
        is_sorted_in = len(folders) == 1 or all(each[-1].lower().startswith(each[0].lower()) for each in inner)
        if all(len(each) == 2 for each in inner) and len({each[1] for each in inner}) > len(folders) and is_sorted_in:
            deeper = ["/".join(each) for each in inner[:4]]
            remedy = f"Name the folder that holds them, or list the images in a table. {NAME_THE_READER}"
            raise FormatError(f"its classes seem to lie one level deeper, as {deeper!r:.300} do. {remedy}", path)


def _class_folders(root: Path) -> list[str]:
    return visible_names(root)[1]


def _with_metadata(root: Path, name: str, flags: Flags) -> TablePart:
    """As Hugging Face's datasets lays a folder out."""
    part = open_table([root / name], flags._replace(meta=None, format=None), is_metadata=True)
    listed = set(map(os.path.normpath, part.names(list(range(len(part))))))
    listed |= {name for column in (part.maps, part.pairs) if isinstance(column, Files) for name in column.names}
    if flags.format is None and (
        left_out := [each for each in files_below(root) if is_image_name(each) and each not in listed]
    ):
        problem = f"{name} leaves out {counted(len(left_out), 'image')}, such as {left_out[0]!r:.200}."
        raise FormatError(f"{problem} To read the others, name {name} itself, or pass --format folder.", root)
    folders, codes = factorized(each.partition("/")[0] * ("/" in each) for each in part.names(list(range(len(part)))))
    if part.label_kind == "none" and len(folders) > 1 and all(folders):
        own = sorted(folders)
        refuse_other_layouts(root, own, (), is_named=True)
        part.set_labels(class_labels(root, own, np.array(list(map(own.index, folders)))[codes], flags.classes))
    return part


def _captions(root: Path, names: Texts, others: list[str], flags: Flags) -> list[dict[str, Any]] | None:
    """Each image's meta, if files beside them have any. Pictures or annotations that would be lost are refused."""
    stems = {stem_of(name): name for name in (names if others else itertools.islice(names, _SAMPLED_FOR_MASKS))}
    beside = {name for name in others if name.rpartition(".")[0] in stems}
    if flags.format is None:
        lost = [name for name in others if _UNREAD_PICTURES.fullmatch(name) and name not in beside]
        if lost:
            problem = f"recio cannot decode {counted(len(lost), 'picture')}, such as {lost[0]!r:.200}. Convert them."
            raise FormatError(f"{problem} To leave them out, pass --format folder (recio.read_folder).", root)
        masks = [name for stem, name in stems.items() if (found := _MASK_ENDING.fullmatch(stem)) and found[1] in stems]
        if masks and flags.segmentation is None:
            pattern = root / re.sub(r".*(?=[_.-][a-z]+\.\w+$)", "*", masks[0], count=1, flags=re.IGNORECASE)
            raise FormatError(
                f"{masks[0]!r:.200} seems to be a mask. Pass --segmentation '{pattern}'. {NAME_THE_READER}", root
            )
        if notes := sorted(name for name in beside if name.lower().endswith((".xml", ".json"))):
            remedy = f"Convert them to COCO, YOLO or VOC for their boxes. {NAME_THE_READER}"
            raise FormatError(f"its images have annotations, such as {notes[0]!r:.200}. {remedy}", root)
    captions = {name for name in beside if name.rpartition(".")[2] in _CAPTIONS}
    if left_out := [name for name in others if name not in captions and "/" in name and not is_image_name(name)]:
        _log.warning(
            "left out %s that are not named as images, such as %.200r", counted(len(left_out), "file"), left_out[0]
        )
    if not captions and not flags.meta:
        return None
    return [
        {"name": name}
        | {kind: _text(root / file) for kind in _CAPTIONS if (file := f"{stem_of(name)}.{kind}") in captions}
        for name in names
    ]


def _text(path: Path) -> Any:
    text = "\n".join(read_lines(path)).strip()
    try:
        text.encode()
        return json.loads(text) if path.suffix == ".json" else text
    except (ValueError, RecursionError) as error:
        raise FormatError(
            f"cannot be read ({error}). Save it as {'JSON in ' * (path.suffix == '.json')}UTF-8.", path
        ) from None
