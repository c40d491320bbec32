"""From the records that a rank needs next to the fewest requests that bring them, with what they need beside."""

import contextlib
from collections.abc import Iterator
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from recio import _native
from recio._data.catalog import Catalog
from recio._data.columns import Files
from recio._data.part import Part
from recio._order.orders import Places
from recio._storage.open_file import OpenFile, Traffic
from recio._storage.waiting import all_at_once

REQUEST_BYTES = 2 << 20  # a longer range is cut between two records, and its pieces are fetched side by side
_GAP_BYTES = 32 << 10  # cheaper to fetch than to leave out
# An .idx has no sizes. Where it lists a subset, the next offset lies beyond a record's end.
SPARSE_MARGIN = 3  # times the typical size
RECORD, COMPANION = range(2)
UNMEASURED = -1

Ranges = tuple[NDArray[np.int64], NDArray[np.int64]]  # starts and ends


class LooseFile(NamedTuple):
    """A row's own file. Whatever is wrong with it is left for the worker to find."""

    files: Files
    row: int
    size_in_stretch: NDArray[np.int64]

    def measure(self) -> int:
        self.size_in_stretch[:] = size = self.files.size(self.row)
        return size

    def fetch_into(self, into: NDArray[np.uint8], offset: int) -> Traffic | None:
        with contextlib.suppress(_native.Failure):
            if (file := _native.File(self.files.path(self.row))).stamp()[0] == len(into):
                file.read_into(into, offset)
                return Traffic(len(into), 1)
        return None


@dataclass(slots=True)
class Request:
    file: OpenFile | LooseFile
    offset: int
    size: int
    first_row: int  # that needs it, counted through the pass
    last_row: int
    addresses: NDArray[np.int64]  # of its Stretch
    number: int
    is_done: bool = False


class Stretch(NamedTuple):
    """Some consecutive rows of a pass. The arrays have a column for the record and one for its companion."""

    numbers: NDArray[np.int64]  # of the request that brings it, or -1
    offsets: NDArray[np.int64]  # within that
    sizes: NDArray[np.int64]
    addresses: NDArray[np.int64]  # for each request, 0 until it has arrived. The last one stays 0

    def fetched(self, rows: slice) -> NDArray[np.int64]:
        """A `struct fetched` of csrc/batch/part.h for each row."""
        addresses = self.addresses[self.numbers[rows]]
        return np.where(addresses[..., None], np.stack([addresses + self.offsets[rows], self.sizes[rows]], 2), 0)


class _PartLayout:
    """Where the records of a .rec or a tar lie, and their entries."""

    def __init__(self, part: Part, file: OpenFile) -> None:
        self._offsets, self.file, self._rix = part.offsets, file, part.entry_ranges()
        self._ascending = part.offsets if (part.offsets[1:] > part.offsets[:-1]).all() else np.sort(part.offsets)
        self._longest = SPARSE_MARGIN * part.typical_record_bytes if part.is_sparse else part.size

    def ranges(self, rows: Places) -> Iterator[tuple[int, OpenFile, Ranges]]:
        starts = self._offsets[rows].clip(max=self.file.size)
        following = self._ascending.searchsorted(starts, "right")
        ends = np.where(following < len(self._offsets), self._ascending.take(following, mode="clip"), self.file.size)
        yield RECORD, self.file, (starts, np.minimum(ends, starts + self._longest).clip(max=self.file.size))
        if self._rix:
            file, bounds, rix_rows = self._rix
            entries = rows if rix_rows is None else rix_rows[rows].astype(np.int64)
            yield COMPANION, file, (bounds[entries], bounds[entries + 1])


class FetchPlanner:
    """Turns positions into requests. Making one reads from each .rix."""

    def __init__(self, catalog: Catalog, label_kind: str, longest_request: int) -> None:
        def layout_of(part: Part) -> _PartLayout | None:
            return _PartLayout(part, file) if (file := part.file()) else None

        self._layouts = all_at_once(layout_of, catalog.parts)
        self._loose_files = [part.loose_files(label_kind) for part in catalog.parts]
        self._firsts = np.array(catalog.starts[:-1])
        self._entries = catalog.entries
        self._longest = longest_request - REQUEST_BYTES - _GAP_BYTES

    def rest(self) -> None:
        for layout in filter(None, self._layouts):
            layout.file.rest()

    def plan(
        self, positions: Places, to_read: NDArray[np.bool_], first_row: int, most_bytes: int
    ) -> tuple[Stretch, list[Request]]:
        """The requests are in the order of their need. They take gaps along if that stays within `most_bytes`."""
        positions = self._entries(positions)
        stretch, requests = self._plan(positions, to_read, first_row, _GAP_BYTES)
        if sum(request.size for request in requests) > most_bytes:
            stretch, requests = self._plan(positions, to_read, first_row, 0)
        return stretch, sorted(requests, key=lambda request: request.first_row)

    def _plan(
        self, positions: Places, to_read: NDArray[np.bool_], first_row: int, gap: int
    ) -> tuple[Stretch, list[Request]]:
        numbers = np.full((len(positions), 2), -1)
        stretch = Stretch(numbers, np.zeros_like(numbers), np.zeros_like(numbers), np.zeros(numbers.size + 1, np.int64))
        requests: list[Request] = []
        by_position = np.flatnonzero(to_read)[np.argsort(positions[to_read])]
        cuts = positions[by_position].searchsorted(self._firsts[1:])
        for part, rows in enumerate(np.split(by_position, cuts)):
            if not len(rows):
                continue
            own_rows, layout = positions[rows] - self._firsts[part], self._layouts[part]
            for column, file, ranges in layout.ranges(own_rows) if layout else ():
                self._merge(stretch, requests, column, file, rows, ranges, first_row, gap)
            for column, files in enumerate(self._loose_files[part]):
                for row, own in zip(rows.tolist(), own_rows.tolist(), strict=True) if files else ():
                    assert files
                    loose, numbers[row, column] = LooseFile(files, own, stretch.sizes[row, column, None]), len(requests)
                    need = first_row + row
                    requests.append(Request(loose, 0, UNMEASURED, need, need, stretch.addresses, len(requests)))
        return stretch, requests

    def _merge(
        self,
        stretch: Stretch,
        requests: list[Request],
        column: int,
        file: OpenFile,
        rows: Places,
        ranges: Ranges,
        first_row: int,
        gap: int,
    ) -> None:
        """Adds the requests for one file. What is too long for one is left to the worker."""
        starts, ends = ranges
        usable = np.flatnonzero((ends > starts) & (ends - starts <= self._longest))
        if not len(usable := usable[np.argsort(starts[usable], kind="stable")]):
            return
        starts, ends, rows = starts[usable], ends[usable], rows[usable]
        begins = np.append(True, starts[1:] > ends[:-1] + gap)
        pieces = (starts - starts[begins][np.cumsum(begins) - 1]) // REQUEST_BYTES
        begins[1:] |= pieces[1:] != pieces[:-1]
        heads, numbers = np.flatnonzero(begins), np.cumsum(begins) - 1
        stretch.numbers[rows, column] = len(requests) + numbers
        stretch.offsets[rows, column], stretch.sizes[rows, column] = starts - starts[heads][numbers], ends - starts
        sizes = np.maximum.reduceat(ends, heads) - starts[heads]
        needs = first_row + np.minimum.reduceat(rows, heads), first_row + np.maximum.reduceat(rows, heads)
        for offset, size, first, last in np.stack([starts[heads], sizes, *needs], 1).tolist():
            requests.append(Request(file, offset, size, first, last, stretch.addresses, len(requests)))
