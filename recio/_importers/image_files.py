"""From a path or an id in a list to the image's file."""

import contextlib
import os
import re
import unicodedata
from pathlib import Path

from recio._datasets.class_folders import IMAGE_SUFFIXES, is_image_name
from recio._errors import LocatedError
from recio._importers.class_names import composed

_IMAGE_NAME = re.compile(rf"\S({'|'.join(map(re.escape, IMAGE_SUFFIXES))})\b", re.IGNORECASE)


def mentions_image(text: str) -> bool:
    return bool(_IMAGE_NAME.search(text))


def image_path(root: Path, listed: str) -> Path:
    """Unless a file has this very name, a backslash separates folders, and accents may be composed or not."""
    if (listed.isascii() and "\\" not in listed) or os.path.exists(root / listed):
        return root / listed
    listed = listed.replace("\\", "/")
    spellings = (listed, unicodedata.normalize("NFC", listed), unicodedata.normalize("NFD", listed))
    return root / next((each for each in spellings if os.path.exists(root / each)), listed)


class ImageFinder:
    """Finds a list's images below its root, also those that it names without their extension."""

    def __init__(self, root: Path) -> None:
        self.root = root
        self._names_by_stem: dict[Path, dict[str, list[str]]] = {}  # by folder

    def path_of(self, listed: str) -> Path:
        """The file to read, which may be missing."""
        first, *others = self._matches(listed) or [image_path(self.root, listed)]
        if others:
            raise LocatedError(f"{others[0].name} has this name too. Write the extension into the list.", first)
        return first

    def is_file(self, listed: str) -> bool:
        """Whether a file has exactly this name."""
        return os.path.isfile(image_path(self.root, listed))

    def finds(self, listed: str) -> bool:
        return bool(self._matches(listed)) or self.is_file(listed)

    def _matches(self, listed: str) -> list[Path]:
        """The images that an id stands for. A file that really has the name wins."""
        if not listed or is_image_name(listed) or self.is_file(listed):
            return []
        path = image_path(self.root, listed)
        if path.parent not in self._names_by_stem:
            self._names_by_stem[path.parent] = _images_by_stem(path.parent)
        return [path.parent / name for name in sorted(self._names_by_stem[path.parent].get(composed(path.name), ()))]


def _images_by_stem(folder: Path) -> dict[str, list[str]]:
    names: dict[str, list[str]] = {}
    with contextlib.suppress(OSError, ValueError):  # reported when the image is read
        for name in filter(is_image_name, os.listdir(folder)):
            names.setdefault(composed(name.rpartition(".")[0]), []).append(name)
    return names
