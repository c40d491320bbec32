"""Sources that hold their images. They are read twice, as streams: first the labels, then the samples."""

import itertools
import logging
import pickle
import tempfile
from collections.abc import Iterator
from pathlib import Path
from typing import Any, NamedTuple, Protocol

import numpy as np
from numpy.typing import NDArray

from recio._errors import FormatError, LocatedError
from recio._importers.flags import SourceFlags
from recio._importers.lines import Reporter, shown_labels
from recio._importers.samples import Sample, Source
from recio._importers.value_labels import ValueLabels
from recio._storage.output_files import explained
from recio._wording import counted

_log = logging.getLogger("recio")


class Content(NamedTuple):
    """What an archive holds for one sample, or what is wrong with it."""

    place: str  # as a message names it
    image: bytes = b""
    segmentation: bytes | None = None
    meta: dict[str, Any] | None = None
    problem: str | None = None


class Reader(Protocol):
    """One format of archive, set up for the fields of a first file."""

    description: str  # of the fields that it takes
    fields: str  # all that there are, for a message
    classes: list[str] | None  # the names that the archive gives its label's numbers

    def label_values(self, path: Path) -> Iterator[object]:
        """One for each sample; None where it has none."""

    def contents(self, path: Path, rows: NDArray[np.int64]) -> Iterator[Content]:
        """Those of these samples of the file, which ascend."""


class Archives(Source[tuple[int, Content]]):
    """The samples of several files of one format, whose keys count from 0. An item is a row and its content."""

    def __init__(self, paths: list[Path], reader: Reader, flags: SourceFlags, reporter: Reporter) -> None:
        self._paths, self._reader, self._starts = paths, reader, [0]
        values = reporter.progress(self._label_values(), "reading labels")
        self._labels = ValueLabels(paths[0], values, reader.classes, flags)
        self.classes, self.first_labels = self._labels.classes, self._labels.firsts()
        more = f" and {counted(len(paths) - 1, 'more file')}" * (len(paths) > 1)
        reporter.say(f"{paths[0]}{more}: {reader.description}; {counted(self._starts[-1], 'sample')}")
        if self._labels.are_absent and (flags.columns.labels or flags.columns.tags):
            raise FormatError(f"no sample has that label. It has {reader.fields}; check --label-column.", paths[0])
        if self._labels.are_absent and flags.segmentation is None:
            _log.warning(
                "%s: no labels were found among %s, so every label is 0; --label-column (label_column=) names them",
                *(paths[0], reader.fields),
            )
        for row in sorted({0, self._starts[-1] // 2, self._starts[-1] - 1}):
            labels = self._labels[row]
            reporter.say(f"  key {row}: {labels if isinstance(labels, str) else shown_labels(labels, self.classes)}")

    def items(self, rows: NDArray[np.int64], scratch: Path) -> Iterator[tuple[int, Content]]:
        if (np.diff(rows) > 0).all():
            yield from self._stream(rows)
            return
        # Neither a compressed tar nor Parquet can be read in a random order.
        ascending, offsets = np.sort(rows), np.empty(len(rows), np.int64)
        with explained(scratch), tempfile.TemporaryFile(dir=scratch) as spool:
            for place, item in enumerate(self._stream(ascending)):
                offsets[place] = spool.tell()
                pickle.dump(item, spool)
            for offset in offsets[ascending.searchsorted(rows)]:
                spool.seek(offset)
                yield pickle.load(spool)

    def sample(self, item: tuple[int, Content]) -> Sample:
        row, content = item
        if content.problem:
            raise FormatError(content.problem)
        if isinstance(labels := self._labels[row], str):
            raise FormatError(f"{labels}. Check --label-column and --classes.")
        return Sample(row, labels, content.image, content.segmentation, content.meta)

    def blame(self, item: tuple[int, Content], error: LocatedError) -> LocatedError:
        path = self._paths[np.searchsorted(self._starts, item[0], "right") - 1]
        return type(error)(f"{item[1].place}: {error.args[0]}", path)

    def _label_values(self) -> Iterator[object]:
        count = 0
        for path in self._paths:
            for value in self._reader.label_values(path):
                count += 1
                yield value
            self._starts.append(count)
        if not count:
            raise FormatError("it holds no samples. Check the path.", self._paths[0])

    def _stream(self, rows: NDArray[np.int64]) -> Iterator[tuple[int, Content]]:
        cuts = itertools.pairwise(rows.searchsorted(self._starts))
        for path, start, (first, end) in zip(self._paths, self._starts, cuts, strict=False):
            contents = self._reader.contents(path, rows[first:end] - start)
            for row in rows[first:end]:
                if (content := next(contents, None)) is None:
                    raise FormatError("the file has changed while it was being packed. Pack it again.", path)
                yield int(row), content
