"""Which records an mx.io iterator reads, and in which order."""

import contextlib
import re
import warnings
from pathlib import Path

import numpy as np

from recio._data.catalog import Catalog
from recio._data.rec_part import RecPart
from recio._order.orders import Order, Places, permuted
from recio._recordio.idx import read_idx
from recio._recordio.opening import open_rec, scan_index
from recio._storage.urls import refuse_url
from recio.mx._errors import MXNetError
from recio.mx._settings import Settings, require


def open_catalog(path_imgrec: str, path_imgidx: str) -> Catalog:
    """In the order of the files. Only an index that is named selects records."""
    refuse_url(path_imgrec, "recio.Loader reads URLs.")
    paths = [path for pattern in path_imgrec.split(";") if pattern for path in _matching(Path(pattern))]
    require(paths, "path_imgrec names no file")
    if not path_imgidx:
        return Catalog([RecPart(path, scan_index(open_rec(path, path))) for path in paths])
    require(len(paths) == 1, "path_imgidx can index only one file, and path_imgrec names several")
    keys, offsets = read_idx(Path(path_imgidx))
    offsets, rows = np.unique(offsets, return_index=True)
    return Catalog([RecPart(paths[0], (keys[rows], offsets))])


def _matching(pattern: Path) -> list[Path]:
    if pattern.is_dir():
        files = (path for path in pattern.iterdir() if path.is_file() and path.name[0] != ".")
        return sorted(
            path for path in files if path.suffix not in (".idx", ".rix", ".lst", ".txt") and path.name != "property"
        )
    if not pattern.exists() and pattern.parent.is_dir():
        with contextlib.suppress(re.error):
            return sorted(path for path in pattern.parent.iterdir() if re.fullmatch(pattern.name, path.name)) or [
                pattern
            ]
    return [pattern]


def own_part(catalog: Catalog, settings: Settings, by_count: bool) -> range:
    """With an index the parts have equal counts, and without one equal bytes."""
    cuts = np.arange(settings.num_parts + 1)
    if by_count:
        bounds = np.minimum(cuts * -(-len(catalog) // settings.num_parts), len(catalog))
    else:
        starts = np.cumsum([0, *(part.size for part in catalog.parts)])
        offsets = np.concatenate([part.offsets + start for part, start in zip(catalog.parts, starts, strict=False)])
        bounds = np.searchsorted(offsets, cuts * (-(-int(starts[-1]) // (4 * settings.num_parts)) * 4))
    sizes = np.diff(bounds)
    if not sizes[settings.part_index]:
        raise MXNetError(
            f"part {settings.part_index} of {settings.num_parts} has no records. Lower num_parts.",
            catalog.parts[0].path,
        )
    if sizes.min() != sizes.max():
        warnings.warn(
            f"the parts have {sizes.min()} to {sizes.max()} records, so ranks may take different numbers of steps and "
            "stall. Fix the number of steps an epoch, or use recio.Loader with `shard`.",
            stacklevel=5,
        )
    return range(*bounds[settings.part_index : settings.part_index + 2])


class Passes(Order):
    """The endless sequence of passes over a part. Each takes `period` places; any beyond its records start over."""

    repeats = True

    def __init__(self, part: range, period: int, shuffle_key: int | None) -> None:
        super().__init__(2**62)
        self._part, self._period, self._shuffle_key = part, period, shuffle_key

    def records(self, key: int, places: Places) -> Places:
        passes, rows = np.divmod(places, self._period)
        rows %= len(self._part)
        if self._shuffle_key is not None:
            rows = permuted(rows, len(self._part), self._shuffle_key, passes)
        return np.asarray(rows + self._part.start)
