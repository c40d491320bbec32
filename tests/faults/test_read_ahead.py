"""What the kernel is asked for ahead of the workers, when nothing is cached."""

import ctypes
import threading
import time

import numpy as np
import pytest

import recio
from recio._engine import read_ahead
from recio._order.epoch_plan import EpochPlan, Position
from recio._order.ranks import Shard
from recio._order.samplers import choose_order
from tests.faults.child import in_child
from tests.helpers import jpeg, offsets_of, write_rec

pytestmark = pytest.mark.slow


def advised_ranges(library):
    library = ctypes.CDLL(library)
    ranges = np.array((ctypes.c_int64 * 2 * 4096).in_dll(library, "advised"))
    return ranges[: ctypes.c_int.in_dll(library, "advised_count").value].tolist()


def settled(read):
    last = None
    while (now := read()) != last or not now:
        last = now
        time.sleep(0.2)
    return now


def make_cold(library):
    ctypes.c_int.in_dll(ctypes.CDLL(library), "nothing_is_cached").value = 1
    read_ahead._MOST_CHUNK_RECORDS = 2


@pytest.mark.parametrize("shuffle", [False, True, "blocks"])
@in_child
def test_it_asks_for_exactly_the_coming_records(tmp_path, failing_calls, shuffle):
    make_cold(failing_calls)
    path = write_rec(tmp_path / "a.rec", [jpeg(seed, 300, 70) for seed in range(12)])
    loader = recio.Loader(path, 1)
    plan = EpochPlan(choose_order(loader.dataset, 1, shuffle, None), 0, Position(3), 1, Shard(0, 1), "pad")
    engine, inbox = loader._config.new_engine(), read_ahead.Inbox()
    inbox.put((plan, engine.cancel()))
    inbox.put(None)
    thread = threading.Thread(target=read_ahead.read_ahead, args=(loader._config, engine, inbox))
    thread.start()
    asked = settled(lambda: advised_ranges(failing_calls))
    engine.stop()
    thread.join()
    covered = {
        row for row, at in enumerate(offsets_of(path)) if any(start <= at < start + size for start, size in asked)
    }
    assert covered == set(plan.records(np.arange(12 if shuffle == "blocks" else 6)).tolist())


@pytest.mark.parametrize("kind", ["shards", "folder"])
@in_child
def test_it_keeps_pace_with_the_workers(tmp_path, failing_calls, kind):
    make_cold(failing_calls)
    (tmp_path / "images/a").mkdir(parents=True)
    for seed in range(60):
        (tmp_path / f"images/a/{seed}.jpg").write_bytes(jpeg(seed))
    source = tmp_path / "images"
    if kind == "shards":
        source = [write_rec(tmp_path / f"{seed}.rec", [jpeg(seed)]) for seed in range(60)]
    batches = iter(recio.Loader(source, 1, prefetch=1, threads=1))
    for taken in range(1, 41):
        next(batches)
        if taken % 20 == 0:  # one batch is made ahead, and three chunks of two are announced beyond it
            assert 0 <= settled(lambda: len(advised_ranges(failing_calls))) - (taken + 1 + 6) <= 1
        time.sleep(0.02)
