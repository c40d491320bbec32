"""The scheduler: the one owner of a running loader's threads, jobs and memory.

It keeps `prefetch` jobs ahead in the core's queue, and turns the oldest into a batch. That queue's flag is the only
stop signal. No thread refers to the loader, so dropping the loader can stop them.
"""

import os
import threading
import weakref
from collections import deque
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from functools import partial
from typing import Any

import numpy as np
from numpy.typing import NDArray

from recio import _native
from recio._engine import read_ahead
from recio._engine.bad_records import Mending
from recio._engine.batch import Batch
from recio._engine.config import SPARE_SLOTS, Config
from recio._engine.fetcher import Fetcher
from recio._engine.frameworks import hand_over, host_pictures
from recio._engine.geometry import Geometry
from recio._engine.jobs import Job, jobs_from
from recio._engine.labels import BadLabelError
from recio._engine.layout import PLACEMENT, Format, Piece, pieces_of
from recio._engine.meta import OBJECT_BYTES_PER_BYTE, decode_rows
from recio._engine.threads import StoppedError, await_or_abandon, on_loader_thread, start_thread
from recio._errors import Failure, LocatedError, RecioError
from recio._memory import map_slot
from recio._order.epoch_plan import EpochPlan, Position
from recio._storage.open_file import Traffic
from recio._storage.waiting import reading_while
from recio._transforms.pipeline import Callbacks, use_workspace
from recio._wording import counted

_NO_TRAFFIC = Traffic()


@dataclass(slots=True)
class Delivery:
    """A batch, with what is counted and logged when the user gets it."""

    batch: Batch
    position_after: Position
    pieces: Sequence[Piece | list[Piece]]  # of each region
    layout: int
    lengths_and_ids: _native.Memory
    label_bytes: int  # of a row, with its meta
    counters: tuple[int, ...]  # as in _native.COUNTERS
    skipped: Sequence[LocatedError]
    copy_nanoseconds: int = 0
    fetched: Traffic = _NO_TRAFFIC


