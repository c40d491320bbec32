"""What the workers cannot do in C: Pillow, users' callables and MXNet's rarer steps."""

from __future__ import annotations

import functools
import itertools

import numpy as np

from recio import _native
from recio._errors import Failure
from recio._imaging.pillow_codec import UndecodableError, decode_with_pillow
from recio._imaging.pipeline import Pipeline, as_decoded, callable_failure

_NEEDS_DECODER = 1  # `enum need` of csrc/batch/worker.h


class Helper:
    def __init__(self, pipeline: Pipeline) -> None:
        self._pipeline = pipeline
        self._stopped = False
        self._numbers = itertools.count()
        # C carries only text, so an exception waits here under a number.
        self._failures: dict[str | None, Failure] = {}

    def work(self, worker: _native.Worker, files_to_keep_open: object) -> None:
        while need := _native.work(worker):
            try:
                if need == _NEEDS_DECODER:
                    self._decode(worker)
                else:
                    self._call(worker)
            except MemoryError:  # also while reporting another error
                _native.give_up(worker, None)

    def explain(self, failure: Failure) -> Failure:
        return self._failures.pop(failure.reason, failure) if failure.name == "CALLABLE_FAILED" else failure

    def stop(self) -> None:
        self._stopped = True
        self._failures.clear()

    def _reserve(self, worker: _native.Worker, size: int) -> None:
        _native.reserve(worker, size)
        if self._stopped:  # large images may have been waiting in line
            raise UndecodableError("the loader has stopped")

    def _decode(self, worker: _native.Worker) -> None:
        try:
            data, labels, id, key = _native.declined_record(worker)
            if maker := self._pipeline.maker:
                sample, made_labels = maker(data, np.frombuffer(labels, np.float32), id, key)
                _native.deliver_sample(worker, np.ascontiguousarray(sample), made_labels.tobytes())
            else:
                decode = self._pipeline.fallback or decode_with_pillow
                _native.deliver(worker, decode(data, functools.partial(self._reserve, worker)))
        except UndecodableError as reason:
            _native.give_up(worker, str(reason))
        except MemoryError:
            raise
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
