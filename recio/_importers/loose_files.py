"""Sources whose images are files of their own: a folder, or those that a list or a COCO file names."""

import os
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from recio._datasets.class_folders import is_image_name, list_folder, read_image_file, warn_of_other_numbers
from recio._errors import FormatError, LocatedError, located
from recio._importers.class_names import numbers_of
from recio._importers.flags import SourceFlags
from recio._importers.image_files import ImageFinder
from recio._importers.lines import Line
from recio._importers.samples import Sample, Source
from recio._recordio.footer import decode_meta


class Listing(NamedTuple):
    """The images to pack, and what is known of them."""

    lines: list[Line]  # a folder's have number 0
    classes: list[str] | None
    meta: dict[str, Sequence[object]] | None = None  # each entry's value in each row


class LooseFiles(Source[int]):
    """An item is a row of `lines`."""

    unit = "line"
    not_found_remedy = "Check --root and --path-column, and that the list is saved as UTF-8."
    extras: Path | None = None  # what `recio unpack` wrote beside the list

    def __init__(self, path: Path, listing: Listing, finder: ImageFinder, flags: SourceFlags) -> None:
        self._path, self._finder, self._keeps_name = path, finder, flags.meta
        self.lines, self.classes, self._meta = listing
        self.first_labels = np.array([line.labels[0] for line in self.lines], np.float64)
        self._root = path if path.is_dir() else finder.root
        self._maps = None if flags.segmentation is None else ImageFinder(Path(flags.segmentation))
        if self._maps and not self._maps.root.is_dir():
            raise FormatError("this is no folder. Give --segmentation the folder of the maps.", self._maps.root)

    def items(self, rows: NDArray[np.int64], scratch: Path) -> Iterator[int]:
        return map(int, rows)

    def sample(self, item: int) -> Sample:
        line = self.lines[item]
        image = read_image_file(path := self._finder.path_of(line.path))
        if not (self._maps or self.extras or self._keeps_name):
            return Sample(line.key, line.labels, image)
        name = Path(os.path.relpath(path, self._root))
        segmentation, meta = _unpacked_extras(self.extras / name) if self.extras else (None, None)
        if self._maps:
            segmentation = _map_for(path, name, self._maps)
        if self._keeps_name:
            others = {entry: values[item] for entry, values in (self._meta or {}).items()}
            meta = {"name": str(name), **others, **(meta or {})}
        return Sample(line.key, line.labels, image, segmentation, meta)

    def blame(self, item: int, error: LocatedError) -> LocatedError:
        line = self.lines[item]
        problem = error.args[0]
        if line.number and not self._finder.finds(line.path):
            problem = f"{problem} {self.not_found_remedy}"
        error = type(error)(problem, error.path or self._finder.path_of(line.path))
        return type(error)(f"{self.unit} {line.number}: {error}", self._path) if line.number else error


def read_folder(folder: Path, flags: SourceFlags) -> LooseFiles:
    if flags.root is not None:
        raise ValueError("--root is for a .lst or .csv; a folder is its own root")
    if flags.columns.are_given and folder.exists():
        raise ValueError("--path-column, --label-column and --tags are for a list; a folder has no columns")
    if flags.segmentation is not None and Path(flags.segmentation).resolve().is_relative_to(folder.resolve()):
        raise ValueError(f"the maps in {flags.segmentation} would be packed as images of {folder}; keep them apart")
    listing = list_folder(folder)
    if not flags.classes:
        warn_of_other_numbers(folder, listing.classes)
    classes: list[str] | None = flags.classes or listing.classes
    numbers = numbers_of(classes or []) | {name: number for number, name in enumerate(classes or ())}
    labels = {name: [float(number)] for name, number in numbers.items()}
    if flags.segmentation is not None and len(listing.classes) == 1 and listing.classes[0] not in (flags.classes or ()):
        classes, labels = flags.classes, {listing.classes[0]: [0.0]}  # the only classes are those in the maps
    if unknown := [name for name in listing.classes if name not in labels]:
        raise LocatedError(
            f"the class {unknown[0]!r} is not in the --classes file. Add it there, or rename its folder.", folder
        )
    labelled = ((labels[name], path) for name, paths in zip(*listing, strict=True) for path in paths)
    lines = [Line(0, key, label, path) for key, (label, path) in enumerate(labelled)]
    return LooseFiles(folder, Listing(lines, classes), ImageFinder(Path()), flags)


def _map_for(image: Path, name: Path, maps: ImageFinder) -> bytes:
    """The file that lies below the maps' folder as the image does below its root. A PNG comes first."""
    if name.parts[0] == "..":
        raise LocatedError("it lies outside the root, so no map matches it. Pass the images' folder as --root.")
    stem = str(name.with_suffix("") if is_image_name(name.name) else name)
    path = maps.path_of(f"{stem}.png" if maps.is_file(f"{stem}.png") else stem)
    if not os.path.isfile(path) or path.samefile(image):
        raise LocatedError(f"it has no segmentation map {maps.root / stem}.png. Check --segmentation and --root.")
    return read_image_file(path)


def _unpacked_extras(path: Path) -> tuple[bytes | None, dict[str, Any] | None]:
    png, text = (
        read_image_file(each) if os.path.exists(each) else None for each in map(path.with_suffix, (".png", ".json"))
    )
    with located(path.with_suffix(".json")):
        return png, decode_meta(text or b"")
