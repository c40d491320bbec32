"""Whether a loader fetches ahead into memory, and how much memory and how many threads that may take."""

import contextlib
import random
import resource
import statistics
import warnings
from typing import NamedTuple

from recio import _native
from recio._cpus import cpus_of
from recio._data.catalog import Catalog
from recio._engine.fetch_plan import REQUEST_BYTES, SPARSE_MARGIN
from recio._errors import LocatedError
from recio._launchers import number_in
from recio._order.orders import Order
from recio._storage.urls import Url

# An SSD answers in a fraction of this, and follows advice to read ahead. A FUSE mount does neither.
_SLOW_READ_NANOSECONDS = 2_000_000
_PROBES = 5
_LEAST_PAGE_BYTES = 8 << 20
# At 100 ms a request, this many give about 1 GB/s.
_MOST_THREADS, _LEAST_WINDOW_BYTES = 128, 256 << 20
# One window of the order is in use and the next is on its way. Pages are not filled to their ends.
_ORDER_WINDOWS = 2.4
_WITH_RIX, _WITH_UNFILLED_PAGES = 1.04, 1.3
_STRETCH_BYTES, _MOST_STRETCH_ROWS = 32 << 20, 4096
# The client's buffers for a connection, a thread's stack, and with a disk cache the blocks of a request.
_BYTES_PER_THREAD, _CACHE_BYTES_PER_THREAD = 3 << 19, REQUEST_BYTES + (1 << 20)
# The client runs a thread for each CPU, and malloc keeps for each what it once needed.
_CLIENT_BYTES, _BYTES_PER_CLIENT_THREAD = 32 << 20, 2 << 20
_PLANNING_BYTES_PER_ROW, _PLANNING_BYTES_PER_REQUEST, _LAYOUT_BYTES_PER_RECORD = 256, 400, 16


class FetchLimits(NamedTuple):
    page_bytes: int
    pages: int  # they make up the window
    stretch_steps: int  # planned at once, unless the order has windows
    threads: int
    nbytes: int  # all that fetching takes

    @classmethod
    def of(cls, catalog: Catalog, order: Order, world_size: int, batch_size: int, prefetch: int) -> "FetchLimits":
        data_bytes = sum(
            SPARSE_MARGIN * part.typical_record_bytes * len(part) if part.is_sparse else part.likely_bytes
            for part in catalog.parts
        )
        row_bytes = max(data_bytes / catalog.starts[-1], 1) * _WITH_RIX
        rows = _ORDER_WINDOWS * order.window / world_size + (prefetch + 2) * batch_size
        wanted = rows * row_bytes if order.window else rows * row_bytes + _LEAST_WINDOW_BYTES
        page_bytes = max(_LEAST_PAGE_BYTES, REQUEST_BYTES + 4 * int(row_bytes))
        needed = 2 * _WITH_UNFILLED_PAGES * row_bytes * max(len(order), len(catalog))  # this epoch and the next
        pages = int(min(max(wanted, _LEAST_WINDOW_BYTES / 4), needed) // page_bytes) + 2
        stretch_rows = min(_STRETCH_BYTES // row_bytes, _MOST_STRETCH_ROWS)

        descriptors = resource.getrlimit(resource.RLIMIT_NOFILE)[0]
        threads = max(min(_MOST_THREADS, descriptors // 8 if descriptors > 0 else _MOST_THREADS), 2)
        window_bytes = pages * page_bytes
        in_flight = min(threads * (_BYTES_PER_THREAD + _has_cache(catalog) * _CACHE_BYTES_PER_THREAD), 3 * window_bytes)
        planned_rows = min(window_bytes / row_bytes + order.window / world_size + _MOST_STRETCH_ROWS, len(order))
        planning = planned_rows * (_PLANNING_BYTES_PER_ROW + 2 * _PLANNING_BYTES_PER_REQUEST)
        client = _CLIENT_BYTES + _client_threads(catalog) * _BYTES_PER_CLIENT_THREAD
        nbytes = window_bytes + in_flight + client + planning + catalog.starts[-1] * _LAYOUT_BYTES_PER_RECORD
        return cls(page_bytes, pages, max(int(stretch_rows) // batch_size, 1), threads, int(nbytes))


def is_slow(catalog: Catalog) -> bool:
    """Whether it is remote, or a few records at random take long to read. On cached files that costs microseconds."""
    if catalog.is_remote:
        return True
    times = []
    for part, row in map(catalog.locate, random.SystemRandom().choices(range(len(catalog)), k=_PROBES)):
        with contextlib.suppress(_native.Failure, LocatedError):  # reported in its batch
            if file := part.file():
                times.append(file.native.read_into(bytearray(1), int(part.offsets[row])))
            elif images := part.loose_files("")[0]:
                times.append(_native.File(images.path(row)).read_into(bytearray(1), 0))
    return len(times) > _PROBES // 2 and statistics.median_low(times) >= _SLOW_READ_NANOSECONDS


def warn_of_single_requests(catalog: Catalog, order: Order) -> None:
    if catalog.is_remote and not order.window and order.name != Order.name and not _has_cache(catalog):
        warnings.warn(
            f"{catalog.name}: this order takes records from anywhere, so it costs up to two requests for each: "
            f'{2 * len(order):,} an epoch. Use shuffle="stream", or keep what is fetched with '
            "RecordFile(..., cache=FOLDER).",
            stacklevel=3,
        )


def _client_threads(catalog: Catalog) -> int:
    return (number_in("TOKIO_WORKER_THREADS") or cpus_of(0)) if catalog.is_remote else 0


def _has_cache(catalog: Catalog) -> bool:
    return any(isinstance(part.path, Url) and part.path.store.cache for part in catalog.parts)
