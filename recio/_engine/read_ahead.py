"""Reading ahead: the order is known, so storage hears of each record before a worker waits for it.

It has a thread of its own, because advice blocks while a device's queue is full.
"""

import contextlib
import queue

import numpy as np

from recio import _native
from recio._engine.config import Config
from recio._order.epoch_plan import EpochPlan

_CHUNK_BYTES = 16 << 20
_MOST_CHUNK_RECORDS = 4096
_CHUNKS_AHEAD = 3

Inbox = queue.SimpleQueue[tuple[EpochPlan, int] | None]  # a plan with the ticket of its first job; None ends it


def read_ahead(config: Config, engine: _native.Engine, inbox: Inbox) -> None:
    while task := inbox.get():
        with contextlib.suppress(MemoryError):  # it is only advice
            _follow(config, engine, *task)


def _follow(config: Config, engine: _native.Engine, first: EpochPlan, first_ticket: int) -> None:
    """Stays a few chunks ahead of the workers, until their jobs are cancelled. Everything here counts steps."""
    chunk_records = min(_CHUNK_BYTES // config.catalog.typical_record_bytes, _MOST_CHUNK_RECORDS)
    chunk = max(chunk_records // (first.places_per_step if first.order.window else first.batch_size), 1)
    window = -(-first.order.window // first.places_per_step)
    lead, asked = min(window + _CHUNKS_AHEAD * chunk, len(first)), 0
    for plan in first.and_following():
        for step in range(0, len(plan), chunk):
            if (begun := engine.await_progress(first_ticket, asked - lead + 1)) is None:
                return
            steps = min(chunk, len(plan) - step)
            asked += steps
            if asked + window >= begun:  # otherwise this thread has fallen behind the workers
                positions = plan.records_to_read(step, steps)
                engine.read_ahead(np.sort(config.catalog.entries(positions[config.to_read(positions)])))
