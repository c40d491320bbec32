"""Positions in a data set of one or more files."""

import bisect
import itertools
from collections.abc import Iterator
from typing import Any

import numpy as np
from numpy.typing import NDArray

from recio import _native
from recio._caching import cached_property
from recio._datasets.rec_part import Part
from recio._errors import Failure, LocatedError, UnsuitableError

REQUEST = np.dtype([("file", "<i8"), ("offset", "<i8"), ("rix_row", "<i8"), ("draw", "<i8")])


class Catalog:
    """Maps positions in a data set to the rows of its files."""

    def __init__(self, parts: list[Part]) -> None:
        self.parts = parts
        self._starts = [0, *itertools.accumulate(map(len, parts))]

    def __len__(self) -> int:
        return self._starts[-1]

    @property
    def typical_record_bytes(self) -> int:
        return sum(part.typical_record_bytes * len(part) for part in self.parts) // len(self)

    @cached_property
    def fingerprint(self) -> str:
        """Of the files' sizes and the records' places. It survives copying and renaming."""
        crc = 0
        for part in self.parts:
            crc = _native.crc32c(part.offsets, _native.crc32c(part.size.to_bytes(8, "little"), crc))
        return f"{len(self)}-{crc:08x}"

    def part_number(self, position: int) -> int:
        return bisect.bisect_right(self._starts, position) - 1

    def locate(self, position: int) -> tuple[Part, int]:
        number = self.part_number(position)
        return self.parts[number], position - self._starts[number]

    def error(self, position: int, failure: Failure, remedy: str = "") -> LocatedError:
        part, row = self.locate(position)
        return part.error(row, failure, remedy)

    def unsuitable(self, position: int, problem: str) -> UnsuitableError:
        part, row = self.locate(position)
        return UnsuitableError(problem, part.path, part.key_at(row), int(part.offsets[row]))

    def by_part(self, positions: NDArray[np.int64]) -> Iterator[tuple[int, Any, NDArray[np.int64]]]:
        """For each file concerned: its number, an index into `positions`, and the rows that those are."""
        if len(self.parts) == 1:
            yield 0, slice(None), positions
            return
        numbers = np.searchsorted(self._starts, positions, "right") - 1
        for number in np.unique(numbers).tolist():
            chosen = numbers == number
            yield number, chosen, positions[chosen] - self._starts[number]

    def requests(self, positions: NDArray[np.int64], draws: NDArray[np.int64] | int) -> NDArray[Any]:
        requests = np.empty(len(positions), REQUEST)
        requests["draw"] = draws
        for number, chosen, rows in self.by_part(positions):
            requests["file"][chosen] = number
            requests["offset"][chosen] = self.parts[number].offsets[rows]
            requests["rix_row"][chosen] = self.parts[number].rix_rows_at(rows)
        return requests

    def keys(self, positions: NDArray[np.int64]) -> NDArray[Any]:
        if len(self.parts) == 1:
            return self.parts[0].keys.at(positions)
        found = [(chosen, self.parts[number].keys.at(rows)) for number, chosen, rows in self.by_part(positions)]
        keys = np.empty(len(positions), np.result_type(*(part_keys for _, part_keys in found)))
        for chosen, part_keys in found:
            keys[chosen] = part_keys
        return keys

    def ids(self, positions: NDArray[np.int64]) -> NDArray[np.uint64]:
        ids = np.empty(len(positions), np.uint64)
        for number, chosen, rows in self.by_part(positions):
            ids[chosen] = self.parts[number].header_field("id", rows)
        return ids

    def release(self) -> None:
        for part in self.parts:
            part.release()
