"""The endless sequence of a loader's batches: keeping jobs ahead, and turning finished ones into batches."""

import logging
import time
from collections import Counter, deque
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from recio._errors import Failure, LocatedError, UnsuitableError
from recio._format.catalog import Catalog
from recio._imaging.pipeline import Pipeline
from recio._loading.batch import Batch
from recio._loading.crew import Crew, Outcome
from recio._loading.labels import LabelFormat
from recio._loading.order import Order
from recio._loading.read_ahead import ReadAhead
from recio._loading.ring import Ring

_log = logging.getLogger("recio")

_SKIP_REMEDY = 'To go on without bad records, pass on_error="skip".'
_CROP_REMEDY = "Put T.Resize before the crop, or pass pad_if_needed=True."


@dataclass(frozen=True)
class Recipe:
    """Everything that decides what a loader's batches are."""

    catalog: Catalog
    order: Order
    pipeline: Pipeline
    size: tuple[int, int]
    labels: LabelFormat
    batch_size: int
    last_batch: str
    max_errors: int | None  # None: a bad record raises
    threads: int
    prefetch: int

    @property
    def steps(self) -> int:
        whole, rest = divmod(len(self.catalog), self.batch_size)
        return whole + (rest > 0 and self.last_batch != "drop")

    def new_ring(self) -> Ring:
        return Ring((self.batch_size, *self.pipeline.shape(*self.size)), self.pipeline.dtype)


class _Job(NamedTuple):
    ticket: int
    epoch: int
    records: NDArray[np.int64]
    real_rows: int
    images: NDArray[Any]


class _Rows:
    """The decoded rows of a batch, gathered at the front of its slot."""

    def __init__(self, images: NDArray[Any]) -> None:
        self.images = images
        self.count = 0
        self.records = np.empty(len(images), np.int64)
        self.first_labels = np.empty(len(images), np.float32)
        self.lengths = np.empty(len(images), np.int64)
        self.vectors: dict[int, NDArray[np.float32]] = {}

    def add(self, records: NDArray[np.int64], outcome: Outcome) -> None:
        """Takes the good rows of a job that was decoded into the rest of the slot."""
        good = np.arange(len(records))
        if outcome.failures:
            good = np.delete(good, list(outcome.failures))
            for target in np.flatnonzero(good != np.arange(len(good))):
                self.images[self.count + target] = self.images[self.count + good[target]]
        added = slice(self.count, self.count + len(good))
        self.records[added] = records[good]
        self.first_labels[added] = outcome.first_labels[good]
        self.lengths[added] = outcome.lengths[good]
        targets = np.searchsorted(good, list(outcome.vectors)) + self.count
        self.vectors.update(zip(targets.tolist(), outcome.vectors.values(), strict=True))
        self.count += len(good)


