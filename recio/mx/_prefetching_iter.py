"""PrefetchingIter, and the threads that run other iterators one batch ahead for it."""

import logging
import os
import weakref
from collections.abc import Mapping, Sequence
from concurrent.futures import Future
from dataclasses import dataclass
from functools import partial
from queue import SimpleQueue
from threading import Thread
from typing import Any

import numpy as np

from recio._engine.threads import StoppedError, await_or_abandon, on_loader_thread, start_thread
from recio._errors import RecioError
from recio.mx._errors import MXNetError
from recio.mx._protocol import DataBatch, DataDesc, DataIter

_log = logging.getLogger("recio")

Renamings = Sequence[Mapping[str, str]] | None
_Requests = SimpleQueue[tuple[Any, Future["_Outcome"]] | None]  # an iterator and where its answer goes; None to stop


class PrefetchingIter(DataIter):
    """An iterator that runs each of `iters` in a thread, one batch ahead, and joins their batches into one.

    `rename_data` and `rename_label` hold a mapping from old to new names for each iterator. An iterator's exception
    is raised by the `next` or `reset` that follows it. If neither does, it is logged.
    """

    __module__ = "recio.mx.io"

    def __init__(self, iters: Any, rename_data: Renamings = None, rename_label: Renamings = None) -> None:
        self.iters = list(iters) if isinstance(iters, list | tuple) else [iters]
        self.n_iter, self.rename_data, self.rename_label = len(self.iters), rename_data, rename_label
        if not self.iters:
            raise AssertionError("iters is empty; give at least one iterator")
        for name, renamings in (("rename_data", rename_data), ("rename_label", rename_label)):
            if renamings is not None and (isinstance(renamings, Mapping) or len(renamings) != self.n_iter):
                raise ValueError(f"{name} must be a list with a dict for each of the {self.n_iter} iterators")
        super().__init__(self.provide_data[0][1][0])
        self.current_batch: DataBatch | None = None
        self._has_ended = False
        self._fetcher = _Fetcher()
        weakref.finalize(self, self._fetcher.stop)
        self._fetcher.request(self.iters)

    @property
    def provide_data(self) -> list[Any]:
        return self._descriptions("provide_data", self.rename_data)

    @property
    def provide_label(self) -> list[Any]:
        return self._descriptions("provide_label", self.rename_label)

    def reset(self) -> None:
        """Starts the next epoch, and then raises the exception of the batch that was made ahead, if it had one."""
        discarded = self._fetcher.collect()
        try:
            for iterator in self.iters:
                iterator.reset()
            self._has_ended = False
            self._fetcher.request(self.iters)
        finally:
            _batches_of(discarded)

    def iter_next(self) -> bool:
        if self._has_ended:
            return False
        # Nothing is made ahead after an exception, because it might be the same exception again.
        if not self._fetcher.pending:
            self._fetcher.request(self.iters)
        batches = _batches_of(self._fetcher.collect())
        ended = [batch is None for batch in batches]
        self._has_ended = any(ended)
        if all(ended):
            return False
        if any(ended) or len({batch.pad for batch in batches}) > 1:
            raise AssertionError("the iterators differ in length. Give them the same number of samples and batch size.")
        self.current_batch = DataBatch(
            [array for batch in batches for array in batch.data],
            [array for batch in batches for array in batch.label or ()],
            batches[0].pad,
            batches[0].index,
            provide_data=self.provide_data,
            provide_label=self.provide_label,
        )
        self._fetcher.request(self.iters)
        return True

    def next(self) -> DataBatch:
        if self.iter_next():
            return self._current()
        raise StopIteration

    def getdata(self) -> Any:
        return self._current().data

    def getlabel(self) -> Any:
        return self._current().label

    def getindex(self) -> Any:
        return self._current().index

    def getpad(self) -> Any:
        return self._current().pad

    def __reduce__(self) -> Any:
        raise TypeError("a PrefetchingIter cannot be pickled; pickle what it wraps, and wrap that in each process")

    def _current(self) -> DataBatch:
        if self.current_batch is None:
            raise MXNetError("there is no current batch. Call next() or iter_next() first.")
        return self.current_batch

    def _descriptions(self, attribute: str, renamings: Renamings) -> list[Any]:
        return [
            description if renamings is None else _renamed(description, renamings[number])
            for number, iterator in enumerate(self.iters)
            for description in getattr(iterator, attribute, None) or ()
        ]


