"""WebDataset tars: neighbouring members whose names agree up to the first dot are one sample.

A member's name is only ever text. Nothing is extracted, and links are not followed.
"""

import contextlib
import functools
import itertools
import json
import logging
import lzma
import operator
import re
import tarfile
import zlib
from collections.abc import Callable, Generator, Iterator
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from recio._datasets.class_folders import is_image_name
from recio._errors import FormatError
from recio._importers.archives import Content
from recio._importers.file_kinds import unreadable
from recio._importers.flags import SourceFlags
from recio._recordio.frames import MAX_PAYLOAD_BYTES

_log = logging.getLogger("recio")

_LABEL_EXTENSIONS = ("cls", "cls2", "class", "label")
_JSON, _TEXT = ("json", "jsn"), ("txt", "text", "transcript")
_MOST_TEXT_BYTES = 16 << 20
_MOST_MEMBERS = 1024  # of one sample
_MOST_WARNINGS = 8
_NO_SAMPLES = re.compile(r"__[^/]*__(/|$)|(.*/)?__MACOSX/")
_HOW_GROUPED = "A sample's members must be neighbours, as with `tar --sort=name`, and agree up to the first dot."
_BLOCK_BYTES = 1 << 20


Members = dict[str, bytes | None]  # by extension


class TarReader:
    """A field is a member's extension, or "json.NAME" for an entry of a JSON member."""

    classes: list[str] | None = None

    def __init__(self, first: Path, flags: SourceFlags) -> None:
        image, labels = flags.columns.path, flags.columns.labels
        if any(isinstance(field, int) for field in (image, *labels)):
            raise ValueError("a tar has no numbered columns; give --path-column and --label-column an extension")
        self._image, self._map = (
            None if each is None else _extension(str(each)) for each in (image, flags.segmentation)
        )
        self._labels = [str(field).removeprefix(".") for field in labels]
        self._label_members = {_split_field(field)[0] for field in self._labels} or set(_LABEL_EXTENSIONS)
        self._left_out: set[str] = set()
        with contextlib.closing(_samples(first, lambda row, extension: _is_of(_JSON, extension))) as samples:
            members = next((own for _, own in itertools.islice(samples, 10) if self._images(own)), {})
        self.fields = f"the members {[field for each in members.items() for field in _fields(*each)]!r:.300}"
        uses = {
            "images from": self._images(members)[:1],
            "labels from": self._label_fields(members),
            "maps from": [self._map] if self._map else [],
        }
        taken = (f"{use} {', '.join(map(repr, own))}" for use, own in uses.items() if own)
        self.description = "; ".join([*taken, "meta from the other members that are text"])

    def label_values(self, path: Path) -> Iterator[object]:
        for _, members in _samples(path, lambda row, extension: extension in self._label_members):
            fields = self._label_fields(members)
            values = [_value(members, field) for field in fields]
            yield values if len(values) > 1 else next(iter(values), None)

    def contents(self, path: Path, rows: NDArray[np.int64]) -> Iterator[Content]:
        is_wanted = np.zeros(rows[-1] + 1, bool)
        is_wanted[rows] = True
        samples = _samples(path, lambda row, extension: row < len(is_wanted) and is_wanted[row])
        for name, members in itertools.compress(samples, is_wanted):
            try:
                yield self._content(path, name, members)
            except ValueError as problem:
                yield Content(f"sample {name!r:.200}", problem=str(problem))

    def _content(self, path: Path, name: str, members: Members) -> Content:
        if not (images := self._images(members)):
            raise ValueError(f"it has no image among {list(members)!r:.200}. {_HOW_GROUPED}")
        if len(images) > 1 and _rank(images[0]) == _rank(images[1]):
            raise ValueError(f"it has the images {images!r:.200}. Name one with --path-column. {_HOW_GROUPED}")
        image, segmentation = _needed(members, images[0]), _needed(members, self._map) if self._map else None
        labels = self._label_fields(members)
        meta: dict[str, Any] = {"name": name}
        for extension, data in members.items():
            if extension not in (images[0], self._map, *labels):
                try:
                    meta[extension] = _decoded(extension, data)
                except ValueError as error:
                    if _is_of(_JSON + _TEXT, extension):
                        raise ValueError(f"its member {extension!r:.80} cannot be read ({error}).") from None
                    self._warn_of_left_out(path, extension)
        return Content(f"sample {name!r:.200}", image, segmentation, meta)

    def _label_fields(self, members: Members) -> list[str]:
        return self._labels or [each for each in _LABEL_EXTENSIONS if each in members][:1]

    def _images(self, members: Members) -> list[str]:
        """The members that could be the image, the likeliest first."""
        if self._image:
            return [self._image] if self._image in members else []
        return sorted((each for each in members if each != self._map and is_image_name(f".{each}")), key=_rank)

    def _warn_of_left_out(self, path: Path, extension: str) -> None:
        if extension not in self._left_out and len(self._left_out) < _MOST_WARNINGS:
            self._left_out.add(extension)
            hint = "; --path-column or --segmentation takes them" * is_image_name(f".{extension}")
            _log.warning("%s: left out the members %r, which are no text%s", path, extension[:80], hint)


