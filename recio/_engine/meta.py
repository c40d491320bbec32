"""A batch's `meta`, from the JSON that the workers have copied out of the records' footers."""

import contextlib
import itertools
from typing import Any

import numpy as np

from recio import _native
from recio._datasets.catalog import Catalog
from recio._errors import LocatedError
from recio._order.orders import Places
from recio._recordio.footer import decode_meta, split_body

# JSON takes about this many times its size as Python objects. Lists of small numbers take the most.
OBJECT_BYTES_PER_BYTE = 12


def decode_rows(
    catalog: Catalog, positions: Places, joined: _native.Memory | None, sizes: Places
) -> list[dict[str, Any]]:
    """A row without meta gets an empty dict."""
    data, rows = bytes(joined or b""), []
    try:
        for start, end in itertools.pairwise([0, *np.cumsum(sizes).tolist()]):
            rows.append(decode_meta(data[start:end]) or {})
    except LocatedError:
        part, row = catalog.locate(int(positions[len(rows)]))
        with part.locating(row):
            raise
    return rows


def sampled_meta_bytes(catalog: Catalog) -> int:
    """The most that the first, the middle and the last record have."""
    most = 0
    for part, row in map(catalog.locate, {0, len(catalog) // 2, len(catalog) - 1}):
        with contextlib.suppress(LocatedError):  # reported in its batch
            most = max(most, len(split_body(part.record(row)[3]).meta))
    return most
