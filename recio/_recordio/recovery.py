"""Finding the records of a .rec that may be damaged."""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from recio._recordio import frames
from recio._storage.open_file import OpenFile


class IntactRecords(NamedTuple):
    offsets: NDArray[np.int64]
    ids: NDArray[np.uint64]
    gaps: list[range]  # bytes that belong to no intact record


def find_records(file: OpenFile) -> IntactRecords:
    """After damage, the search goes on at the next magic word: no payload holds one at a multiple of four."""
    offsets, ids, start = [np.empty(0, np.int64)], [np.empty(0, np.uint64)], 0
    gaps: list[range] = []
    while start < file.size:
        run_start = start
        for chunk, start in frames.scan(file, run_start):  # noqa: B007
            if len(chunk.offsets):
                offsets.append(chunk.offsets)
                ids.append(chunk.fields["id"].copy())
        if chunk.failure is None:
            break
        if chunk.failure.blames_storage:
            raise chunk.failure.error(file.path, offset=start)
        # A damaged length makes a record seem to cover those behind it.
        if start > run_start and frames.find_record_start(file, int(offsets[-1][-1]) + 4) < start:
            start, offsets[-1], ids[-1] = int(offsets[-1][-1]), offsets[-1][:-1], ids[-1][:-1]
        gap = range(
            gaps.pop().start if gaps and gaps[-1].stop == start else start, frames.find_record_start(file, start + 4)
        )
        gaps.append(gap)
        start = gap.stop
    return IntactRecords(np.concatenate(offsets), np.concatenate(ids), gaps)
