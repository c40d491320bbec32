"""Tars as tables: WebDataset's shards, and tars of class folders or of a tar for each class."""

import functools
import itertools
import json
import logging
import operator
import os
import warnings
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from recio import _native
from recio._caching import cached_property
from recio._data.cells import RowError, factorized
from recio._data.columns import IN_STORAGE, MOST_IMAGE_BYTES, Column
from recio._data.headers import Header
from recio._data.labels import Labels, Problems, labels_from
from recio._data.part import CorePart, EntryRanges, Part
from recio._data.record_index import ConsecutiveKeys, RecordIndex
from recio._data.table import TablePart
from recio._errors import Failure, FormatError
from recio._formats.columns import LABEL_HEADER
from recio._formats.flags import TAKE_OR_LEAVE_PICTURES, Flags
from recio._formats.folder import class_labels, refuse_other_layouts
from recio._formats.image_files import is_image_name
from recio._formats.tar_members import (
    JSON,
    LABEL_EXTENSIONS,
    MOST_TEXT_BYTES,
    Decompressed,
    Members,
    decompressor_for,
    is_of,
    read_members,
)
from recio._formats.tix import Tix, tix_path
from recio._recordio.classes import checked_classes
from recio._recordio.frames import ImageFields
from recio._recordio.opening import sampled_rows
from recio._recordio.rix import UnusableRixError
from recio._storage.open_file import OpenFile
from recio._storage.remote_file import open_file
from recio._storage.urls import Place, Url
from recio._storage.waiting import each_in_turn_or_at_once

_log = logging.getLogger("recio")

TAR_SUFFIXES = (".tar", ".tgz", ".tar.gz", ".tar.bz2", ".tar.xz")
_MOST_ANNOUNCED_BYTES = 64 << 20
_HOW_GROUPED = "A sample's members agree up to the first dot, and --path-column names the image's extension."


class Archive:
    """A tar with its members. After `release` or pickling it is opened again, and must be the same data."""

    def __init__(self, path: Place, uses_tix: bool = True) -> None:
        self.path, self._absolute_path, self._probes = path, path.absolute(), b""
        self._opened: dict[str, Any] = {"file": (file := open_file(self._absolute_path, path))}
        self.size, self._decompressor = file.size, decompressor_for(file.read(0, 512))
        self.is_compressed = self._decompressor is not None
        self._wants_tix = uses_tix and not self.is_compressed and tix_path(path).exists()
        tix = self.tix()
        if isinstance(path, Url) and not tix:
            raise FormatError(
                "a remote tar must be uncompressed, and have its .tix beside it. Run `recio index` on a local "
                "copy, and upload that.",
                path,
            )
        is_trusted = tix and (tix.tar_is_untouched or isinstance(path, Url))
        self.members: Members = tix.members if tix and is_trusted else read_members(Path(str(path)), self.reader().read)
        if tix and not is_trusted and not np.array_equal(tix.members.offsets, self.members.offsets):
            self.give_up_tix("was made for another version of the tar")
        if len(offsets := self.members.offsets) and not self.is_compressed:
            self._probes = file.take_probes(
                [(offset - 512, 1024) for offset in offsets[sampled_rows(offsets)].tolist()]
            )

    def __getstate__(self) -> dict[str, Any]:
        return vars(self) | {"_opened": {}}

    def file(self) -> OpenFile:
        if (file := self._opened.get("file")) is None:
            if (file := open_file(self._absolute_path, self.path)).size != self.size:
                raise Failure("FILE_CHANGED").error(self.path)
            file.expect_probes(self._probes)
            self._opened["file"] = file
        return file

    def reader(self) -> Any:
        if self.is_compressed and self._opened.get("pid") != os.getpid():  # a forked child would share its position
            self._opened |= {
                "stream": Decompressed(Path(str(self._absolute_path)), self._decompressor),
                "pid": os.getpid(),
            }
        return self._opened["stream"] if self.is_compressed else self.file()

    def tix(self) -> Tix | None:
        if self._wants_tix and "tix" not in self._opened:
            try:
                self._opened["tix"] = Tix(tix_path(self._absolute_path), self.file())
            except UnusableRixError as problem:
                self.give_up_tix(str(problem))
        return self._opened.get("tix")

    def give_up_tix(self, problem: str) -> None:
        if self._wants_tix:
            self._wants_tix, self._opened["tix"] = False, None
            warnings.warn(
                f"{tix_path(self.path)} {problem}, so it is ignored. Run `recio index` on the tar.", stacklevel=2
            )

    def release(self) -> None:
        self._opened = {}
        if isinstance(self.path, Url):
            self.path.store.release()

    def read(self, member: int) -> bytes:
        offset, size = int(self.members.offsets[member]), int(self.members.sizes[member])
        if not 0 <= size <= MOST_IMAGE_BYTES:
            raise FormatError(
                f"its {self.extension(member)!r:.80} is too large or a link. "
                "`tar -h --hard-dereference` replaces links."
            )
        if len(data := self.reader().read(offset, size)) < size:
            raise FormatError("the tar is truncated. Copy it again.")
        return bytes(data)

    def extension(self, member: int) -> str:
        return str(self.members.extensions[self.members.extension_of[member]])

    def extensions(self, row: int) -> list[str]:
        return list(map(self.extension, range(*self.members.bounds[row : row + 2])))

    def are_of(self, extensions: list[str]) -> NDArray[np.bool_]:
        """For each member."""
        return np.array([each in extensions for each in self.members.extensions], bool)[self.members.extension_of]

    def of_each_sample(self, extensions: list[str]) -> NDArray[np.int64]:
        """Its member with one of these extensions: -1 if it has none, and -2 if several."""
        found = np.flatnonzero(self.are_of(extensions))
        rows, chosen = self.members.bounds.searchsorted(found, "right") - 1, np.full(len(self.members.names), -1)
        chosen[rows] = found
        chosen[rows[1:][rows[1:] == rows[:-1]]] = -2
        return chosen


