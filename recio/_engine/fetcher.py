"""Fetching from slow storage, along the known order and into a window of fixed size.

The scheduler submits jobs that await data. One thread follows it: that plans requests, gives them room in the window,
and supplies each job once its requests have arrived. The other threads only fetch. So no worker waits in a request,
and stopping needs no help from the network. What is not supplied, a worker reads by itself.

The rows are counted on through the epochs, so the next epoch's first ones are at hand when its pass begins.
"""

import contextlib
import itertools
import queue
import threading
import time
import traceback
from collections import deque
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import partial

import numpy as np
from numpy.typing import NDArray

from recio import _native
from recio._engine.config import Config
from recio._engine.fetch_limits import FetchLimits
from recio._engine.fetch_plan import UNMEASURED, FetchPlanner, LooseFile, Request, Stretch
from recio._engine.threads import start_thread, wake_without_preempting
from recio._memory import map_slot
from recio._order.epoch_plan import EpochPlan
from recio._order.orders import Places
from recio._storage.open_file import Traffic
from recio._storage.waiting import reading_while

_ALIGNMENT = 64
# A request cannot be cancelled. One that takes longer ends by itself, and then frees its page.
_PATIENCE_SECONDS = 0.3
_IDLE_SECONDS = 20  # after which threads and connections end, as a loader may have over a hundred of each
# malloc's cache for a thread grows with its age, and goes when it ends. Over a hundred of them made memory creep.
_TASKS_IN_A_LIFE = 64

_Calls = queue.SimpleQueue[Callable[[], object] | None]  # None ends the thread that gets it


@dataclass(slots=True)
class _Page:
    memory: NDArray[np.uint8]
    address: int
    used: int = 0
    last_row: int = 0  # that needs it


