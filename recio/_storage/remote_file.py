"""An object in a store, open for reading. It stays the version that its Store saw first."""

import functools
import threading
import weakref
from collections import deque
from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from recio import _native
from recio._storage.local_file import LocalFile
from recio._storage.open_file import OpenFile, Traffic
from recio._storage.urls import Place, Url
from recio._storage.waiting import all_at_once

# A read that nobody announced takes a usual image with it, and those that follow it take more and more.
_LEAST_READ_BYTES, _MOST_READ_AHEAD_BYTES = 192 << 10, 4 << 20


class _Stretch(NamedTuple):
    url: "weakref.ref[Url]"
    offset: int
    data: NDArray[np.uint8]


class _AtHand(threading.local):
    """The bytes that a thread has asked for last, of whichever files."""

    def __init__(self) -> None:
        self.announced: list[_Stretch] = []
        self.recent: deque[_Stretch] = deque(maxlen=2)  # of a .rec and its .rix


_at_hand = _AtHand()


class RemoteFile(OpenFile):
    path: Url
    modified_ns = None

    def __init__(self, url: Url) -> None:
        self.path, self.size = url, url.store.head(url).size
        if url.store.cache:
            url.store.cached_name(url)
        self.native = _native.File(functools.partial(_read, url), self.size)

    def rest(self) -> None:
        self.path.store.rest()

    def fetch_into(self, into: NDArray[np.uint8], offset: int) -> Traffic:
        return _fetch_into(self.path, into, offset)

    def expect_reads(self, ranges: Sequence[tuple[int, int]]) -> None:
        def fetch(span: tuple[int, int]) -> _Stretch:
            data = np.empty(min(span[1], self.size - span[0]), np.uint8)
            self.path.store.read_into(self.path, data, span[0])
            return _Stretch(weakref.ref(self.path), span[0], data)

        known = len(self.path.store.head(self.path).start)
        _at_hand.announced = all_at_once(fetch, [each for each in ranges if each[0] < self.size and sum(each) > known])

    def take_probes(self, ranges: Sequence[tuple[int, int]]) -> bytes:
        """Every request checks the version."""
        return b""

    def expect_probes(self, probes: bytes) -> None: ...


def open_file(place: Place, shown: Place | None = None) -> OpenFile:
    """`shown` is what messages call a local file."""
    return LocalFile(place, shown or place) if isinstance(place, Path) else RemoteFile(place)


def _fetch_into(url: Url, into: NDArray[np.uint8], offset: int) -> Traffic:
    store, sizes = url.store, []

    def download(buffer: NDArray[np.uint8], start: int) -> None:
        store.read_into(url, buffer, start)
        sizes.append(len(buffer))

    if store.cache:
        store.check_not_forked(url)
        store.cache.read_into(store.cached_name(url), store.head(url).size, into, offset, download)
    else:
        download(into, offset)
    return Traffic(sum(sizes), len(sizes))


def _read(url: Url, offset: int, size: int) -> NDArray[np.uint8] | bytes:
    """The range lies within the object."""
    head = url.store.head(url)
    if offset + size <= len(head.start) or not size:
        return head.start[offset : offset + size]
    ahead = _LEAST_READ_BYTES
    for owner, start, data in (*_at_hand.announced, *_at_hand.recent):
        if owner() is url and start <= offset:
            if offset + size <= start + len(data):
                return data[offset - start :][:size]
            if offset <= start + 2 * len(data):
                ahead = max(ahead, min(2 * len(data), _MOST_READ_AHEAD_BYTES))
    data = np.empty(min(max(size, ahead), head.size - offset), np.uint8)
    _fetch_into(url, data, offset)
    if len(data) <= _MOST_READ_AHEAD_BYTES:
        _at_hand.recent.append(_Stretch(weakref.ref(url), offset, data))
    return data[:size]