class _MemberColumn(Column):
    def __init__(self, archive: Archive, extensions: list[str], name: str) -> None:
        self.archive, self.chosen, self._name = archive, archive.of_each_sample(extensions), name
        self.is_streamed, self.nbytes = archive.is_compressed, 24 * len(self.chosen)

    def __len__(self) -> int:
        return len(self.chosen)

    def read(self, row: int) -> bytes:
        if (member := self.chosen[row]) < 0:
            found, lack = self.archive.extensions(row), "no" if member == -1 else "more than one"
            raise FormatError(f"its members {found!r:.200} have {lack} {self._name}. {_HOW_GROUPED}")
        return self.archive.read(member)

    def size(self, row: int) -> int:
        return max(int(self.archive.members.sizes[self.chosen[row]]), 0)

    def header(self, row: int) -> Header:
        tix, member = self.archive.tix(), self.chosen[row]
        return Header(*tix.headers[member].tolist()) if tix and member >= 0 else super().header(row)

    def known_headers(self) -> NDArray[Any] | None:
        tix = self.archive.tix()
        return np.where(self.chosen[:, None] < 0, 0, tix.headers[self.chosen]) if tix else None

    def checksum(self, so_far: int) -> int:
        return _native.crc32c(
            self.archive.members.offsets[self.chosen], _native.crc32c(self.archive.members.names.data, so_far)
        )

    def for_core(self) -> tuple[Any, ...]:
        offsets, sizes = self.archive.members.offsets[self.chosen], self.archive.members.sizes[self.chosen]
        return IN_STORAGE, b"", None, offsets, np.where((self.chosen < 0) | (sizes > MOST_IMAGE_BYTES), -1, sizes)


