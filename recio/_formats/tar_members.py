"""The members of a tar, and the samples that they make up. A name is only ever text: nothing is extracted or followed.

The headers are read here because tarfile takes nearly three times as long for each, and reads a name of any length.
"""

import bz2
import gzip
import itertools
import lzma
import re
import threading
import zlib
from array import array
from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from recio._data.cells import Texts, factorized
from recio._errors import FormatError
from recio._formats.file_kinds import unreadable
from recio._formats.image_files import is_image_name

LABEL_EXTENSIONS = ("cls", "cls2", "class", "label")
JSON, TEXT = ("json", "jsn"), ("txt", "text", "transcript")
MOST_TEXT_BYTES = 16 << 20
_BLOCK = 512
_MOST_HEADER_BYTES = 1 << 16  # of a long name, or of pax's records
_MOST_LABEL_BYTES = 4096
_MOST_MEMBERS = 1024  # of one sample
_NO_SAMPLES = re.compile(r"__[^/]*__(/|$)|(.*/)?(__MACOSX/|\.[^/]*$|[^./]*$)", re.DOTALL)
_DECOMPRESSORS: dict[bytes, Any] = {b"\x1f\x8b\x08": gzip.open, b"BZh": bz2.open, b"\xfd7z": lzma.open}
_DAMAGE = (OSError, EOFError, ValueError, OverflowError, zlib.error, lzma.LZMAError)

Read = Callable[[int, int], bytes]  # an offset and a size


class Members(NamedTuple):
    """The members of a tar, sample by sample. docs/formats.md describes each."""

    names: Texts
    bounds: NDArray[np.int64]
    extensions: Texts
    is_text: NDArray[np.bool_]
    labels: Texts
    extension_of: NDArray[np.int32]
    label_of: NDArray[np.int32]
    offsets: NDArray[np.int64]
    sizes: NDArray[np.int64]


class Decompressed:
    """A compressed tar's bytes. Going back means starting again, so the stretch that was announced is kept."""

    def __init__(self, path: Path, decompressor: Any) -> None:
        self.path, self._stream = path, decompressor(path.absolute())
        self._lock, self._kept = threading.Lock(), (0, b"")

    def __del__(self) -> None:
        if "_stream" in vars(self):
            self._stream.close()

    def expect_reads(self, ranges: Sequence[tuple[int, int]]) -> None:
        self._kept = ranges[0][0], self.read(*ranges[0])

    def read(self, offset: int, size: int) -> bytes:
        start, kept = self._kept
        if start <= offset and offset + size <= start + len(kept):
            return kept[offset - start :][:size]
        with self._lock:
            try:
                self._stream.seek(offset)
                return bytes(self._stream.read(size))
            except _DAMAGE as error:
                raise unreadable(self.path, error, "a tar archive", "a compressed file") from None


def decompressor_for(start: bytes) -> Any:
    return None if start[257:262] == b"ustar" else _DECOMPRESSORS.get(start[:3])


def is_of(kinds: tuple[str, ...], extension: str) -> bool:
    return extension.rpartition(".")[2] in kinds


def read_members(path: Path, read: Read) -> Members:
    places, label_of = array("q"), array("i")
    labels: dict[str, int] = {}
    is_text: dict[str, bool] = dict.fromkeys(JSON + TEXT + LABEL_EXTENSIONS, True)

    def names() -> Iterator[str]:
        for name, offset, size in _walk(read, 0, None, ""):
            ending, label = name.rpartition(".")[2].lower(), -1
            if ending in LABEL_EXTENSIONS and 0 <= size <= _MOST_LABEL_BYTES:
                text = read(offset, size).decode("utf-8-sig", "surrogateescape").replace("\0", "\\0")
                label = labels.setdefault(text, len(labels))
            elif ending not in is_text and len(is_text) < _MOST_MEMBERS:
                is_text[ending] = (
                    0 <= size <= MOST_TEXT_BYTES and not is_image_name(name) and _is_text(read(offset, size))
                )
            places.extend((offset, size))
            label_of.append(label)
            yield name

    try:
        stems, extensions, codes, starts = _samples(Texts(names()))
    except _DAMAGE as error:
        raise unreadable(path, error, "a tar archive", "a compressed file") from None
    order, owners = np.arange(len(codes)), np.repeat(np.arange(len(stems)), np.diff(starts))
    has_image = (
        np.bincount(owners, np.array([is_image_name(f".{each}") for each in extensions], bool)[codes], len(stems)) > 0
    )
    if not has_image.all():  # a sample's members are no neighbours, unless tar was asked to sort them
        distinct, of_run = factorized(stems)
        stems, order = Texts(distinct), np.argsort(of_run[owners], kind="stable")
        owners = of_run[owners][order].astype(np.int64)
    bounds = owners.searchsorted(np.arange(len(stems) + 1))
    pairs = np.sort(owners.astype(np.int64) * len(extensions) + codes[order])
    for row in [
        *pairs[1:][pairs[1:] == pairs[:-1]] // max(len(extensions), 1),
        *np.flatnonzero(np.diff(bounds) > _MOST_MEMBERS),
    ][:1]:
        problem = f"the sample {stems[row]!r:.200} repeats a member, or has too many."
        raise FormatError(f"{problem} Give each sample its own name.", path)
    offsets, sizes = np.reshape(places, (-1, 2)).astype(np.int64)[order].T.copy()
    kinds = np.array([is_text.get(each.rpartition(".")[2], False) for each in extensions], bool)
    return Members(
        stems,
        bounds,
        Texts(extensions),
        kinds,
        Texts(labels),
        codes[order],
        np.array(label_of, np.int32)[order],
        offsets,
        sizes,
    )


