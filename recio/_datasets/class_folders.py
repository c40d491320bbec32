"""Finding the images and classes of a folder."""

import logging
import os
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

from recio._errors import FormatError, LocatedError
from recio._recordio.frames import IMAGE_HEADER, MAX_PAYLOAD_BYTES

_log = logging.getLogger("recio")

IMAGE_SUFFIXES = (
    *(".jpg", ".jpeg", ".jpe", ".jfif", ".png", ".webp", ".bmp", ".gif"),
    *(".ppm", ".pgm", ".pbm", ".pnm", ".tif", ".tiff", ".avif"),
)
# Where `recio unpack` puts segmentation maps and meta, beside the class folders.
EXTRAS_FOLDER = "images.extras"
_NO_CLASSES = ("__MACOSX", EXTRAS_FOLDER)


class NoImagesError(FormatError):
    """A folder holds nothing that is named as an image."""


class Listing(NamedTuple):
    """The images of a folder, in the order in which they are numbered."""

    classes: list[str]
    paths: list[list[str]]  # by class


def list_folder(root: Path) -> Listing:
    """Each folder in `root` is a class, numbered as torchvision's ImageFolder does. Without any, `root` is one."""
    try:
        entries = _visible_entries(str(root))
        folders = [entry for entry in entries if entry.is_dir()]
        loose = [entry.path for entry in entries if not entry.is_dir() and is_image_name(entry.name)]
        files = [list(_files_below(folder.path, frozenset([os.path.realpath(root)]))) for folder in folders]
    except OSError as error:
        problem = f"cannot be listed ({error.strerror}). Give a folder that has a folder of images for each class."
        raise FormatError(problem, Path(error.filename or root)) from None
    listing = Listing([folder.name for folder in folders], [list(filter(is_image_name, each)) for each in files])
    if not any(listing.paths):
        if not loose:
            raise NoImagesError(f"no images were found. Their names must end in {', '.join(IMAGE_SUFFIXES)}.", root)
        listing = Listing([root.resolve().name], [loose])
    elif loose:
        raise FormatError(
            "this image lies beside the class folders, so it has no class. Move it into one.", Path(loose[0])
        )

    if others := [path for each in files for path in each if not is_image_name(path)]:
        _log.warning("left out %d files that are not named as images, such as %s", len(others), others[0])
    for name, paths in zip(*listing, strict=True):
        if "\n" in name or "\r" in name:
            raise FormatError(f"the class name {name!r} has a line break. Rename its folder.", root)
        if not paths:
            _log.warning("class %r has no images, but keeps its number", name)
    return listing


def warn_of_other_numbers(root: Path, classes: list[str]) -> None:
    """Classes are numbered in the order of their names, in which "10" comes before "2"."""
    numbered = [(label, name) for label, name in enumerate(classes) if name.isdecimal()]
    moved = [(label, name) for label, name in numbered if int(name) != label]
    if moved and 2 * len(numbered) > len(classes):
        _log.warning(
            "%s: its class folders are named by number, but %r gets the label %d, and %d in all get another number "
            "than their name. To choose the labels, use `recio pack --classes FILE`, whose first line names class 0",
            *(root, moved[0][1], moved[0][0], len(moved)),
        )


def read_image_file(path: Path) -> bytes:
    try:
        if path.stat().st_size > MAX_PAYLOAD_BYTES - IMAGE_HEADER.size or not path.is_file():
            raise LocatedError("this is not a regular file below 512 MB, the most that a record holds.", path)
        return path.read_bytes()
    except (OSError, ValueError) as error:
        raise LocatedError(f"cannot be read ({getattr(error, 'strerror', error)}).", path) from None


def is_image_name(name: str) -> bool:
    return name.lower().endswith(IMAGE_SUFFIXES)


def _visible_entries(folder: str) -> list[os.DirEntry[str]]:
    with os.scandir(folder) as entries:
        visible = [entry for entry in entries if not entry.name.startswith(".") and entry.name not in _NO_CLASSES]
    return sorted(visible, key=lambda entry: entry.name)


def _files_below(folder: str, ancestors: frozenset[str]) -> Iterator[str]:
    """Follows links, but not in circles."""
    if (real := os.path.realpath(folder)) in ancestors:
        return
    entries = _visible_entries(folder)
    yield from (entry.path for entry in entries if not entry.is_dir())
    for entry in entries:
        if entry.is_dir():
            yield from _files_below(entry.path, ancestors | {real})