class Stream:
    """Runs on into the next epoch, so the workers do not idle when one ends."""

    def __init__(self, recipe: Recipe, counters: Counter[str], epoch: int) -> None:
        self._recipe = recipe
        self._counters = counters
        self._ring = recipe.new_ring()
        self._jobs: deque[_Job] = deque()
        self._skipped_this_epoch = 0
        # Both count steps from the start of epoch 0.
        self._submitted = self._delivered = epoch * recipe.steps
        self._read_ahead = ReadAhead(recipe.catalog, recipe.order, epoch)
        all_labels = recipe.labels.kind != "class"
        self.crew = Crew(recipe.catalog, recipe.pipeline, recipe.size, all_labels, recipe.threads, self._read_ahead)

    @property
    def position(self) -> tuple[int, int]:
        """The epoch and step of the next batch."""
        return divmod(self._delivered, self._recipe.steps)

    def stop(self) -> None:
        self.crew.stop()
        self._jobs = deque()
        self._ring.release()

    def next_batch(self) -> Batch:
        jobs = self._jobs
        while len(jobs) <= self._recipe.prefetch:
            jobs.append(self._submit_next())
        if self.position[1] == 0:
            self._skipped_this_epoch = 0
        batch = self._finish(jobs.popleft())
        self._delivered += 1
        self._counters["batches"] += 1
        self._counters["images"] += len(batch.keys) - batch.pad
        return batch

    def _submit_next(self) -> _Job:
        recipe = self._recipe
        epoch, step = divmod(self._submitted, recipe.steps)
        start = step * recipe.batch_size
        real_rows = min(recipe.batch_size, len(recipe.catalog) - start)
        rows = real_rows if recipe.last_batch == "partial" else recipe.batch_size
        records = recipe.order.records(epoch, np.arange(start, start + rows))
        self._read_ahead.keep_ahead_of(epoch, start + real_rows)
        images = self._ring.lease()[:rows]
        ticket = self.crew.submit(records, images, recipe.order.augmentation_key(epoch))
        self._submitted += 1
        return _Job(ticket, epoch, records, real_rows, images)

    def _collect(self, ticket: int, records: NDArray[np.int64]) -> Outcome:
        start = time.perf_counter_ns()
        outcome = self.crew.collect(ticket)
        self._counters.update(outcome.counters, wait_nanoseconds=time.perf_counter_ns() - start)
        for row in outcome.rix_mismatches:
            part, part_row = self._recipe.catalog.locate(int(records[row]))
            part.give_up_rix(f"does not match the record with key {part.key_at(part_row)!r} (one of them has changed)")
        return outcome

    def _finish(self, job: _Job) -> Batch:
        outcome = self._collect(job.ticket, job.records)
        bad_rows = [row for row in outcome.failures if row < job.real_rows]
        for row in bad_rows:
            self._skip_or_raise(int(job.records[row]), outcome.failures[row])
        rows = _Rows(job.images)
        rows.add(job.records, outcome)
        if outcome.failures:
            self._refill(job, rows)

        def error_at(row: int, problem: str) -> Exception:
            part, part_row = self._recipe.catalog.locate(int(rows.records[row]))
            return UnsuitableError(problem, part.path, part.key_at(part_row), int(part.offsets[part_row]))

        labels = self._recipe.labels.assemble(rows.first_labels, rows.lengths, rows.vectors, error_at)
        real_rows = job.real_rows - len(bad_rows)
        mask = np.arange(rows.count) < real_rows
        keys = self._recipe.catalog.keys(rows.records)
        return Batch(job.images, labels, mask, rows.count - real_rows, keys, rows.records, rows.lengths)

    def _refill(self, job: _Job, rows: _Rows) -> None:
        """Fills the rows of bad records with good ones from the start of the epoch's order."""
        order = self._recipe.order
        place = len(job.records) - job.real_rows  # the filler of a last batch has used the places before
        fruitless = 0
        while missing := len(job.images) - rows.count:
            records = order.records(job.epoch, np.arange(place, place + missing))
            key = order.augmentation_key(job.epoch)
            outcome = self._collect(self.crew.submit(records, job.images[rows.count :], key, urgent=True), records)
            rows.add(records, outcome)
            place += missing
            fruitless = fruitless + missing if len(outcome.failures) == missing else 0
            if fruitless >= order.count:
                raise self._error(int(records[0]), outcome.failures[0], "No record at all can be decoded.")

    def _skip_or_raise(self, record: int, failure: Failure) -> None:
        max_errors = self._recipe.max_errors
        if not failure.is_bad_record:
            raise self._error(record, failure, _CROP_REMEDY if failure.name == "CROP_TOO_LARGE" else "")
        if max_errors is None:
            raise self._error(record, failure, _SKIP_REMEDY)
        if self._skipped_this_epoch == max_errors:
            remedy = f"This epoch has already skipped max_errors={max_errors} records. Raise that, or repack the file."
            raise self._error(record, failure, remedy)
        self._skipped_this_epoch += 1
        self._counters["skipped"] += 1
        _log.warning("skipped %s", self._error(record, failure, ""))

    def _error(self, record: int, failure: Failure, remedy: str) -> LocatedError:
        part, row = self._recipe.catalog.locate(record)
        return part.error(row, failure, remedy)
