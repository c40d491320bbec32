"""The engine of a loader and its threads. None of them refers to the loader, so dropping it can stop them."""

from __future__ import annotations

import functools
import threading
from typing import Any

import numpy as np
from numpy.typing import NDArray

from recio import _native
from recio._engine.config import Config
from recio._engine.helper import Helper
from recio._engine.read_ahead import ReadAhead
from recio._engine.rows import TRACE, Outcome
from recio._engine.threads import StoppedError, await_or_abandon, on_loader_thread, start_thread
from recio._errors import Failure, RecioError
from recio._imaging.pipeline import Pipeline
from recio._recordio.rix import Rix
from recio._storage.local_file import LocalFile

# Asking for a file's size is a round trip on some network file systems.
_FILES_CHECKED_PER_BATCH = 4


class Crew:
    """Threads start only once their owner holds this, so that no interruption can leave them without one."""

    def __init__(self, config: Config) -> None:
        self._catalog, self._thread_count = config.catalog, config.threads
        self.read_ahead = ReadAhead(config.catalog)
        self._files = [(part.file(), part.rix()) for part in config.catalog.parts]
        self._engine: _native.Engine | None = _new_engine(config, self._files)
        self._helper = Helper(config.pipeline)
        self._threads: list[threading.Thread] = []

    def ensure_started(self) -> None:
        files, engine = self._files, self._running_engine()
        if self._threads:
            return
        try:
            for number in range(self._thread_count):
                work = functools.partial(self._helper.work, _native.new_worker(engine), files)
                self._threads.append(start_thread(f"worker-{number}", work))
            self._threads.append(start_thread("read-ahead", functools.partial(self.read_ahead.run, files)))
        except (RuntimeError, MemoryError) as error:
            raise RecioError(
                f"cannot start {self._thread_count} threads ({error!r}). Pass a lower `threads`."
            ) from None

    def submit(
        self, records: NDArray[np.int64], draws: NDArray[np.int64] | int, images: NDArray[Any], key: int, urgent: bool
    ) -> int:
        requests = self._catalog.requests(records, draws)
        return _native.submit(self._running_engine(), requests, images.view(np.uint8), key, urgent)

    def collect(self, ticket: int) -> Outcome:
        collected = _native.collect(self._running_engine(), ticket)
        if collected is None:
            raise StoppedError
        first_labels, lengths, vectors, traces, failures, mismatches, counters = collected
        return Outcome(
            np.frombuffer(first_labels, np.float32),
            np.frombuffer(lengths, np.uint32),
            {row: np.frombuffer(values, np.float32) for row, values in vectors},
            np.frombuffer(traces, TRACE),
            {row: self._helper.explain(Failure(*details)) for row, details in failures},
            mismatches,
            counters,
        )

    def check_not_overwritten(self, records: NDArray[np.int64]) -> None:
        """After reading them: a file that is copied over an open one could have records at the same offsets."""
        if not (files := self._files):
            raise StoppedError
        for number in {self._catalog.part_number(record) for record in records[:_FILES_CHECKED_PER_BATCH].tolist()}:
            self._catalog.parts[number].check_not_overwritten(files[number][0])

    def stop(self) -> None:
        """May be repeated, as after an interruption."""
        if (engine := self._engine) is not None:
            _native.stop(engine)
        self._engine, self._files = None, []
        self.read_ahead.stop()
        self._helper.stop()
        if not on_loader_thread():
            await_or_abandon(self._threads)
            self._threads = []

    def _running_engine(self) -> _native.Engine:
        if (engine := self._engine) is None:
            raise StoppedError
        return engine


def _new_engine(config: Config, files: list[tuple[LocalFile, Rix | None]]) -> _native.Engine:
    descriptors = tuple(
        (file.fd, rix.file.fd, rix.column_at["starts"]) if rix else (file.fd, -1, 0) for file, rix in files
    )
    pipeline, all_labels = config.pipeline, config.labels.kind != "class"
    head = [pipeline.head.native()] if pipeline.head else []
    # A maker's samples are just bytes to the engine.
    native = Pipeline(color="gray") if pipeline.maker else pipeline
    size = (config.slot_bytes // config.batch_size, 1) if pipeline.maker else config.size
    return _native.new_engine(
        native.native(), *size, all_labels, config.needs_traces, bool(pipeline.maker), descriptors, *head
    )