class TarPart(TablePart):
    images: _MemberColumn

    def __init__(
        self,
        archive: Archive,
        images: list[str],
        map: str | None,
        pair: str | None,
        texts: list[str],
        first_key: int,
        **fields: Any,
    ) -> None:
        self._archive, members = archive, archive.members
        self.size, self.is_remote = archive.size, isinstance(archive.path, Url)
        self._texts = np.flatnonzero(archive.are_of(texts) & (members.sizes >= 0) & (members.sizes <= MOST_TEXT_BYTES))
        self._text_bounds = self._texts.searchsorted(members.bounds)
        maps = None if map is None else _MemberColumn(archive, [map], f"map {map!r}")
        fields["pairs"] = None if pair is None else _MemberColumn(archive, [pair], f"second picture {pair!r}")
        names: dict[str, Any] = {"names": members.names, "origins": ("sample", members.names)}
        super().__init__(archive.path, _MemberColumn(archive, images, "image"), maps=maps, **names, **fields)
        starts = np.minimum.reduceat(members.offsets, members.bounds[:-1])
        self._set_index(RecordIndex(ConsecutiveKeys(first_key, len(self)), starts), len(self))
        self.typical_record_bytes = max(archive.size // len(self), self.typical_record_bytes)

    @property
    def nbytes(self) -> int:
        members = self._archive.members
        return super().nbytes + len(members.names.data) + 32 * len(self) + 68 * len(members.offsets)

    def record(self, row: int) -> ImageFields:
        members, own = self._archive.members, slice(*self._archive.members.bounds[row : row + 2])
        size = int((members.offsets[own] + members.sizes[own]).max() - self.offsets[row])
        if self.is_streamed and 0 < size <= _MOST_ANNOUNCED_BYTES:
            self._archive.reader().expect_reads([(int(self.offsets[row]), size)])
        return super().record(row)

    def meta(self, row: int) -> dict[str, Any]:
        return self.meta_from(row, b"".join(map(self._archive.read, self._texts_of(row))))

    def meta_from(self, row: int, copied: bytes) -> dict[str, Any]:
        meta, end = {"name": self._archive.members.names[row]}, 0
        for member in self._texts_of(row):
            extension, start, end = self._archive.extension(member), end, end + self._archive.members.sizes.item(member)
            try:
                meta[extension] = _decoded(extension, copied[start:end])
            except ValueError as error:
                raise FormatError(f"its member {extension!r:.80} cannot be read ({error}). Correct it.") from None
        return meta

    def meta_values(self, name: str, rows: list[int]) -> Iterator[Any]:
        """Also an entry of a JSON member, as "json.score"."""
        extension, way = _split_field(name)
        return (_entry(self.meta(row).get(extension if way else name), way) for row in rows)

    def file(self) -> OpenFile | None:
        return None if self.is_streamed else self._archive.file()

    def entry_ranges(self) -> EntryRanges | None:
        tix = self._archive.tix()
        return (tix.file, tix.entry_bounds, self._entry_rows) if tix else None

    def fails_checksum(self, row: int) -> bool:
        self._archive.give_up_tix(f"does not match the sample {self._archive.members.names[row]!r:.200}")
        return False

    def has_seek_points(self) -> bool:
        return self._archive.tix() is not None

    def release(self) -> None:
        self._archive.release()

    def pin(self) -> Any:
        return self.path.store.head(self.path).version if isinstance(self.path, Url) else None

    def for_core(self, label_kind: str, keeps_meta: bool) -> CorePart:
        part, tix = super().for_core(label_kind, keeps_meta), self._archive.tix()
        part = part._replace(file=self._archive.file().native, offsets=self.offsets)
        return (
            part._replace(rix=tix.file.native, rix_starts_at=tix.starts_at, rix_rows=self._entry_rows) if tix else part
        )

    @cached_property
    def _entry_rows(self) -> NDArray[np.uint32]:
        return self.images.chosen.clip(0).astype(np.uint32)

    def _texts_of(self, row: int) -> list[int]:
        return list(self._texts[self._text_bounds.item(row) : self._text_bounds.item(row + 1)].tolist())

    def _meta_for_core(self) -> tuple[Any, ...]:
        members = self._archive.members
        return (IN_STORAGE, b"", None, members.offsets[self._texts], members.sizes[self._texts]), self._text_bounds


def open_tars(paths: list[Place], flags: Flags) -> list[Part]:
    """A field is a member's extension, or "json.NAME" for an entry of a JSON member. The keys count the samples."""
    flags.refuse_all_but(
        ["path_column", "label_column", "tags", "segmentation", "paired"], "a tar, which holds its images"
    )
    if any(isinstance(field, int) for field in (flags.path_column, *(flags.label_column or ()))):
        raise ValueError("a tar has no numbered columns; give --path-column and --label-column an extension")
    archives = [each for each in each_in_turn_or_at_once(Archive, paths) if len(each.members.names)]
    if not archives:
        raise FormatError("it holds no samples. Check the path.", paths[0])
    is_text = {
        name: bool(kind)
        for each in archives
        for name, kind in zip(each.members.extensions, each.members.is_text, strict=True)
    }
    map, pair = (None if flag is None else _extension(flag) for flag in (flags.segmentation, flags.paired))
    images = _image_extensions(archives[0], [name for name in is_text if name not in (map, pair)], flags)
    named = _label_fields(archives[0], list(is_text)) if flags.label_column is None else flags.label_column
    fields = [str(field).removeprefix(".") for field in named]
    used = [*images, map, pair, *(field.lower() for field in fields)]
    if left_out := [name for name, kind in is_text.items() if not kind and name not in used]:
        pictures = [name for name in left_out if is_image_name(f".{name}")]
        for each in archives if pictures and flags.path_column is None else ():
            if ((each.of_each_sample(images) >= 0) & (each.of_each_sample(pictures) != -1)).any():
                problem = f"beside the images {images!r:.100}, it has the pictures {pictures!r:.200}"
                raise FormatError(f"{problem}. {TAKE_OR_LEAVE_PICTURES}", each.path)
        _log.warning("%s: left out the members %.200r, which are no text", paths[0], left_out)
    texts = [name for name, kind in is_text.items() if kind and name not in used]
    starts = [0, *itertools.accumulate(len(each.members.names) for each in archives)]
    labels, problems = _labels(archives, starts, fields, flags) if fields else (None, {})
    if flags.label_column is None and not fields and not (map or pair) and (not texts or flags.classes):
        labels, fields = _by_folder(archives, flags), ["the folders"]
    uses = {"images": images, "labels": fields if labels else [], "maps": [map] * bool(map)}
    uses |= {"pairs": [pair] * bool(pair), "meta": texts}
    description = "; ".join(f"{use} from {str(own)[1:-1]:.200}" for use, own in uses.items() if own)
    return [
        TarPart(
            *(archive, images, map, pair, texts, start),
            labels=labels and labels.rows(start, end),
            problems={
                row - start: f"it {text}. Check --label-column and --classes."
                for row, text in problems.items()
                if start <= row < end
            },
            classes=flags.classes,
            description=description,
        )
        for archive, (start, end) in zip(archives, itertools.pairwise(starts), strict=True)
    ]


def _extension(flag: object) -> str:
    return str(flag).removeprefix(".").lower()


def _image_extensions(first: Archive, extensions: list[str], flags: Flags) -> list[str]:
    """Samples may differ in theirs. Beside "jpg", a "seg.png" is not the image, and a "png" could be."""
    found = [each for each in extensions if is_image_name(f".{each}")]
    found = [each for each in found if "." not in each] or found
    found = found if flags.path_column is None else [_extension(flags.path_column)]
    if ((chosen := first.of_each_sample(found)) < 0).all():
        problem = "several images" if (chosen == -2).any() else "no image" + f" {found[0]!r}" * bool(found)
        raise FormatError(
            f"its samples have {problem} among {first.extensions(0)!r:.300}. {_HOW_GROUPED}",
            first.path,
        )
    return found


def _label_fields(first: Archive, extensions: list[str]) -> Sequence[str]:
    """The member that is named as a label, or else such an entry of the first sample's JSON."""
    found = [each for each in LABEL_EXTENSIONS if each in extensions][:1]
    found = found or [each for each in _json_entries(first) if LABEL_HEADER.fullmatch(each.rpartition(".")[2])]
    if len(found) > 1:
        remedy = "Name one with --label-column (label_column=), or '' for none."
        raise FormatError(f"the labels could be in {found!r:.300}. {remedy}", first.path)
    return found


def _json_entries(archive: Archive) -> list[str]:
    values = {name: _value(archive, member) for member, name in enumerate(archive.extensions(0)) if is_of(JSON, name)}
    return [f"{name}.{entry}" for name, value in values.items() if isinstance(value, dict) for entry in value]


def _labels(archives: list[Archive], starts: list[int], fields: list[str], flags: Flags) -> tuple[Labels, Problems]:
    columns = [[value for archive in archives for value in _values(archive, field)] for field in fields]
    if any(all(value is None for value in column) for column in columns):
        first = archives[0]
        found = [*first.extensions(0), *_json_entries(first)]
        raise FormatError(
            f"no sample has that label. It has {found!r:.300}; check --label-column.",
            first.path,
        )
    cells = columns[0] if len(columns) == 1 else list(zip(*columns, strict=True))
    try:
        return labels_from(
            cells, flags.classes, flags.tags, "numbers" if not _split_field(fields[0])[1] else "whole numbers"
        )
    except RowError as error:
        number = int(np.searchsorted(starts, error.row, "right")) - 1
        name = archives[number].members.names[error.row - starts[number]]
        raise FormatError(f"sample {name!r:.200} {error.problem}.", archives[number].path) from None


def _values(archive: Archive, field: str) -> list[Any]:
    extension, way = _split_field(field)
    chosen, members = archive.of_each_sample([extension]), archive.members
    if extension in LABEL_EXTENSIONS:  # read with the headers
        return list(np.array([*members.labels, None], object)[np.where(chosen < 0, -1, members.label_of[chosen])])
    return [None if member < 0 else _entry(_value(archive, member), way) for member in chosen.tolist()]


def _value(archive: Archive, member: int) -> Any:
    try:
        return (
            _decoded(archive.extension(member), archive.read(member))
            if archive.members.sizes[member] <= MOST_TEXT_BYTES
            else None
        )
    except (ValueError, FormatError) as error:
        if getattr(error, "path", None):
            raise
        return None


def _by_folder(archives: list[Archive], flags: Flags) -> Labels | None:
    """The first level of folders that not all samples share holds the classes."""
    folders, codes = factorized(
        name.removeprefix("./").rpartition("/")[0] for each in archives for name in each.members.names
    )
    paths = [folder.split("/") for folder in folders]
    depth = next(
        (at for at, level in enumerate(zip(*paths, strict=False)) if len(set(level)) > 1), min(map(len, paths))
    )
    if len(paths) == 1 or any(len(path) <= depth or not path[depth] for path in paths):
        return None
    own = checked_classes(sorted({path[depth] for path in paths}), Path(archives[0].path.name))
    if not flags.classes:
        refuse_other_layouts(
            archives[0].path, own, ("/".join([*path[depth:], ""]) for path in paths), flags.format is not None
        )
    places = {name: place for place, name in enumerate(own)}
    return class_labels(archives[0].path, own, np.array([places[path[depth]] for path in paths])[codes], flags.classes)


def _decoded(extension: str, data: bytes) -> Any:
    """A member's text or JSON value. ValueError if it is neither."""
    text = data.decode("utf-8-sig")
    try:
        return _JSON.decode(text) if is_of(JSON, extension) else text
    except RecursionError:
        raise ValueError("it is nested too deeply") from None


_JSON = json.JSONDecoder(parse_constant=lambda name: None)


def _split_field(field: str) -> tuple[str, list[str]]:
    """The member, and the way into its JSON."""
    parts = field.split(".")
    end = next((place for place, part in enumerate(parts, 1) if part in JSON), len(parts))
    return ".".join(parts[:end]).lower(), parts[end:]


def _entry(value: Any, way: list[str]) -> Any:
    try:
        return functools.reduce(operator.getitem, way, value)
    except (KeyError, TypeError):
        return None
