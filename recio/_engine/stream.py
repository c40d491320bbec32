"""A loader's batches on the host: keeping jobs ahead, and turning finished ones into batches."""

from collections import Counter, deque
from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from recio._engine.batch import Batch
from recio._engine.config import Config
from recio._engine.crew import Crew
from recio._engine.labels import BadLabelError
from recio._engine.ring import Ring
from recio._engine.rows import Outcome, Rows
from recio._errors import SKIP_BAD_RECORDS, Failure, LocatedError
from recio._order.epoch_plan import EpochPlan
from recio._order.orders import Places

_CROP_REMEDY = "Put T.Resize before the crop, or pass pad_if_needed=True."


@dataclass
class Report:
    """What making a batch involved. It is counted and logged when the user gets the batch."""

    counters: Counter[str] = field(default_factory=Counter)
    skipped: list[LocatedError] = field(default_factory=list)


class Delivery(NamedTuple):
    batch: Batch
    report: Report
    traces: NDArray[Any]


class _Job(NamedTuple):
    ticket: int
    share: EpochPlan
    records: Places
    images: NDArray[Any]


class Stream:
    """Runs on into the next epoch where that is known, so the workers do not idle when one ends."""

    def __init__(self, config: Config, ring: Ring) -> None:
        self._config = config
        self._ring = ring
        self._upcoming: Iterator[tuple[EpochPlan, int]] = iter(())
        self._jobs: deque[tuple[_Job, int, int]] = deque()  # with its step and its number of real rows
        self._skipped_this_epoch = 0
        self._crew = Crew(config)

    def begin(self, first: EpochPlan) -> None:
        """Only when all that was begun before has been taken."""
        self._upcoming = ((share, step) for share in first.and_following() for step in range(len(share)))
        self._crew.read_ahead.begin(first)
        self._crew.ensure_started()

    def stop(self) -> None:
        self._ring.in_progress = 0
        self._crew.stop()
        self._jobs = deque()

    def take(self) -> Delivery | None:
        """None when nothing is left of what was begun."""
        jobs = self._jobs
        while len(jobs) <= self._config.prefetch and (upcoming := next(self._upcoming, None)):
            share, step = upcoming
            places = share.places(step)
            self._crew.read_ahead.step()
            job = self._submit(share, places, self._ring.lease()[: len(places)], urgent=False)
            jobs.append((job, step, int(np.count_nonzero(places < len(share.order)))))
        if not jobs:
            return None
        job, step, real_rows = jobs.popleft()
        self._ring.in_progress = len(jobs)
        if step == 0:
            self._skipped_this_epoch = 0
        return self._finish(job, real_rows)

    def _submit(self, share: EpochPlan, places: Places, images: NDArray[Any], urgent: bool) -> _Job:
        records = share.records(places)
        draws = places % len(share.order) if share.order.repeats else -1
        return _Job(self._crew.submit(records, draws, images, share.augmentation_key, urgent), share, records, images)

    def _collect(self, job: _Job, report: Report) -> Outcome:
        outcome = self._crew.collect(job.ticket)
        self._crew.check_not_overwritten(job.records)
        report.counters.update(outcome.counters)
        for row in outcome.rix_mismatches:
            part, part_row = self._config.catalog.locate(int(job.records[row]))
            part.give_up_rix(f"does not match the record with key {part.key_at(part_row)!r} (one of them has changed)")
        return outcome

    def _finish(self, job: _Job, real_rows: int) -> Delivery:
        report = Report()
        outcome = self._collect(job, report)
        for row, failure in outcome.failures.items():
            if row < real_rows:
                report.skipped.append(self._skip_or_raise(int(job.records[row]), failure))
        rows = Rows(job.images, self._config.needs_traces)
        rows.add(job.records, outcome)
        if outcome.failures:
            # The filler of a last batch has used the first places.
            self._refill(job.share, len(job.records) - real_rows, rows, report)
        try:
            labels, lengths = self._config.labels.assemble(rows)
        except BadLabelError as bad:
            raise self._config.catalog.unsuitable(int(rows.records[bad.row]), bad.problem) from None
        real_rows -= len(report.skipped)
        report.counters.update(batches=1, images=real_rows, skipped=len(report.skipped))
        mask, keys = np.arange(rows.count) < real_rows, self._config.catalog.keys(rows.records)
        batch = Batch(job.images, labels, mask, rows.count - real_rows, keys, rows.records, lengths)
        return Delivery(batch, report, rows.traces)

    def _refill(self, share: EpochPlan, place: int, rows: Rows, report: Report) -> None:
        """Fills the rows of bad records with good ones from the start of the epoch's order."""
        fruitless = 0
        while missing := len(rows.images) - rows.count:
            job = self._submit(share, np.arange(place, place + missing), rows.images[rows.count :], urgent=True)
            outcome = self._collect(job, report)
            rows.add(job.records, outcome)
            place += missing
            fruitless = fruitless + missing if len(outcome.failures) == missing else 0
            if fruitless >= len(share.order):
                raise self._config.catalog.error(
                    int(job.records[0]), outcome.failures[0], "No record at all can be decoded."
                )

    def _skip_or_raise(self, record: int, failure: Failure) -> LocatedError:
        max_errors = self._config.max_errors
        if not failure.is_bad_record:
            raise self._config.catalog.error(record, failure, _CROP_REMEDY if failure.name == "CROP_TOO_LARGE" else "")
        if max_errors is None:
            raise self._config.catalog.error(record, failure, SKIP_BAD_RECORDS)
        if self._skipped_this_epoch == max_errors:
            remedy = f"This epoch has already skipped max_errors={max_errors} records. Raise that, or repack the file."
            raise self._config.catalog.error(record, failure, remedy)
        self._skipped_this_epoch += 1
        return self._config.catalog.error(record, failure, "")
