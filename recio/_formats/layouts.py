"""What a folder holds, by one table of signatures."""

import itertools
import os
import re
from collections.abc import Callable
from pathlib import Path

from recio._caching import cached_property
from recio._data.columns import read_file
from recio._errors import FormatError, passing_bad_records
from recio._formats import voc, yolo
from recio._formats.folder import METADATA_NAMES, NAME_THE_READER
from recio._formats.image_files import files_below, is_image_name, visible_names
from recio._formats.splits import sibling_splits

_GLANCED_AT = 200  # files of a folder


class Glance:
    """The names at the top of a folder, and the first few below it."""

    def __init__(self, path: Path) -> None:
        self.path = path
        files, self.folders = visible_names(path)
        self.others = [name for name in files if not is_image_name(name)]
        self.has_images = len(self.others) < len(files)

    def files(self, pattern: str) -> list[str]:
        return [name for name in self.others if re.fullmatch(pattern, name, re.IGNORECASE)]

    def holds(self, folder: str, suffix: str = "") -> bool:
        """Whether a folder with such a name starts with a file of this kind, by default an image."""
        named = [name for name in self.folders if re.fullmatch(folder, name, re.IGNORECASE)]
        first = (name for each in named for name in itertools.islice(files_below(self.path / each), _GLANCED_AT))
        return any(name.lower().endswith(suffix) if suffix else is_image_name(name) for name in first)

    @cached_property
    def has_box_files(self) -> bool:
        """Whether the text files of its first images hold YOLO's lines."""
        names = itertools.islice(filter(is_image_name, files_below(self.path)), _GLANCED_AT // 10)
        lines: list[str] = []
        for file in filter(os.path.isfile, (yolo.label_file(self.path / name) for name in names)):
            with passing_bad_records():
                lines += read_file(file, 1 << 16).decode("utf-8-sig", "replace").split("\n")[:1]
        return any(map(str.strip, lines)) and all(yolo.BOX_LINE.fullmatch(line) for line in lines if line.strip())

    @cached_property
    def coco_files(self) -> list[str]:
        names = self.files(r".*coco.*\.json|(instances|annotations?|result|labels).*\.json")
        below = visible_names(self.path / "annotations")[0] if "annotations" in self.folders else []
        return names + [f"annotations/{name}" for name in below if name.endswith(".json")]

    @property
    def is_of_classes(self) -> bool:
        return len(self.folders) > 1 and not self.holds(voc.IMAGES)


# The first that fits counts. A name in place of a reader's is a refusal.
_SIGNATURES: dict[str, Callable[[Glance], object]] = {
    "rec": lambda it: it.files(r".*\.rec"),
    "metadata": lambda it: set(it.others) & set(METADATA_NAMES),
    "yolo": lambda it: (yolo.configs_in(it.path, it.others) and not it.is_of_classes) or it.has_box_files,
    "voc": lambda it: (
        it.holds(voc.ANNOTATIONS, ".xml")
        or it.holds(voc.MAPS)
        or (it.has_images and it.files(r".*\.xml")[1:])
        or _has_xml_beside(it)
    ),
    "splits": lambda it: sibling_splits(it.folders),
    "coco": lambda it: not it.is_of_classes and it.coco_files,
    "tar": lambda it: not it.has_images and not it.holds(".*") and it.files(r".*\.(tar|tgz|tar\.(gz|bz2|xz))"),
    "parquet": lambda it: (
        not it.has_images and not it.holds(".*") and (it.files(r".*\.(parquet|pq)") or it.holds("data", ".parquet"))
    ),
    "masks": lambda it: it.holds(voc.IMAGES) and it.holds("masks?|labels?|annotations?|gt|segmentations?"),
    "listed": lambda it: not it.is_of_classes and it.files(r".*\.(csv|tsv|jsonl)"),
}


def layout_of(glance: Glance, has_pictures: bool = False) -> str:
    """The name of a signature, or "folder". Where the user names maps or pairs, box files nearby do not count."""
    fitting = (name for name, fits in _SIGNATURES.items() if not (has_pictures and name == "yolo") and fits(glance))
    found = next(fitting, "folder")
    if found == "masks":
        problem = f"its folders {glance.folders!r:.200} seem to hold images and their masks."
        raise FormatError(
            f"{problem} Name that of the images, and pass the other as --segmentation. {NAME_THE_READER}", glance.path
        )
    if found == "listed":
        problem = f"its labels seem to be in {_SIGNATURES['listed'](glance)!r:.200}."
        raise FormatError(
            f"{problem} Name that table, with --root if its images lie in a folder. {NAME_THE_READER}", glance.path
        )
    return "folder" if found == "metadata" else found


def _has_xml_beside(glance: Glance) -> bool:
    return any(
        (glance.path / name).with_suffix(suffix).exists()
        for name in glance.files(r".*\.xml")[:1]
        for suffix in (".jpg", ".png")
    )
