"""A batch's `meta`, from what the workers have copied out of the records, or from a table's columns."""

import itertools
from typing import Any

import numpy as np

from recio import _native
from recio._data.catalog import Catalog
from recio._errors import LocatedError
from recio._order.orders import Places
from recio._recordio.footer import split_body

# JSON takes about this many times its size as Python objects. Lists of small numbers take the most.
OBJECT_BYTES_PER_BYTE = 12


def decode_rows(
    catalog: Catalog, positions: Places, joined: _native.Memory | None, sizes: Places
) -> list[dict[str, Any]]:
    """A row without meta gets an empty dict."""
    data, rows = bytes(joined or b""), []
    pieces = itertools.pairwise([0, *np.cumsum(sizes).tolist()])
    try:
        for position, (start, end) in zip(positions.tolist(), pieces, strict=True):
            part, row = catalog.locate(position)
            rows.append(part.meta_from(row, data[start:end]) or {})
    except LocatedError as error:
        raise catalog.blamed(int(positions[len(rows)]), error) from None
    return rows


def sampled_meta_bytes(catalog: Catalog) -> int:
    """The most that the first, the middle and the last record have."""
    return max(catalog.sampled(3, lambda position: len(split_body(catalog.record(position)[3]).meta)), default=0)
