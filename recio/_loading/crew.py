"""The threads of a loader. None of them refers to the loader, so dropping it can stop them."""

from __future__ import annotations

import functools
import itertools
import threading
from collections.abc import Callable
from typing import Any

import numpy as np
from numpy.typing import NDArray

from recio import _native
from recio._errors import Failure, RecioError
from recio._imaging.fallback import UndecodableError, decode_with_pillow
from recio._imaging.pipeline import Pipeline, as_decoded, callable_failure
from recio._loading.read_ahead import ReadAhead
from recio._loading.recipe import Recipe
from recio._loading.rows import TRACE, Outcome

_NEEDS_DECODER = 1
_THREAD_PREFIX = "recio-loader-"


class StoppedError(RecioError):
    def __str__(self) -> str:
        return "the loader was closed, or began another pass, while this one was waiting for a batch"


def start_thread(name: str, target: Callable[[], object]) -> threading.Thread:
    thread = threading.Thread(target=target, name=_THREAD_PREFIX + name, daemon=True)
    thread.start()
    return thread


def on_loader_thread() -> bool:
    """The garbage collector can end a loader on one of these. It must not wait there: others may wait for it."""
    return threading.current_thread().name.startswith(_THREAD_PREFIX)


class Crew:
    def __init__(self, recipe: Recipe) -> None:
        self._catalog = recipe.catalog
        self.read_ahead = ReadAhead(recipe.catalog)
        files = [(part.file(), part.rix()) for part in recipe.catalog.parts]
        descriptors = tuple(
            (file.fd, rix.file.fd, rix.column_at["starts"]) if rix else (file.fd, -1, 0) for file, rix in files
        )
        pipeline, all_labels = recipe.pipeline, recipe.labels.kind != "class"
        head = [pipeline.head.native()] if pipeline.head else []
        # A maker's samples are just bytes to the engine.
        native = Pipeline(color="gray") if pipeline.maker else pipeline
        size = (recipe.slot_bytes // recipe.batch_size, 1) if pipeline.maker else recipe.size
        engine = _native.new_engine(
            native.native(), *size, all_labels, recipe.needs_traces, bool(pipeline.maker), descriptors, *head
        )
        self._engine: _native.Engine | None = engine
        self._helper = _Helper(pipeline)
        self._threads: list[threading.Thread] = []
        try:
            for number in range(recipe.threads):
                work = functools.partial(self._helper.work, _native.new_worker(engine), files)
                self._threads.append(start_thread(f"worker-{number}", work))
            self._threads.append(start_thread("read-ahead", functools.partial(self.read_ahead.run, files)))
        except BaseException as error:
            self.stop()
            if isinstance(error, RuntimeError | MemoryError):
                raise RecioError(
                    f"cannot start {recipe.threads} threads ({error!r}). Pass a lower `threads`."
                ) from None
            raise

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

    def stop(self) -> None:
        engine, self._engine = self._engine, None
        if engine is None:
            return
        _native.stop(engine)
        self.read_ahead.stop()
        if not on_loader_thread():
            for thread in self._threads:
                thread.join()
        self._helper.forget()

    def _running_engine(self) -> _native.Engine:
        if (engine := self._engine) is None:
            raise StoppedError
        return engine


class _Helper:
    """Does in Python what the workers cannot do in C."""

    def __init__(self, pipeline: Pipeline) -> None:
        self._pipeline = pipeline
        self._numbers = itertools.count()
        # C carries only text, so an exception waits here under a number.
        self._failures: dict[str | None, Failure] = {}

    def work(self, worker: _native.Worker, files_to_keep_open: object) -> None:
        while need := _native.work(worker):
            if need == _NEEDS_DECODER:
                self._decode(worker)
            else:
                self._call(worker)

    def explain(self, failure: Failure) -> Failure:
        return self._failures.pop(failure.reason, failure) if failure.name == "CALLABLE_FAILED" else failure

    def forget(self) -> None:
        self._failures.clear()

    def _decode(self, worker: _native.Worker) -> None:
        try:
            data, labels, id, key = _native.declined_record(worker)
            if maker := self._pipeline.maker:
                sample, made_labels = maker(data, np.frombuffer(labels, np.float32), id, key)
                _native.deliver_sample(worker, np.ascontiguousarray(sample), made_labels.tobytes())
            else:
                decode = self._pipeline.fallback or decode_with_pillow
                _native.deliver(worker, decode(data, functools.partial(_native.reserve, worker)))
        except UndecodableError as reason:
            _native.give_up(worker, str(reason))
        except MemoryError:
            _native.give_up(worker, None)
        except Exception as error:  # a worker that died would leave the consumer waiting
            _native.give_up(worker, f"decoding failed ({error!a})")

    def _call(self, worker: _native.Worker) -> None:
        assert self._pipeline.callables
        try:
            data, width, height, key = _native.head_image(worker)
            pixels = np.frombuffer(data, np.uint8).reshape(height, width, -1)
            _native.deliver(worker, as_decoded(self._pipeline.callables(pixels, key)))
        except BaseException as error:  # even SystemExit belongs in the consumer's thread
            number = str(next(self._numbers))
            self._failures[number] = callable_failure(error)
            _native.give_up(worker, number)