class Scheduler:
    """Keeps the workers supplied with jobs, and gives their batches in order.

    One thread at a time calls `go_to` and `take`. Any thread may call `stop`, at any moment, and again."""

    def __init__(self, owner: object, config: Config, framework: str | None, ring: _native.Ring | None = None) -> None:
        """It stops when `owner` is dropped, or at exit. No thread starts before the owner holds it."""
        self._config, self._framework = config, framework
        self._ring = ring or config.new_ring(map_slot)
        self._engine = config.new_engine()
        self._map_ring = _native.Ring(map_slot, config.map_bytes, SPARE_SLOTS)
        self._whole_batches = [
            self._pieces_and_sizes(layout, [np.tile(size[::-1], (config.batch_size, 1)) for size in sizes])
            for layout, sizes in enumerate(config.shapes.sizes if config.shapes.stack is True else ())
        ]
        self._converts = bool(framework) or any(each.element_type == "bfloat16" for each in config.formats)
        # Into the next epoch, before its pass begins. Not with steps in Python, which the user may change in between.
        self._runs_on = not config.pipeline.calls_users_steps
        self._threads: list[threading.Thread] = []
        self._read_ahead = read_ahead.Inbox()
        self._fetcher: Fetcher | None = None
        self._upcoming: Iterator[Job] = iter(())
        self._submitted: deque[tuple[int, Job, _native.Lease]] = deque()  # with its ticket and its slot
        self._skipped_this_epoch = 0
        self._plan: EpochPlan | None = None
        self.position: Position | None = None  # where the next batch starts
        self._pid = os.getpid()
        self._finalizer = weakref.finalize(owner, self.stop)

    @property
    def has_stopped(self) -> bool:
        return self._engine.has_stopped()

    @property
    def is_inherited(self) -> bool:
        """Whether its threads run in the parent of this process."""
        return os.getpid() != self._pid and not self._engine.has_stopped()

    def go_to(self, plan: EpochPlan) -> None:
        """Makes this plan's batches the next ones. What was made ahead is kept if it is their start."""
        goes_on = bool(self._plan and self.position and replace(self._plan, start=self.position) == plan)
        # The store may have recovered since the loader stood still.
        goes_on = goes_on and not (self._fetcher and self._fetcher.has_failed)
        if goes_on and self._runs_on:
            return
        if self._config.fetches and not self._fetcher:
            self._fetcher = Fetcher(self._config, self._engine, plan)
        self._plan, self.position = plan, plan.start
        self._begin(plan, keeps_fetched=goes_on and plan.order.foreseeable and not plan.start.place)
        try:
            self._start_threads()
        except (RuntimeError, MemoryError) as error:
            raise RecioError(
                f"cannot start {counted(self._config.threads, 'thread')} ({error!r}). Pass a lower `threads`."
            ) from None

    def take(self) -> Delivery:
        config = self._config
        maps = self._map_ring.lease() if config.map_bytes else None
        if (made := self._next_on_host(maps)) is None:
            raise StoppedError
        delivery, slot = made
        arrays = [
            self._arrays_of(pieces, format, maps if maps and format is config.formats[-1] else slot)
            for format, pieces in zip(config.formats, delivery.pieces, strict=True)
        ]
        if self._converts:
            hand_over(delivery.batch, self._framework)
        self._fill_in(delivery.batch, arrays)
        self.position = delivery.position_after
        return delivery

    def stop(self) -> None:
        # A forked child has none of the threads, and may have a copy of a lock that one of them held.
        if os.getpid() == self._pid:
            self._engine.stop()
            self._shut_down()
            self._finalizer.detach()

    def _arrays_of(self, pieces: Piece | list[Piece], format: Format, memory: _native.Lease) -> Any:
        if isinstance(pieces, list):
            return [self._arrays_of(each, format, memory) for each in pieces]
        array: Any = np.ndarray(pieces.shape, format.storage, memory, pieces.offset)
        return host_pictures(array, format.element_type, self._framework) if self._converts else array

    def _fill_in(self, batch: Batch, arrays: list[Any]) -> None:
        """With those of each region."""
        batch.images = self._config.pipeline.delivered(arrays)
        if self._config.labels.is_picture:
            batch.labels = arrays[-1]

    def _begin(self, plan: EpochPlan, keeps_fetched: bool) -> None:
        keeps_fetched = keeps_fetched and not self._submitted
        self._ring.in_progress = 0
        self._submitted.clear()
        if (first_ticket := self._engine.cancel()) is None:
            raise StoppedError
        self._upcoming = jobs_from(plan, self._config.catalog, self._runs_on)
        if not (fetcher := self._fetcher):
            self._read_ahead.put((plan, first_ticket))
        elif not keeps_fetched:
            fetcher.begin(plan)

    def _start_threads(self) -> None:
        if self._threads:
            return
        for number in range(self._config.threads):
            self._threads.append(start_thread(f"worker-{number}", partial(self._work, _native.Workspace())))
        advise = partial(read_ahead.read_ahead, self._config, self._engine, self._read_ahead)
        fetcher = self._fetcher
        self._threads.append(fetcher.start() if fetcher else start_thread("read-ahead", advise))

    def _work(self, workspace: _native.Workspace) -> None:
        use_workspace(workspace)
        with reading_while(lambda: not self._engine.has_stopped()):
            self._engine.work(workspace, Callbacks(self._config.pipeline, workspace, self._engine.has_stopped))

    def _shut_down(self) -> None:
        """Wakes the threads that wait outside the core, awaits them all, and frees the memory."""
        self._read_ahead.put(None)
        if fetcher := self._fetcher:
            fetcher.stop()
            self._fetcher = None
        self._ring.release()
        self._map_ring.release()
        self._submitted = deque()
        if not on_loader_thread():
            await_or_abandon(self._threads)
            self._threads = []

    def _next_on_host(self, maps: _native.Lease | None = None) -> tuple[Delivery, _native.Lease] | None:
        """The next batch, still without its images, and the slot that holds those. None when no job is left.

        Any maps are written to `maps`, or else to the slot.
        """
        config, engine, submitted, fetcher = self._config, self._engine, self._submitted, self._fetcher
        while len(submitted) <= config.prefetch and (job := next(self._upcoming, None)):
            slot = self._ring.lease()
            submitted.append((engine.submit(job.requests, slot, job.layout, job.key, bool(fetcher)), job, slot))
            if fetcher:
                fetcher.add_job(submitted[-1][0], len(job.positions))
        if not submitted or engine.has_stopped():
            return None
        ticket, job, slot = submitted.popleft()
        self._ring.in_progress = len(submitted)
        if job.step == 0:
            self._skipped_this_epoch = 0

        mending = None
        while collected := engine.collect(ticket, maps or slot):
            failures, rix_mismatches, result = collected
            if fetcher and ticket in fetcher.errors:
                raise fetcher.errors.pop(ticket)
            if failures or rix_mismatches:
                mending = mending or Mending(config, engine, job, self._skipped_this_epoch)
                mending.handle(ticket, {row: Failure.from_core(*each) for row, each in failures}, rix_mismatches)
            if not result:
                continue
            if mending:
                self._skipped_this_epoch += len(mending.skipped)
            delivery = self._delivery(
                mending.mended_job() if mending else job, result, mending.skipped if mending else ()
            )
            if fetcher:
                delivery.fetched = fetcher.collect_job(len(job.positions))
            return delivery, slot
        raise StoppedError

    def _delivery(self, job: Job, result: tuple[Any, ...], skipped: Sequence[LocatedError]) -> Delivery:
        placed, label_memory, width, box_values, lengths_and_ids, meta, counters = result
        rows = len(job.positions)
        try:
            labels = self._config.labels.array(label_memory, (rows, width, box_values), lengths_and_ids)
        except BadLabelError as bad:
            raise self._config.catalog.unsuitable(int(job.positions[bad.row]), bad.problem) from None
        lengths = np.ndarray(rows, np.int64, lengths_and_ids)
        batch = Batch(None, labels, job.mask, rows - job.real_rows, job.keys, job.positions, lengths)
        label_bytes = 4 * width * box_values
        if self._config.labels.keeps_meta:
            sizes = np.frombuffer(lengths_and_ids, np.int64)[2 * rows :]
            batch.meta = decode_rows(self._config.catalog, job.positions, meta, sizes)
            label_bytes += OBJECT_BYTES_PER_BYTE * int(sizes.sum()) // rows
        pieces = self._place(batch, job.layout, placed)
        return Delivery(batch, job.position_after, pieces, job.layout, lengths_and_ids, label_bytes, counters, skipped)

    def _place(self, batch: Batch, layout: int, placed: bytearray) -> Sequence[Piece | list[Piece]]:
        """Gives the batch its sizes and any geometry, and returns its arrays' places."""
        config, rows = self._config, len(batch.keys)
        by_region = np.frombuffer(placed, PLACEMENT).reshape(rows, -1).T if placed else ()
        if config.shapes.stack is not True:
            pieces, sizes = self._pieces_and_sizes(layout, [_as_sizes(each["size"]) for each in by_region])
        elif rows == config.batch_size:
            pieces, sizes = self._whole_batches[layout]
        else:
            pieces, sizes = self._pieces_and_sizes(layout, [each[:rows] for each in self._whole_batches[layout][1]])
        batch.sizes = config.pipeline.delivered([each.copy() for each in sizes])
        if config.gives_geometry:
            geometries = [Geometry(_as_sizes(each["original"]), each["matrix"].copy()) for each in by_region]
            batch.geometry = config.pipeline.delivered(geometries)
        return pieces

    def _pieces_and_sizes(
        self, layout: int, sizes: list[NDArray[np.int64]]
    ) -> tuple[list[Piece | list[Piece]], list[NDArray[np.int64]]]:
        regions = zip(self._config.formats, self._config.layouts[layout], sizes, strict=True)
        return [pieces_of(format, region, self._config.shapes.stack, own) for format, region, own in regions], sizes


def _as_sizes(widths_and_heights: NDArray[np.int32]) -> NDArray[np.int64]:
    return widths_and_heights[:, ::-1].astype(np.int64)
