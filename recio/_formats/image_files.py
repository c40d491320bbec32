"""From the names in a source to the files of its images and their maps."""

import contextlib
import glob
import os
import re
import unicodedata
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import Any

from recio._data.cells import RowError, Texts
from recio._data.columns import Files
from recio._errors import FormatError
from recio._formats.flags import Flags
from recio._wording import printable

IMAGE_SUFFIXES = (
    *(".jpg", ".jpeg", ".jpe", ".jfif", ".png", ".webp", ".bmp", ".gif"),
    *(".ppm", ".pgm", ".pbm", ".pnm", ".tif", ".tiff", ".avif"),
)
_NAMES = {"--segmentation": "segmentation map", "--paired": "second picture"}
# Where `recio unpack` puts segmentation maps and meta, beside the class folders.
EXTRAS_FOLDER = "images.extras"
SAMPLED_NAMES = 40
_PASSED_OVER = ("__MACOSX", EXTRAS_FOLDER)
_IMAGE_NAME = re.compile(rf"\S({'|'.join(map(re.escape, IMAGE_SUFFIXES))})\b", re.IGNORECASE)
_WORD_END = re.compile(r"(?=[_.\- ])|$")


def is_image_name(name: str) -> bool:
    return name.lower().endswith(IMAGE_SUFFIXES)


def mentions_image(text: str) -> bool:
    return bool(_IMAGE_NAME.search(text))


def stem_of(name: str) -> str:
    return name.rpartition(".")[0] if is_image_name(name) else name


def visible_names(folder: str | Path) -> tuple[list[str], list[str]]:
    """Its files and its folders, each in order."""
    found: tuple[list[str], list[str]] = [], []
    try:
        with os.scandir(folder) as entries:
            for entry in entries:
                if not entry.name.startswith(".") and entry.name not in _PASSED_OVER:
                    found[entry.is_dir()].append(entry.name)
    except OSError as error:
        raise FormatError(
            f"cannot be listed ({error.strerror}). Check the path and its permissions.", Path(folder)
        ) from None
    return sorted(found[0]), sorted(found[1])


def files_below(root: Path, start: str = "", ancestors: frozenset[str] = frozenset()) -> Iterator[str]:
    """Their paths from the root, in ImageFolder's order. It follows links, but not in circles."""
    if (real := os.path.realpath(root / start)) not in ancestors:
        files, folders = visible_names(root / start)
        yield from (start + name for name in files)
        for name in folders:
            yield from files_below(root, f"{start}{name}/", ancestors | {real})


def image_path(root: Path, listed: str) -> Path:
    return root / _spelling(root, listed)


