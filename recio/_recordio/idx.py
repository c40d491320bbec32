"""The .idx: a key and an offset on each line."""

import csv
import itertools
import re
import warnings
from array import array
from collections.abc import Iterable
from typing import Any

import numpy as np
from numpy.typing import NDArray

from recio import _native
from recio._errors import REBUILD_INDEX, FormatError, Key
from recio._storage.text import STRAY_MARKS, decoded_lines, read_blocks
from recio._storage.urls import Place

_MOST_TITLE_LINES = 10
_MOST_LINE_CHARACTERS = 4096
_HEADER = re.compile(r"\D*(offset|position)\D*", re.IGNORECASE)
_PLAIN_NUMBER = re.compile(r"([+-]?\d{1,19})(?:[.,](?:0{1,2}|0{4,}))?")
_SCIENTIFIC_NUMBER = re.compile(r"(\d)(?:[.,](\d{1,18}))?[eE]\+?(\d{1,2})")
# "12.000" could be twelve or twelve thousand, and matches neither pattern.
_GROUPED_NUMBER = re.compile(r"(?!\d+[.,]000$)[1-9]\d{0,2}([,.'\u2019 \xa0\u202f])\d{3}(\1\d{3}){0,4}", re.ASCII)

Index = tuple[NDArray[Any], NDArray[np.int64]]


def idx_line(key: Key, offset: int) -> bytes:
    return f"{key}\t{offset}\n".encode()


def narrowed(keys: NDArray[Any]) -> NDArray[Any]:
    """As int32 where they fit."""
    fits = keys.dtype.kind == "i" and keys.min(initial=0) >= -(2**31) and keys.max(initial=0) < 2**31
    return keys.astype(np.int32) if fits else keys


def read_idx(path: Place, text_keys: bool = False) -> Index:
    """Keys (int64, or text if any is no integer) and offsets, in the order of the lines."""
    blocks, keys, offsets = read_blocks(path), np.empty(0, np.int64), np.empty(0, np.int64)
    # The text is as large as the index, so it is kept only of a pipe, which cannot start again.
    is_pipe, seen = not path.is_file(), list[bytes]()
    for block in blocks:
        if text_keys or (index := _parse_as_written(block)) is None:
            text = itertools.chain(seen, [block], blocks) if is_pipe or not len(keys) else read_blocks(path)
            return _read_as_resaved(path, text, text_keys)
        if is_pipe or not len(index[0]):
            seen.append(block)
        for column, more in zip((keys, offsets), index, strict=True):
            column.resize(len(column) + len(more), refcheck=False)  # in place, where joining would take twice the room
            column[len(column) - len(more) :] = more
    return keys, offsets


def _parse_as_written(block: bytes) -> Index | None:
    if not block.endswith(b"\n"):
        return None
    lines = int(np.count_nonzero(np.frombuffer(block, np.uint8) == ord("\n")))
    keys, offsets = np.empty(lines, np.int64), np.empty(lines, np.int64)
    count = _native.parse_idx(block, keys, offsets)
    return None if count < 0 else (keys[:count], offsets[:count])


def _read_as_resaved(path: Place, blocks: Iterable[bytes], text_keys: bool) -> Index:
    keys: list[str] = []
    offsets = array("q")
    titles: dict[int, str] = {}  # by line number
    for number, line in enumerate(decoded_lines(path, blocks, _MOST_LINE_CHARACTERS), 1):
        if len(line) > _MOST_LINE_CHARACTERS:
            raise _bad_line(path, number, line)
        cells = _cells(line.strip(STRAY_MARKS + " "))
        if not cells:
            continue
        offset = _integer(cells[1]) if len(cells) == 2 else None
        if offset is not None and offset >= 0:
            keys.append(cells[0])
            offsets.append(offset)
        elif not keys and len(titles) < _MOST_TITLE_LINES and not cells[0][:1].isdigit():
            titles[number] = line
        elif not line.startswith("#"):
            raise _bad_line(path, number, line)
    _refuse_doubtful_titles(path, titles, lists_first_record=0 in offsets)
    numbers = [None if text_keys else _integer(key) for key in keys]
    if None in numbers:
        if numbers.count(None) < len(numbers) / 2:
            odd = keys[numbers.index(None)]
            warnings.warn(f"{path}: the key {odd!r} is no whole number, so all keys are read as text", stacklevel=2)
        return np.array(keys), np.array(offsets, np.int64)
    return np.array(numbers, np.int64), np.array(offsets, np.int64)


def _refuse_doubtful_titles(path: Place, titles: dict[int, str], lists_first_record: bool) -> None:
    """A title could be a mistyped record if it has two cells with a digit, or if no other line has offset 0."""
    for number, line in titles.items():
        if _HEADER.fullmatch(line) or line.startswith("#"):
            continue
        if not lists_first_record or (len(_cells(line)) > 1 and re.search(r"\d", line)):
            problem = f"line {number}, {line[:60]!r}, may be a title or a mistyped record."
            raise FormatError(f"{problem} Delete or correct it, or {REBUILD_INDEX}.", path)


def _cells(line: str) -> list[str]:
    separator = next((mark for mark in "\t;|," if mark in line), None)
    if separator is None:
        cells = [cell.strip('"') for cell in line.split()]
    elif '"' in line:
        cells = next(csv.reader([line], delimiter=separator, skipinitialspace=True))
    else:
        cells = line.split(separator)
    return [stripped for cell in cells if (stripped := cell.strip())]


def _integer(cell: str) -> int | None:
    if plain := _PLAIN_NUMBER.fullmatch(cell):
        return int(plain[1]) if abs(int(plain[1])) < 2**63 else None
    if scientific := _SCIENTIFIC_NUMBER.fullmatch(cell):
        first, rest, exponent = scientific[1], scientific[2] or "", int(scientific[3])
        has_every_digit = exponent <= len(rest) and not rest[exponent:].strip("0")
        return _integer(first + rest[:exponent]) if has_every_digit else None
    grouped = _GROUPED_NUMBER.fullmatch(cell)
    return int(cell.replace(grouped[1], "")) if grouped else None


def _bad_line(path: Place, number: int, line: str) -> FormatError:
    return FormatError(
        f"line {number} should be a key, a tab and an offset in plain digits, but is {line.rstrip()[:60]!r}. "
        f"Correct it, or {REBUILD_INDEX}.",
        path,
    )
