"""The jobs of an epoch's plan: for each batch, which records the workers are to make."""

from collections.abc import Iterator
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from recio._data.catalog import Catalog
from recio._order.epoch_plan import EpochPlan, Position
from recio._order.orders import Places

# A NumPy call costs the user's thread as much as thousands of rows, so this many are planned at once.
_ROWS_PLANNED_AT_ONCE = 8192
_MOST_JOBS_PLANNED_AT_ONCE = 128


class Job(NamedTuple):
    plan: EpochPlan
    step: int
    layout: int
    key: int  # of the epoch's random steps
    requests: bytes
    positions: Places
    keys: NDArray[Any]
    mask: NDArray[np.bool_]
    real_rows: int
    position_after: Position


def requests_for(plan: EpochPlan, catalog: Catalog, places: Places) -> tuple[NDArray[np.int64], Places]:
    """A `struct request` of csrc/batch/queue.h for each place, and their positions."""
    requests = np.empty((len(places), 4), np.int64)
    if not len(places):
        return requests, places
    requests[:, 0] = catalog.entries(positions := plan.records(places))
    if plan.order.repeats:
        requests[:, 1] = plan.order.first_draw + places % len(plan.order)
    else:
        requests[:, 1] = positions if catalog.repeats else -1
    requests[:, 2] = 0 if catalog.label_rows is None else catalog.label_rows[positions]
    requests[:, 3] = positions
    return requests, np.array(positions, np.int64)


def jobs_from(first: EpochPlan, catalog: Catalog, runs_on: bool) -> Iterator[Job]:
    """It may run on into the next epoch where that is known, so the workers do not idle when one ends."""
    at_once = min(max(_ROWS_PLANNED_AT_ONCE // first.batch_size, 1), _MOST_JOBS_PLANNED_AT_ONCE)
    for plan in first.and_following() if runs_on else [first]:
        for step in range(0, len(plan), at_once):
            yield from _jobs(plan, catalog, range(step, min(step + at_once, len(plan))))


def _jobs(plan: EpochPlan, catalog: Catalog, steps: range) -> list[Job]:
    places = plan.places(steps.start, len(steps))
    (requests, positions), mask = requests_for(plan, catalog, places), places < len(plan.order)
    keys, has_filler, jobs, end = catalog.keys(positions), not mask.all(), [], 0
    for step, count in zip(steps, plan.row_counts(steps.start, len(steps)), strict=True):
        rows, end = slice(end, end + count), end + count
        own = requests[rows].tobytes(), positions[rows], keys[rows], mask[rows]
        real_rows = int(np.count_nonzero(mask[rows])) if has_filler else count
        jobs.append(
            Job(plan, step, plan.layout(step), plan.augmentation_key, *own, real_rows, plan.position_after(step + 1))
        )
    return jobs