def _extension(flag: str) -> str:
    return flag.removeprefix(".").lower()


def _is_of(kinds: tuple[str, ...], extension: str) -> bool:
    return extension.rpartition(".")[2] in kinds


def _rank(extension: str) -> tuple[bool, bool]:
    """Beside "jpg", a "png" or a "seg.png" is most often a map."""
    return "." in extension, not _is_of(("jpg", "jpeg"), extension)


def _needed(members: Members, extension: str) -> bytes:
    if extension not in members:
        raise ValueError(f"it has no member {extension!r:.80}, only {list(members)!r:.200}. {_HOW_GROUPED}")
    if (data := members[extension]) is None:
        raise ValueError(f"its {extension!r:.80} is too large or a link. `tar -h --hard-dereference` replaces links.")
    return data


def _decoded(extension: str, data: bytes | None) -> Any:
    """A member's text or JSON value. ValueError if it is neither."""
    if data is None or len(data) > _MOST_TEXT_BYTES or b"\0" in data:
        raise ValueError("it is a link, or no text of up to 16 MB in UTF-8")
    text = data.decode("utf-8-sig")
    try:
        return json.loads(text, parse_constant=lambda name: None) if _is_of(_JSON, extension) else text
    except RecursionError:
        raise ValueError("it is nested too deeply") from None


def _split_field(field: str) -> tuple[str, list[str]]:
    """The member, and the way into its JSON."""
    parts = field.split(".")
    end = next((place for place, part in enumerate(parts, 1) if part in _JSON), len(parts))
    return ".".join(parts[:end]).lower(), parts[end:]


def _value(members: Members, field: str) -> object:
    extension, way = _split_field(field)
    try:
        return functools.reduce(operator.getitem, way, _decoded(extension, members[extension]))
    except (KeyError, TypeError, ValueError):
        return None


def _fields(extension: str, data: bytes | None) -> list[str]:
    value = _value({extension: data}, extension)
    return [f"{extension}.{name}" for name in value] if isinstance(value, dict) else [extension]


def _samples(path: Path, reads: Callable[[int, str], bool]) -> Generator[tuple[str, Members], None, None]:
    """Each sample's name and its members by extension.

    Their bytes are None unless `reads(row, extension)`, and they are regular files that a record can hold.
    """
    try:
        with tarfile.open(path) as tar:
            for row, (name, group) in enumerate(itertools.groupby(_members(tar), operator.itemgetter(0))):
                members: Members = {}
                room = MAX_PAYLOAD_BYTES
                for _, extension, member in group:
                    if extension in members or len(members) == _MOST_MEMBERS:
                        problem = f"the sample {name!r:.200} repeats {extension!r:.80}, or has too many members."
                        raise FormatError(f"{problem} Give each sample its own name, up to the first dot.", path)
                    members[extension] = None
                    if (
                        member.isreg()
                        and member.size <= room
                        and reads(row, extension)
                        and (file := tar.extractfile(member))
                    ):
                        members[extension], room = file.read(), room - member.size
                yield name, members
    except (tarfile.TarError, OSError, EOFError, ValueError, RecursionError, zlib.error, lzma.LZMAError) as error:
        raise unreadable(path, error, "a tar archive", "a compressed file") from None


def _members(tar: tarfile.TarFile) -> Iterator[tuple[str, str, tarfile.TarInfo]]:
    """Each with its sample's name and its extension."""
    while member := tar.next():
        tar.members.clear()  # type: ignore[attr-defined]  # or it would keep every header
        folder, slash, name = member.name.rpartition("/")
        stem, dot, extension = name.partition(".")
        if stem and dot and not member.isdir() and not _NO_SAMPLES.match(member.name):
            yield folder + slash + stem, extension.lower(), member
    # tarfile takes a damaged or missing header for the end. The real end is zeros, and nothing else.
    assert tar.fileobj
    tar.fileobj.seek(tar.offset)
    blocks = iter(functools.partial(tar.fileobj.read, _BLOCK_BYTES), b"")
    if not (first := next(blocks, b"")) or any(block.strip(b"\0") for block in itertools.chain([first], blocks)):
        raise tarfile.ReadError(f"its members end at byte {tar.offset:,}, but not as a tar does")
