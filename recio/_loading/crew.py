"""The threads of a loader. None of them refers to the loader, so dropping it can stop them."""

from __future__ import annotations

import functools
import os
import threading
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from recio import _native
from recio._errors import Failure, RecioError
from recio._format.catalog import Catalog
from recio._imaging.fallback import UndecodableError, decode_with_pillow
from recio._imaging.pipeline import Pipeline
from recio._loading.read_ahead import ReadAhead


class Outcome(NamedTuple):
    """What became of the rows of one job."""

    first_labels: NDArray[np.float32]
    lengths: NDArray[np.uint32]
    vectors: dict[int, NDArray[np.float32]]
    failures: dict[int, Failure]
    rix_mismatches: list[int]
    counters: dict[str, int]


class Crew:
    def __init__(
        self,
        catalog: Catalog,
        pipeline: Pipeline,
        size: tuple[int, int],
        all_labels: bool,
        threads: int,
        read_ahead: ReadAhead,
    ) -> None:
        self._catalog = catalog
        self._read_ahead = read_ahead
        self.pid = os.getpid()
        files = [(part.file(), part.rix()) for part in catalog.parts]
        descriptors = tuple(
            (file.fd, rix.file.fd, rix.column_at["starts"]) if rix else (file.fd, -1, 0) for file, rix in files
        )
        engine = _native.new_engine(pipeline.native(), *size, all_labels, descriptors)
        self._engine: _native.Engine | None = engine
        self._threads: list[threading.Thread] = []
        try:
            for number in range(threads):
                self._start(f"recio-worker-{number}", functools.partial(_work, _native.new_worker(engine), files))
            self._start("recio-read-ahead", read_ahead.run)
        except BaseException as error:
            self.stop()
            if isinstance(error, RuntimeError | MemoryError):
                raise RecioError(f"cannot start {threads} threads ({error!r}). Pass a lower `threads`.") from None
            raise

    @property
    def running(self) -> bool:
        return self._engine is not None

    def submit(self, records: NDArray[np.int64], images: NDArray[Any], key: int, urgent: bool = False) -> int:
        requests = self._catalog.requests(records)
        return _native.submit(self._running_engine(), requests, images.view(np.uint8), key, urgent)

    def collect(self, ticket: int) -> Outcome:
        collected = _native.collect(self._running_engine(), ticket)
        if collected is None:
            raise _stopped()
        first_labels, lengths, vectors, failures, mismatches, counters = collected
        return Outcome(
            np.frombuffer(first_labels, np.float32),
            np.frombuffer(lengths, np.uint32),
            {row: np.frombuffer(values, np.float32) for row, values in vectors},
            {row: Failure(*details) for row, details in failures},
            mismatches,
            counters,
        )

    def stop(self) -> None:
        # A forked child has none of the threads, and may have a copy of a lock that one of them held.
        if os.getpid() != self.pid:
            return
        engine, self._engine = self._engine, None
        if engine is None:
            return
        _native.stop(engine)
        self._read_ahead.stop()
        # The garbage collector can call this on a worker, which others may be waiting for.
        if threading.current_thread() not in self._threads:
            for thread in self._threads:
                thread.join()

    def _start(self, name: str, target: Any) -> None:
        thread = threading.Thread(target=target, name=name, daemon=True)
        thread.start()
        self._threads.append(thread)

    def _running_engine(self) -> _native.Engine:
        if (engine := self._engine) is None:
            raise _stopped()
        return engine


def _stopped() -> RecioError:
    return RecioError("the loader was closed, or began another pass, while this one was waiting for a batch")


def _work(worker: _native.Worker, files_to_keep_open: object) -> None:
    reserve = functools.partial(_native.reserve, worker)
    while _native.work(worker):
        try:
            _native.deliver(worker, decode_with_pillow(_native.declined_image(worker), reserve))
        except UndecodableError as reason:
            _native.give_up(worker, str(reason))
        except MemoryError:
            _native.give_up(worker, None)
        except Exception as error:  # a worker that died would leave the consumer waiting
            _native.give_up(worker, f"decoding failed ({error!a})")