class _Pass:
    """The fetching for one plan and those that follow it. Only the following thread changes it."""

    def __init__(self, fetcher: "Fetcher", plan: EpochPlan) -> None:
        self._fetcher, self._limits, self._plan = fetcher, fetcher.limits, plan
        self._unplanned: Iterator[Places] = plan.stretches(self._limits.stretch_steps)
        self._following = itertools.islice(plan.and_following(), 1, None)
        # A pixel cache is filled by the first epoch, and until then it is not known what the next one needs.
        self._awaits_cache, self._first_row_of_epoch = fetcher.has_pixel_cache, 0
        self._stretches: deque[Stretch] = deque()  # with rows that are still to be supplied
        self._waiting: deque[Request] = deque()  # for room
        self._unmeasured: deque[Request] = deque()  # of those
        self._being_measured = 0
        self._under_way: deque[Request] = deque()
        self._pages: list[_Page] = []
        self._jobs: deque[tuple[int, int]] = deque()  # the ticket and the rows of those that await data
        self._planned_rows = self._supplied_rows = self._collected_rows = self._first_row_of_stretch = 0
        self._failure: tuple[int, BaseException] | None = None  # and the first row that it concerns
        self.is_over = False

    def add_job(self, ticket: int, rows: int) -> None:
        self._jobs.append((ticket, rows))

    def collect_job(self, rows: int) -> None:
        self._collected_rows += rows
        self._pages = [page for page in self._pages if page.last_row >= self._collected_rows]

    def finish(self, request: Request, address: int, error: BaseException | None) -> None:
        request.is_done, request.addresses[request.number] = True, address
        if error:
            self.fail(request.first_row, error)

    def set_size(self, request: Request, size: int) -> None:
        request.size = size
        self._being_measured -= 1

    @property
    def has_failed(self) -> bool:
        return self._failure is not None

    def fail(self, row: int, error: BaseException) -> None:
        if not self._failure or row < self._failure[0]:
            self._failure = row, error

    def needs(self, request: Request) -> bool:
        """Asked by the fetching threads."""
        return not self.is_over and not (self._failure and request.first_row >= self._failure[0])

    def advance(self) -> None:
        while not self._failure and self._start_request():
            pass
        while self._jobs and self._supply(*self._jobs[0]):
            self._jobs.popleft()
        while self._unmeasured and self._being_measured < self._limits.threads:
            self._being_measured += 1
            self._fetcher.measure(self, self._unmeasured.popleft())

    def _start_request(self) -> bool:
        if not self._waiting:
            return self._plan_stretch()
        request, limits = self._waiting[0], self._limits
        if request.size == UNMEASURED:
            return False
        if not 0 < request.size <= limits.page_bytes:  # left to the worker
            return bool(self._waiting.popleft())
        if not (
            page := next((each for each in self._pages[-4:] if each.used + request.size <= limits.page_bytes), None)
        ):
            if len(self._pages) == limits.pages:
                return False
            memory = np.frombuffer(self._fetcher.ring.lease(), np.uint8)
            self._pages.append(page := _Page(memory, memory.ctypes.data))
        self._under_way.append(self._waiting.popleft())
        self._fetcher.fetch(self, request, page.memory[page.used : page.used + request.size], page.address + page.used)
        page.used += -(-request.size // _ALIGNMENT) * _ALIGNMENT
        page.last_row = max(page.last_row, request.last_row)
        return True

    def _plan_stretch(self) -> bool:
        # Images in memory need no requests, so the room for those cannot be what limits planning.
        if len(self._stretches) > 2 * self._limits.pages and self._planned_rows >= self._rows_of_jobs():
            return False
        if (places := next(self._unplanned, None)) is None:
            return self._plan_next_epoch()
        half_window = self._limits.pages * self._limits.page_bytes // 2
        to_read = self._fetcher.to_read(positions := self._plan.records(places))
        stretch, requests = self._fetcher.planner.plan(positions, to_read, self._planned_rows, half_window)
        self._stretches.append(stretch)
        self._waiting += requests
        self._unmeasured += [request for request in requests if request.size == UNMEASURED]
        self._planned_rows += len(places)
        return True

    def _plan_next_epoch(self) -> bool:
        """Not before half of this one is used, so that a look at a batch does not fetch small data twice."""
        halfway = (self._first_row_of_epoch + self._planned_rows) // 2
        if self._collected_rows < (self._planned_rows if self._awaits_cache else halfway):
            return False
        if (plan := next(self._following, None)) is None:
            return False
        self._plan, self._unplanned = plan, plan.stretches(self._limits.stretch_steps)
        self._awaits_cache, self._first_row_of_epoch = False, self._planned_rows
        for page in self._pages:  # one request of the next epoch could hold a spent page until its end
            page.used = self._limits.page_bytes
        return True

    def _rows_of_jobs(self) -> int:
        return self._supplied_rows + sum(rows for _, rows in self._jobs)

    def _supply(self, ticket: int, rows: int) -> bool:
        end = self._supplied_rows + rows
        if self._failure and self._failure[0] < end:
            self._fetcher.errors[ticket] = self._failure[1]
            self._fetcher.engine.supply(ticket)
            return True
        while self._under_way and self._under_way[0].is_done:
            self._under_way.popleft()
        if self._under_way and self._under_way[0].first_row < end:
            return False
        while self._planned_rows < end or (self._waiting and self._waiting[0].first_row < end):
            if self._collected_rows < self._supplied_rows:
                return False  # an earlier job will make room
            if self._waiting and self._waiting[0].size == UNMEASURED:
                return False
            if self._waiting:
                self._waiting.popleft()  # records far above the usual size have filled the window
            else:
                self._plan_stretch()
        self._fetcher.engine.supply(ticket, self._take_rows(end), [page.memory for page in self._pages_for(end - rows)])
        return True

    def _pages_for(self, first_row: int) -> Iterator[_Page]:
        return (page for page in self._pages if page.last_row >= first_row)

    def _take_rows(self, end: int) -> NDArray[np.int64]:
        parts = []
        while self._supplied_rows < end:
            stretch, first = self._stretches[0], self._first_row_of_stretch
            parts.append(stretch.fetched(slice(self._supplied_rows - first, end - first)))
            self._supplied_rows += len(parts[-1])
            if self._supplied_rows == first + len(stretch.sizes):
                self._stretches.popleft()
                self._first_row_of_stretch = self._supplied_rows
        return np.concatenate(parts)


class Fetcher:
    """Fetches records from slow storage ahead of the workers.

    The scheduler's thread calls the methods up to `stop`, which any thread may call."""

    def __init__(self, config: Config, engine: _native.Engine, plan: EpochPlan) -> None:
        self.engine, self.to_read = engine, config.to_read
        self.has_pixel_cache = bool(config.pixel_cache)
        self.limits = FetchLimits.of(
            config.catalog, plan.order, plan.shard.world_size, config.batch_size, config.prefetch
        )
        self.planner = FetchPlanner(config.catalog, config.labels.kind, self.limits.page_bytes)
        self.ring = _native.Ring(map_slot, self.limits.page_bytes, self.limits.pages)
        self.errors: dict[int, BaseException] = {}  # by ticket
        self._pass = _Pass(self, plan)
        self._events: _Calls = queue.SimpleQueue()
        self._tasks: _Calls = queue.SimpleQueue()
        self._threads: list[threading.Thread] = []
        self._unfinished_tasks = 0
        self._traffic = self._reported = Traffic()

    def start(self) -> threading.Thread:
        return start_thread("fetch-planner", self._follow)

    def begin(self, plan: EpochPlan) -> None:
        self._events.put(partial(self._begin, plan))

    @property
    def has_failed(self) -> bool:
        running = getattr(self, "_pass", None)  # which goes when the thread ends
        return running is None or running.has_failed

    def add_job(self, ticket: int, rows: int) -> None:
        self._events.put(lambda: self._pass.add_job(ticket, rows))

    def collect_job(self, rows: int) -> Traffic:
        """Frees its room. Returns what has been fetched since the last call."""
        self._events.put(lambda: self._pass.collect_job(rows))
        before, self._reported = self._reported, self._traffic
        return Traffic(self._reported.size - before.size, self._reported.requests - before.requests)

    def stop(self) -> None:
        self._events.put(None)

    def fetch(self, owner: _Pass, request: Request, into: NDArray[np.uint8], address: int) -> None:
        self._start_task(partial(self._fetch, owner, request, into, address))

    def measure(self, owner: _Pass, request: Request) -> None:
        self._start_task(partial(self._measure, owner, request))

    def _start_task(self, task: Callable[[], object]) -> None:
        self._tasks.put(task)
        self._unfinished_tasks += 1
        self._add_thread_if_needed()

    def _add_thread_if_needed(self) -> None:
        if (others := len(self._threads)) < min(self._unfinished_tasks, self.limits.threads):
            # The first one stays for good. So where the system allows no more threads, fewer will do.
            serve = partial(self._serve, self._tasks, _TASKS_IN_A_LIFE if others else None)
            with contextlib.suppress(*(RuntimeError, MemoryError) if others else ()):
                self._threads.append(start_thread(f"fetch-{others}", serve))

    def _replace_thread(self, spent: threading.Thread) -> None:
        spent.join()
        if spent in self._threads:
            self._threads.remove(spent)
            self._add_thread_if_needed()

    def _begin(self, plan: EpochPlan) -> None:
        self._pass.is_over, self._pass = True, _Pass(self, plan)

    def _follow(self) -> None:
        while event := self._next_event():
            try:
                event()
                self._pass.advance()
            except Exception as error:  # it reaches the consumer, who would otherwise wait for ever
                self._pass.fail(0, error)
                self._pass.advance()
        self._pass.is_over = True
        del self._pass  # which refers to this
        self.ring.release()
        self._end_threads()
        self._events = queue.SimpleQueue()
        self.planner.rest()
        del self.planner  # which keeps the files open

    def _next_event(self) -> Callable[[], object] | None:
        with contextlib.suppress(queue.Empty):
            return self._events.get(timeout=_IDLE_SECONDS)
        if not self._unfinished_tasks:
            self._end_threads()
            self.planner.rest()
        return self._events.get()

    def _end_threads(self) -> None:
        for _ in self._threads:
            self._tasks.put(None)
        self._tasks = queue.SimpleQueue()  # a thread that is spent leaves its None behind
        deadline = time.monotonic() + _PATIENCE_SECONDS
        while self._threads:
            self._threads.pop().join(max(deadline - time.monotonic(), 0))

    def _serve(self, tasks: _Calls, most_tasks: int | None) -> None:
        wake_without_preempting()
        for _ in itertools.islice(itertools.count(), most_tasks):
            if not (task := tasks.get()):
                return
            task()
            del task  # it holds a page
        self._events.put(partial(self._replace_thread, threading.current_thread()))

    def _measure(self, owner: _Pass, request: Request) -> None:
        assert isinstance(request.file, LooseFile)
        size = request.file.measure() if owner.needs(request) else 0
        self._events.put(partial(self._finish_measuring, None if owner.is_over else owner, request, size))

    def _finish_measuring(self, owner: _Pass | None, request: Request, size: int) -> None:
        self._unfinished_tasks -= 1
        if owner:
            owner.set_size(request, size)

    def _fetch(self, owner: _Pass, request: Request, into: NDArray[np.uint8], address: int) -> None:
        traffic, failure = None, None
        try:
            with reading_while(partial(owner.needs, request), may_block=True):
                traffic = request.file.fetch_into(into, request.offset) if owner.needs(request) else None
        except Exception as error:
            traceback.clear_frames(error.__traceback__)  # they hold a page
            failure = error
        del into
        self._events.put(partial(self._finish, None if owner.is_over else owner, request, address, traffic, failure))

    def _finish(
        self, owner: _Pass | None, request: Request, address: int, traffic: Traffic | None, error: Exception | None
    ) -> None:
        self._unfinished_tasks -= 1
        if traffic:
            self._traffic = Traffic(self._traffic.size + traffic.size, self._traffic.requests + traffic.requests)
        if owner:
            owner.finish(request, address if traffic else 0, error)
