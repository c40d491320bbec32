"""The catalog of a data set: which part holds the record at each position."""

import bisect
import itertools
from collections.abc import Callable, Sequence
from typing import Any, TypeVar

import numpy as np
from numpy.typing import NDArray

from recio._caching import cached_property
from recio._datasets.part import Part
from recio._datasets.record_index import RecordIndex, joined
from recio._errors import Failure, Key, LocatedError, UnsuitableError
from recio._storage.waiting import all_at_once

Result = TypeVar("Result")

# Its objects in Python and in the core, and its paths.
_BYTES_PER_PART = 8192


def name_of(paths: Sequence[object]) -> str:
    return str(paths[0]) + (f" and {len(paths) - 1:,} more" if len(paths) > 1 else "")


class Catalog:
    def __init__(self, parts: list[Part]) -> None:
        self.parts = parts
        self._starts = [0, *itertools.accumulate(map(len, parts))]
        if len(parts) > 1:
            index = joined([part.index for part in parts])
            for part, first in zip(parts, self._starts, strict=False):
                part.index, part.first = index, first

    def __len__(self) -> int:
        return self._starts[-1]

    @property
    def index(self) -> RecordIndex:
        return self.parts[0].index

    @property
    def name(self) -> str:
        return name_of([part.path for part in self.parts])

    @property
    def nbytes(self) -> int:
        return self.index.nbytes + sum(part.nbytes + _BYTES_PER_PART for part in self.parts)

    @cached_property
    def typical_record_bytes(self) -> int:
        return sum(part.typical_record_bytes * len(part) for part in self.parts) // len(self)

    @property
    def is_remote(self) -> bool:
        return any(part.is_remote for part in self.parts)

    def sampled_record_bytes(self) -> int:
        return sum(self.of_each_part(lambda part: part.sampled_record_bytes() * len(part))) // len(self)

    def of_each_part(self, function: Callable[[Part], Result]) -> list[Result]:
        return all_at_once(function, self.parts) if self.is_remote else list(map(function, self.parts))

    @cached_property
    def fingerprint(self) -> str:
        """What identifies the data in a saved state. It survives copying and renaming."""
        crc = 0
        for part in self.parts:
            crc = part.checksum(crc)
        return f"{len(self)}-{crc:08x}"

    def locate(self, position: int) -> tuple[Part, int]:
        """The part and the row there."""
        part = self.parts[bisect.bisect_right(self._starts, position) - 1]
        return part, position - part.first

    def key_at(self, position: int) -> Key:
        part, row = self.locate(position)
        return part.key_at(row)

    def payload(self, position: int) -> bytes:
        part, row = self.locate(position)
        return part.payload(row)

    def keys(self, positions: NDArray[np.int64]) -> NDArray[Any]:
        return self.index.keys.at(positions)

    def positions_with(self, key: Key) -> list[int]:
        # Beside a file with text keys, the index holds numbers as text too.
        found = self.index.keys.rows_with(key) or self.index.keys.rows_with(str(key))
        return [position for position in found if self.key_at(position) == key]

    def first_labels(self) -> NDArray[np.float32]:
        return np.concatenate(self.of_each_part(lambda part: part.first_labels()))

    def classes(self) -> list[str] | None:
        """The class names, if all parts have the same."""
        if (names := self.parts[0].classes()) is None or len(self.parts) == 1:
            return names
        return names if all(self.of_each_part(lambda part: part.classes() == names)) else None

    def error(self, position: int, failure: Failure, remedy: str = "") -> LocatedError:
        part, row = self.locate(position)
        return part.error(row, failure, remedy)

    def unsuitable(self, position: int, problem: str) -> UnsuitableError:
        part, row = self.locate(position)
        path, offset = part.place_of(row)
        return UnsuitableError(problem, path, part.key_at(row), offset)

    def for_core(self) -> tuple[NDArray[np.int64], tuple[Any, ...]]:
        return self.index.offsets, tuple(part.for_core() for part in self.parts)

    def release(self) -> None:
        for part in self.parts:
            part.release()