def _is_text(data: bytes) -> bool:
    return b"\0" not in data and data.decode(errors="ignore").encode() == data


def _walk(read: Read, at: int, end: int | None, prefix: str) -> Iterator[tuple[str, int, int]]:
    """Each file's name, offset and size, which is -1 for a link. A tar within it counts as a folder."""
    stated: dict[bytes, bytes] = {}  # for the next member
    while (header := read(at, _BLOCK)).strip(b"\0"):
        # Adler's first half is the sum of the bytes, modulo 65521. The checksum's own count as spaces.
        if (
            len(header) < _BLOCK
            or (zlib.adler32(header) % 65536 - 1 - sum(header[148:156]) + 256 - _number(header[148:156])) % 65521
        ):
            raise ValueError(f"there is no header at byte {at:,}")
        kind, size, at = header[156:157], _number(header[124:136]), at + _BLOCK
        if kind in b"LKxg":
            if size > _MOST_HEADER_BYTES:
                raise ValueError(
                    f"the name or header at byte {at:,} has {size:,} bytes, more than {_MOST_HEADER_BYTES:,}"
                )
            if kind in b"Lx":
                stated |= _pax_records(read(at, size)) if kind == b"x" else {b"path": read(at, size).rstrip(b"\0")}
        else:
            folder = header[345:500].partition(b"\0")[0] if header[257:263] == b"ustar\0" else b""
            stored = stated.get(b"path") or folder + b"/" * bool(folder) + header[:100].partition(b"\0")[0]
            name, size = (
                prefix + stored.decode(errors="surrogateescape"),
                int(stated.get(b"size", size)) * (kind not in b"125"),
            )
            is_file = kind in b"0\x007" and not any(key.startswith(b"GNU.sparse") for key in stated)
            if size < 0 or b"\0" in stored:
                raise ValueError(f"the header at byte {at:,} has a negative size, or a NUL in its name")
            if is_file and end is None and name.lower().endswith(".tar") and not _NO_SAMPLES.match(name):
                yield from _walk(read, at, at + size, f"{name[:-4]}/")
            elif kind != b"5" and not _NO_SAMPLES.match(name):
                yield name.replace("/./", "/"), at, size if is_file else -1
            stated = {}
        at += -(-size // _BLOCK) * _BLOCK
        if end is not None and at > end:
            raise ValueError(f"the tar {prefix[:-1]!r:.80} within it is cut short")
    # A damaged or missing header must not pass for the end. That is zeros, and nothing else.
    rest = (
        iter(lambda: read(next(places), 1 << 20), b"")
        if end is None and (places := itertools.count(at + _BLOCK, 1 << 20))
        else ()
    )
    if not header or any(block.strip(b"\0") for block in rest):
        raise ValueError(f"its members end at byte {at:,}, but not as a tar does")


def _pax_records(data: bytes) -> dict[bytes, bytes]:
    """Each is "LENGTH KEY=VALUE" and a line break."""
    records, at = {}, 0
    while data[at : at + 1].isdigit():
        space = data.index(b" ", at)
        end = max(at + int(data[at:space]), space + 1)
        key, _, records[key] = data[space + 1 : end - 1].partition(b"=")
        at = end
    return records


def _number(field: bytes) -> int:
    return int.from_bytes(field[1:], "big") if field[0] == 0x80 else int(field.partition(b"\0")[0].strip() or b"0", 8)


def _samples(names: Texts) -> tuple[Texts, list[str], NDArray[np.int32], list[int]]:
    """The samples' names, the extensions, each member's, and each sample's first member.

    Neighbours whose names agree up to the first dot are one sample, as in WebDataset, unless names have dots.
    """
    counts = Counter(ending for _, ending in map(_at_first_dot, names) if "." in ending)
    runs = sum(1 for _ in itertools.groupby(stem for stem, _ in map(_at_first_dot, names))) if counts else 0
    starts, codes, extensions = array("q"), array("i"), dict[str, int]()

    def stems() -> Iterator[str]:
        for stem, run in itertools.groupby(map(_at_first_dot, names), lambda each: each[0]):
            pairs = list(run)
            if counts and _have_dots_in_names([ending for _, ending in pairs], counts, runs):
                pairs = [f"{stem}.{ending}".rpartition(".")[::2] for _, ending in pairs]
            last = None
            for own, ending in pairs:
                if own != last:
                    starts.append(len(codes))
                    yield (last := own)
                codes.append(extensions.setdefault(ending.lower(), len(extensions)))

    found = Texts(stems())
    return found, list(extensions), np.array(codes, np.int32), [*starts, len(codes)]


def _at_first_dot(name: str) -> tuple[str, str]:
    dot = name.index(".", name.rfind("/") + 1)
    return name[:dot], name[dot + 1 :]


def _have_dots_in_names(endings: list[str], counts: Counter[str], runs: int) -> bool:
    """Whether, cut at the last dot, each has its own image and the same members. "seg.png" recurs in most samples."""
    groups: dict[str, set[str]] = {}
    for inner, _, last in (ending.rpartition(".") for ending in endings):
        groups.setdefault(inner, set()).add("image" if is_image_name(f".{last}") else last.lower())
    first = next(iter(groups.values()))
    if "image" not in first or any(each != first for each in groups.values()):
        return False
    recurs = len(endings) <= 16 and all(2 * counts[each] >= max(runs, 3) for each in endings if "." in each)
    recurs &= not any(map(str.isdecimal, groups))
    is_pair = first == {"image"} and len({each.rpartition(".")[2].lower() for each in endings}) > 1 and "" in groups
    return bool(first & set(LABEL_EXTENSIONS)) or not (recurs or is_pair)