@dataclass
class _Outcome:
    """What an iterator's `next` gave: a batch, an exception, or at its end neither."""

    batch: Any = None
    error: BaseException | None = None

    def take_error(self) -> BaseException:
        # Its traceback refers to this. That cycle would keep the PrefetchingIter and its threads until a collection.
        error, self.error = self.error, None
        assert error is not None
        return error

    def log_error(self) -> None:
        # At exit, an ImageRecordIter may be stopped before the PrefetchingIter around it.
        if self.error is not None and not isinstance(self.error, StoppedError):
            _log.error("an iterator failed in a batch that PrefetchingIter was making ahead", exc_info=self.error)


class _Fetcher:
    """A thread for each iterator. An idle one refers to no iterator, so dropping the PrefetchingIter can stop it."""

    def __init__(self) -> None:
        self.pending: list[Future[_Outcome]] = []
        self._queues: list[_Requests] = []
        self._threads: list[Thread] = []
        self._pid = os.getpid()
        self._has_stopped = False

    def request(self, iterators: Sequence[Any]) -> None:
        self._check_running()
        while len(self._threads) < len(iterators):
            requests: _Requests = SimpleQueue()
            self._threads.append(start_thread("prefetch", partial(_serve, requests)))
            self._queues.append(requests)
        futures: list[Future[_Outcome]] = [Future() for _ in iterators]
        for requests, iterator, future in zip(self._queues, iterators, futures, strict=False):
            requests.put((iterator, future))
        self.pending = futures

    def collect(self) -> list[_Outcome]:
        """Awaits what was requested. After Ctrl-C, that is still pending."""
        self._check_running()
        outcomes = [future.result() for future in self.pending]
        self.pending = []
        return outcomes

    def stop(self) -> None:
        if os.getpid() != self._pid:
            return
        self._has_stopped = True
        for requests in self._queues:
            requests.put(None)
        if not on_loader_thread():
            await_or_abandon(self._threads)
        for future in self.pending:
            future.add_done_callback(lambda done: done.result().log_error())

    def _check_running(self) -> None:
        if os.getpid() != self._pid:
            raise RecioError("this PrefetchingIter's threads run in the parent process. Make a new one after the fork.")
        if self._has_stopped:
            raise RecioError("this PrefetchingIter's threads have stopped, because the program is ending.")


def _serve(requests: _Requests) -> None:
    while request := requests.get():
        _fetch(*request)
        del request


def _fetch(iterator: Any, future: Future[_Outcome]) -> None:
    try:
        outcome = _Outcome(iterator.next())
    except StopIteration:
        outcome = _Outcome()
    except BaseException as error:  # also SystemExit, which would end the thread and leave the caller waiting
        outcome = _Outcome(error=error)
    future.set_result(outcome)


def _batches_of(outcomes: Sequence[_Outcome]) -> list[Any]:
    """Each one's batch, or None at its end. It raises the first exception and logs the others."""
    if failed := [outcome for outcome in outcomes if outcome.error is not None]:
        for outcome in failed[1:]:
            outcome.log_error()
        raise failed[0].take_error()
    return [outcome.batch for outcome in outcomes]


def _renamed(description: Any, names: Mapping[str, str]) -> DataDesc:
    name, shape = description
    dtype, layout = getattr(description, "dtype", np.float32), getattr(description, "layout", "NCHW")
    return DataDesc(names.get(name, name), shape, dtype, layout)
