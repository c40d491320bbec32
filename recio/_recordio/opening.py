"""Opening a .rec, and finding or checking its index."""

from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from recio._errors import REBUILD_INDEX, FormatError
from recio._recordio import frames
from recio._recordio.idx import Index
from recio._storage.open_file import OpenFile
from recio._storage.remote_file import open_file
from recio._storage.urls import Place

RECORDS_CHECKED_AT_OPEN = 16


class Sampled(NamedTuple):
    """What a few records of a file showed."""

    sizes: dict[int, int]  # by offset
    most_labels: int
    first_labels: frozenset[float]
    has_gaps: bool  # one does not end where the index's next line, or the file, says


def sampled_rows(offsets: NDArray[np.int64], count: int = RECORDS_CHECKED_AT_OPEN) -> list[int]:
    """Evenly spaced, and the last one in the file."""
    spread = np.linspace(0, len(offsets) - 1, count).astype(int).tolist()
    return sorted({int(offsets.argmax()), *spread})


def open_rec(absolute_path: Place, path: Place) -> OpenFile:
    """Errors name the file as the user did."""
    file = open_file(absolute_path, path)
    if file.size == 0:
        raise FormatError("the file is empty. Copy or pack it again.", path, offset=0)
    if (start := file.read(0, len(frames.MAGIC))) != frames.MAGIC:
        problem = f"this is not a RecordIO file: it starts with {start!r}. `recio pack` makes one from images."
        raise FormatError(problem, path, offset=0)
    return file


def scan_index(file: OpenFile) -> Index:
    offsets, ids = [], []
    for chunk, end in frames.scan(file):
        if chunk.failure:
            raise chunk.failure.error(file.path, offset=end)
        offsets.append(chunk.offsets)
        ids.append(chunk.fields["id"].copy())
    return frames.keys_from_ids(np.concatenate(ids)), np.concatenate(offsets)


def check_index(
    file: OpenFile, keys: NDArray[Any], offsets: NDArray[np.int64], count: int = RECORDS_CHECKED_AT_OPEN
) -> Sampled:
    """Refuses a truncated file and a foreign index, but not a few damaged records, which may be skipped."""
    last = int(offsets.argmax())
    sizes, failures, most_labels, has_gaps = {}, {}, 1, False
    first_labels = set()
    frames.expect_summaries(file, offsets[rows := sampled_rows(offsets, count)])
    for row in rows:
        _, fields, failure = frames.summarize(file, offsets[row : row + 1])
        offset = int(offsets[row])
        if not failure:
            sizes[offset] = int(fields["end"][0]) - offset
            has_gaps |= offset + sizes[offset] not in (*offsets[row + 1 : row + 2].tolist(), file.size)
            most_labels = max(most_labels, int(fields["label_count"][0]))
            first_labels.add(float(fields["label"][0]))
        elif failure.blames_storage:  # the sizes decide an order, on which all ranks must agree
            raise failure.error(file.path, keys[row].item(), offset)
        else:
            failures[row] = failure
    misplaced = [row for row, failure in failures.items() if failure.name == "NO_RECORD"]
    # Offset 0 fits any file, so it is no evidence.
    if len(misplaced) >= max(len(sizes), 1):
        row = misplaced[0]
        problem = f"no record starts here, so {file.path.with_suffix('.idx').name} belongs to another file."
        raise FormatError(f"{problem} {REBUILD_INDEX}.", file.path, keys[row].item(), int(offsets[row]))
    if last in failures and (failures[last].name == "FILE_ENDS" or not sizes):
        raise failures[last].error(file.path, keys[last].item(), int(offsets[last]))
    return Sampled(sizes, most_labels, frozenset(first_labels), has_gaps)
