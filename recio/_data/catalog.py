"""The catalog of a data set: which part holds the record at each position.

The records of all parts, one part after another, are its entries. A subset is an array of entries, and other labels are
a column that stands in for the parts' own. So neither touches the parts, which catalogs share.
"""

import bisect
import contextlib
import copy
import itertools
from collections.abc import Callable, Iterable, Iterator, Sequence
from typing import Any, TypeVar

import numpy as np
from numpy.typing import NDArray

from recio import _native
from recio._caching import cached_property
from recio._data.labels import Labels
from recio._data.part import CorePart, Part
from recio._data.record_index import ConsecutiveKeys, ListedKeys, joined_keys
from recio._errors import Failure, Key, LocatedError, UnsuitableError, passing_bad_records
from recio._progress_bars import progress_bar
from recio._recordio.frames import ImageFields, Label
from recio._storage.waiting import all_at_once, each_in_turn_or_at_once

Result = TypeVar("Result")
Positions = NDArray[np.int64]

# Its objects in Python and in the core, and its paths.
_BYTES_PER_PART = 8192
_HEADERS_AT_ONCE = 64


def name_of(paths: Sequence[object]) -> str:
    return str(paths[0]) + (f" and {len(paths) - 1:,} more" if len(paths) > 1 else "")


class Catalog:
    def __init__(
        self,
        parts: list[Part],
        selection: Positions | None = None,
        new_labels: list[Labels | None] | None = None,
        label_rows: Positions | None = None,
    ) -> None:
        """`selection` has each position's entry, and `label_rows` its row in its part's column of `new_labels`."""
        self.parts, self.selection, self.label_rows = parts, selection, label_rows
        self.new_labels = new_labels or [None] * len(parts)
        self.starts = [0, *itertools.accumulate(map(len, parts))]
        self.is_relabelled = False  # by the user

    def __len__(self) -> int:
        return self.starts[-1] if self.selection is None else len(self.selection)

    @property
    def name(self) -> str:
        return name_of([part.path for part in self.parts])

    @property
    def nbytes(self) -> int:
        held = [
            *(part.index for part in self.parts),
            *self.new_labels,
            self.selection,
            self.label_rows,
            vars(self).get("_headers"),
        ]
        shared = sum({id(each): each.nbytes for each in held if each is not None}.values())
        joined = 0 if self._shares_index else self._keys.nbytes
        return shared + joined + sum(part.nbytes + _BYTES_PER_PART for part in self.parts)

    @cached_property
    def typical_record_bytes(self) -> int:
        return sum(part.typical_record_bytes * len(part) for part in self.parts) // self.starts[-1]

    @property
    def size(self) -> int:
        """In bytes. A subset counts its share."""
        return sum(part.size for part in self.parts) * len(self) // self.starts[-1]

    @property
    def sampled_label_count(self) -> int:
        pairs = zip(self.parts, self.new_labels, strict=True)
        return max(new.width if new else part.sampled_label_count for part, new in pairs)

    @property
    def is_remote(self) -> bool:
        return any(part.is_remote for part in self.parts)

    @cached_property
    def repeats(self) -> bool:
        """Whether several positions have one record."""
        return self.selection is not None and int(np.count_nonzero(np.bincount(self.selection))) < len(self)

    @cached_property
    def classes(self) -> list[str] | None:
        """The parts' own, if they agree. Whoever matches them by name or gives new labels sets this."""
        names = self.parts[0].classes()
        return names if names and all(part.classes() == names for part in self.parts[1:]) else None

    @cached_property
    def fingerprint(self) -> str:
        """What identifies the data in a saved state. It survives copying and renaming."""
        crc = 0
        for part in self.parts:
            crc = part.checksum(crc)
        if self.selection is not None:
            crc = _native.crc32c(self.selection, crc)
        return f"{len(self)}-{_native.crc32c(self.first_labels(), crc) if self.is_relabelled else crc:08x}"

    def sampled_record_bytes(self) -> int:
        return sum(self.of_each_part(lambda part: part.sampled_record_bytes() * len(part))) // self.starts[-1]

    def of_each_part(self, function: Callable[[Part], Result]) -> list[Result]:
        return all_at_once(function, self.parts) if self.is_remote else list(map(function, self.parts))

    def subset(self, positions: Positions) -> "Catalog":
        label_rows = None if self.label_rows is None else self.label_rows[positions]
        catalog = Catalog(self.parts, self.entries(positions), self.new_labels, label_rows)
        catalog.classes, catalog.is_relabelled = self.classes, self.is_relabelled
        return catalog

    def with_labels(self, labels: Labels, is_by_user: bool = False) -> "Catalog":
        catalog = Catalog(self.parts, self.selection, [labels] * len(self.parts), np.arange(len(self)))
        catalog.classes, catalog.is_relabelled = labels.classes, is_by_user or self.is_relabelled
        return catalog

    def closed_twin(self) -> "Catalog":
        """The same data set, which opens its files only when it is read."""
        twin = copy.copy(self)
        twin.parts = [part.closed_twin() for part in self.parts]
        return twin

    # ---- From positions to parts ----

    def entries(self, positions: Any) -> Any:
        return positions if self.selection is None else self.selection[positions]

    def locate(self, position: int) -> tuple[Part, int]:
        """The part and the row there."""
        number = bisect.bisect_right(self.starts, entry := int(self.entries(position))) - 1
        return self.parts[number], entry - self.starts[number]

    def by_part(self) -> Iterator[tuple[int, Positions, Positions]]:
        """Each part's number, its positions, and their rows in it, which ascend."""
        positions = np.arange(len(self)) if self.selection is None else np.argsort(self.selection, kind="stable")
        entries = self.entries(positions)
        for number, (start, end) in enumerate(itertools.pairwise(entries.searchsorted(self.starts))):
            if end > start:
                yield number, positions[start:end], entries[start:end] - self.starts[number]

    def gathered(self, values_of: Callable[[Part, list[int]], Iterable[Any]]) -> list[Any]:
        """A value for each position, from a function of a part and some of its rows."""
        found: list[Any] = [None] * len(self)
        for number, positions, rows in self.by_part():
            values = iter(values_of(self.parts[number], rows.tolist()))
            for position in positions.tolist():
                try:
                    found[position] = next(values)
                except LocatedError as error:
                    raise self.blamed(position, error) from None
        return found

    def spread(self, count: int) -> list[int]:
        """Evenly spaced positions, as records that are sorted can look alike by chance."""
        return list(np.unique(np.linspace(0, len(self) - 1, min(count, len(self))).astype(int)).tolist())

    def sampled(self, count: int, read: Callable[[int], Result]) -> list[Result]:
        """What it gives for some positions, without the bad records."""

        def found_at(position: int) -> list[Result]:
            with passing_bad_records():
                return [read(position)]
            return []

        positions = self.spread(count)
        return list(
            itertools.chain(*(all_at_once(found_at, positions) if self.is_remote else map(found_at, positions)))
        )

    # ---- Records ----

    def record(self, position: int) -> ImageFields:
        part, row = self.locate(position)
        with self.locating(position):
            label, *others = part.record(row)
        new = self._new_label(position)
        return (label if new is None else new, *others)  # type: ignore[return-value]

    def label(self, position: int) -> Label:
        part, row = self.locate(position)
        with self.locating(position):
            return part.label(row) if (new := self._new_label(position)) is None else new

    def first_labels(self) -> NDArray[np.float32]:
        def of_part(own: tuple[int, Positions, Positions]) -> None:
            number, positions, rows = own
            if (new := self.new_labels[number]) and self.label_rows is not None:
                found[positions] = new.firsts()[self.label_rows[positions]]
            else:
                found[positions] = self.parts[number].first_labels()[rows]

        if self.selection is None and self.label_rows is None:
            return np.concatenate(self.of_each_part(lambda part: part.first_labels()))
        found = np.empty(len(self), np.float32)
        all_at_once(of_part, list(self.by_part())) if self.is_remote else list(map(of_part, self.by_part()))
        return found

    def sizes(self, is_upright: bool = True) -> NDArray[np.int64]:
        """Each image's height and width. Both are 0 for a bad record."""
        headers = self._headers
        return np.where((headers[:, 2:] > 4) & is_upright, headers[:, :2], headers[:, 1::-1]).astype(np.int64)

    @cached_property
    def _headers(self) -> NDArray[np.int32]:
        found, unknown = np.zeros((len(self), 3), np.int32), list[Positions]()
        for number, positions, rows in self.by_part():
            if (known := self.parts[number].known_headers()) is None:
                unknown += np.array_split(positions, -(-len(positions) // _HEADERS_AT_ONCE))
            else:
                found[positions] = known[rows]

        def read(positions: Positions) -> None:
            for position in positions.tolist():
                part, row = self.locate(position)
                with passing_bad_records(), self.locating(position):
                    found[position] = part.header(row)
            bar.update(len(positions))

        options: dict[str, Any] = {"desc": "sizes", "leave": False, "delay": 1}
        with progress_bar(unit="images", quiet=not unknown, total=sum(map(len, unknown)), **options) as bar:
            is_streamed = any(part.is_streamed for part in self.parts)
            list(map(read, unknown)) if is_streamed else each_in_turn_or_at_once(read, unknown)
        return found

    def keys(self, positions: Positions) -> NDArray[Any]:
        return self._keys.at(self.entries(positions))

    def key_at(self, position: int) -> Key:
        part, row = self.locate(position)
        return part.key_at(row)

    def positions_with(self, key: Key) -> list[int]:
        # Beside a file with text keys, the index holds numbers as text too.
        found = self._keys.rows_with(key) or self._keys.rows_with(str(key))
        if self.selection is not None:
            found = np.flatnonzero(np.isin(self.selection, found)).tolist()
        return [position for position in found if self.key_at(position) == key]

    # ---- Errors ----

    def blamed(self, position: int, error: LocatedError) -> LocatedError:
        """The error with the record's place, unless it has one."""
        part, row = self.locate(position)
        return error if error.path else part.blamed(row, error)

    @contextlib.contextmanager
    def locating(self, position: int) -> Iterator[None]:
        try:
            yield
        except LocatedError as error:
            raise self.blamed(position, error) from None

    def error(self, position: int, failure: Failure, remedy: str = "") -> LocatedError:
        path = self.locate(position)[0].path if failure.concerns_whole_file else None
        error = self.blamed(position, failure.error(path, remedy=remedy))
        error.__cause__ = failure.cause  # also hides the context, which is internal
        return error

    def unsuitable(self, position: int, problem: str) -> LocatedError:
        return self.blamed(position, UnsuitableError(problem))

    # ---- The core ----

    def refuse_unloadable(self) -> None:
        if not len(self):
            raise ValueError(f"this subset of {self.name} is empty, so there is nothing to load. Check its mask.")
        if part := next((part for part in self.parts if part.is_streamed), None):
            raise UnsuitableError(
                "its images can only be read in their order, as they lie in a compressed tar or in Parquet. Pack them "
                "with `recio pack SOURCE OUT.rec` (recio.pack), and load that.",
                part.path,
            )

    def for_core(self, label_kind: str, keeps_meta: bool) -> tuple[CorePart, ...]:
        described = (part.for_core(label_kind, keeps_meta) for part in self.parts)
        return tuple(
            each._replace(labels=new.for_core(), is_relabelled=True) if new else each
            for each, new in zip(described, self.new_labels, strict=True)
        )

    def release(self) -> None:
        for part in self.parts:
            part.release()

    def _new_label(self, position: int) -> Label | None:
        if self.label_rows is None:
            return None
        new = self.new_labels[bisect.bisect_right(self.starts, self.entries(position)) - 1]
        return new[self.label_rows[position]] if new else None

    @cached_property
    def _shares_index(self) -> bool:
        index = self.parts[0].index
        return all(part.index is index and part.first == at for part, at in zip(self.parts, self.starts, strict=False))

    @cached_property
    def _keys(self) -> ConsecutiveKeys | ListedKeys:
        return self.parts[0].index.keys if self._shares_index else joined_keys([part.keys() for part in self.parts])