class ImageFinder:
    """Finds a list's images below its root, also those that it names without their extension."""

    def __init__(self, root: Path) -> None:
        self.root = root
        self._names_by_stem: dict[str, dict[str, list[str]]] = {}  # by folder

    def finds(self, listed: str) -> bool:
        return bool(self._matches(listed)) or self._is_file(_spelling(self.root, listed))

    def differ(self, first: str, second: str) -> bool:
        """Whether they stand for two files that exist."""
        paths = (self.root / (self._matches(name) or [_spelling(self.root, name)])[0] for name in (first, second))
        return len({os.path.realpath(path) for path in paths if os.path.isfile(path)}) == 2

    def files(self, listed: Texts) -> Files:
        """A few names show whether all must be looked up, which would take seconds for millions."""
        sample = [listed[row] for row in range(0, len(listed), -(-len(listed) // SAMPLED_NAMES))]
        if not any(map(self.finds, sample)):
            where = printable(image_path(self.root, sample[0]))
            raise RowError(
                0, f"names {where}, which is missing, as the others are. Pass the images' folder as --root (root=)"
            )
        start = os.path.join(self.root.absolute(), "")
        is_plain = listed.data.isascii() and b"\\" not in listed.data and not sample[0].startswith(start)
        if is_plain and all(map(is_image_name, sample)) and listed.data.count(b".") >= len(listed):
            return Files(self.root, listed)
        return Files(self.root, Texts(self._name(row, name.removeprefix(start)) for row, name in enumerate(listed)))

    def _name(self, row: int, listed: str) -> str:
        first, *others = self._matches(listed) or [_spelling(self.root, listed)]
        if others:
            raise RowError(row, f"could mean {first!r:.200} or {others[0]!r:.200}. Write the extension into the list")
        return first

    def _is_file(self, name: str) -> bool:
        return os.path.isfile(os.path.join(self.root, name))

    def _matches(self, listed: str) -> list[str]:
        """The images that an id stands for. A file that really has the name wins."""
        if not listed or is_image_name(listed):
            return []
        folder, slash, stem = listed.replace("\\", "/").rpartition("/")
        if folder not in self._names_by_stem:
            names = self._names_by_stem.setdefault(folder, {})
            with contextlib.suppress(OSError, ValueError):  # reported when the image is read
                for name in sorted(os.listdir(self.root / (folder + slash))):
                    names.setdefault(unicodedata.normalize("NFC", stem_of(name)), []).append(name)
        found = self._names_by_stem[folder].get(unicodedata.normalize("NFC", stem), [])
        return [
            folder + slash + name for name in found if name != stem and not (stem in found and self._is_file(listed))
        ]


def files_beside(images: Files, flags: Flags) -> dict[str, Any]:
    """The `maps` and `pairs` of a table, where the flags name their folders."""
    places = {"maps": (flags.segmentation, "--segmentation"), "pairs": (flags.paired, "--paired")}
    return {name: maps_for(images, place, flag) for name, (place, flag) in places.items() if place is not None}


def maps_for(images: Files, place: str, flag: str = "--segmentation") -> Files:
    """Each image's map or pair: the file that lies below a folder as the image does below its root, and has its name.

    In a pattern such as "gtFine/*_labelIds.png", the star stands for the start of the image's name. A folder whose
    maps all have one such ending needs none.
    """
    folder, ending = Path(place), None
    if not folder.is_dir() and folder.name.startswith("*"):
        folder, ending = folder.parent, folder.name[1:]
    if not folder.is_dir():
        raise FormatError(f"this is no folder. Give {flag} the folder of the {_NAMES[flag]}s.", folder)
    stems = [stem_of(name) for name in images.names]
    if outside := next((stem for stem in stems if stem.startswith(("../", "/"))), None):
        problem = "it lies outside the root, so no map matches it. Pass the images' folder as --root."
        raise FormatError(problem, images.root / outside)
    is_same_folder = folder.resolve() == images.root.resolve()
    own = set(images.names) if is_same_folder else set()
    names = [name for name in files_below(folder) if is_image_name(name) and name not in own]
    by_stem = {stem_of(name): name for name in sorted(names, key=lambda name: name.lower().endswith(".png"))}
    if ending is None and not by_stem.keys() & stems:
        ending = _sole_ending(folder, stems[0], names, flag)
    if ending is None:
        return Files(folder, Texts(by_stem.get(stem, f"{stem}.png") for stem in stems))
    by_start = {name.removesuffix(ending): name for name in names if name.endswith(ending)}
    found = (next(filter(None, map(by_start.get, _starts(stem))), stem + ending) for stem in stems)
    return Files(folder, Texts(found))


def _sole_ending(folder: Path, stem: str, names: list[str], flag: str) -> str:
    for start in _starts(stem):
        endings = sorted(
            {name[len(start) :] for name in names if name.startswith(start) and _WORD_END.match(name, len(start))}
        )
        if len(endings) == 1:
            return endings[0]
        if endings:
            example = f"{flag} '{glob.escape(str(folder))}/*{endings[-1]}'"
            candidates = [start + ending for ending in endings[:8]]
            raise FormatError(
                f"the {_NAMES[flag]} of {stem!r} could be any of {candidates}. Choose with a pattern: {example}.",
                folder,
            )
    problem = f"it has no {_NAMES[flag]} for {stem!r:.200}, but {names[:3]!r:.300}. Check {flag} and --root."
    raise FormatError(problem, folder)


def _starts(stem: str) -> Iterable[str]:
    """The name, and the name without its last word if that has no number, as "_leftImg8bit" or "_image"."""
    start, _, last = stem.rpartition("_")
    return [stem, start] if start and "/" not in last and last[:1].isalpha() and not last[-1].isdigit() else [stem]


def _spelling(root: Path, listed: str) -> str:
    """Unless a file has this very name, a backslash separates folders, and accents may be composed or not."""
    if (listed.isascii() and "\\" not in listed) or os.path.exists(os.path.join(root, listed)):
        return listed
    listed = listed.replace("\\", "/")
    spellings = (listed, unicodedata.normalize("NFC", listed), unicodedata.normalize("NFD", listed))
    return next((each for each in spellings if os.path.exists(os.path.join(root, each))), listed)
