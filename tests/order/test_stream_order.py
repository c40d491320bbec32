"""shuffle="stream", at sizes that need no file."""

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from recio._order.epoch_plan import EpochPlan, Position
from recio._order.orders import Blocks, Order, Shuffled
from recio._order.ranks import Shard
from recio._order.stream import Stream

IMAGENET = 1_281_167, 147 * 10**9


@settings(max_examples=150)
@given(
    st.integers(1, 3000) | st.integers(1, 70_000),
    st.sampled_from([50, 30_000, 108_000, 400_000, 5 << 20]),
    st.integers(0, 9),
)
def test_it_is_a_permutation(count, record_bytes, key):
    records = Stream(count, count * record_bytes).records(key, np.arange(count))
    assert np.array_equal(np.sort(records), np.arange(count))


@pytest.mark.parametrize("ranks", [1, 2, 3, 8, 64])
def test_a_rank_reads_whole_runs(ranks):
    order = Stream(*IMAGENET)
    plan = EpochPlan(order, 0, Position(3), 256, Shard(ranks - 1, ranks), "partial")
    for places in list(plan.stretches(1))[::20]:
        runs = 1 + np.count_nonzero(np.diff(np.sort(plan.records(places))) != 1)
        assert runs <= 960 // ranks + 1  # one may wrap round the end
        assert len(places) >= 8 * 960 // ranks


@pytest.mark.parametrize(
    ("count", "data_bytes", "classes", "batch_size", "ranks"),
    [
        (*IMAGENET, 1000, 256, 1),
        (*IMAGENET, 1000, 1024, 1),
        (*IMAGENET, 1000, 128, 8),
        (5_800_000, 30 * 10**9, 85_000, 256, 8),
        (40_000, 4 * 10**9, 1000, 256, 1),
        (200_000, 10**9, 100, 32, 8),
    ],
)
def test_a_sorted_file_is_well_mixed(count, data_bytes, classes, batch_size, ranks):
    def distinct(order):
        plan = EpochPlan(order, 0, Position(0), batch_size, Shard(0, ranks), "drop")
        steps = range(0, len(plan), len(plan) // 30)
        return [len(set(plan.records(plan.places(step)) * classes // count)) for step in steps]

    assert min(distinct(Stream(count, data_bytes))) >= np.mean(distinct(Shuffled(count))) / 2


def test_epochs_have_other_runs_in_other_places():
    order = Stream(*IMAGENET)
    first, second = (order.records(key, np.arange(order.window)) for key in (1, 2))
    assert len(np.intersect1d(first, second)) < 3 * order.window**2 / len(order)
    assert (np.diff(first[::960]) != 1).any()


@settings(max_examples=200)
@given(
    st.sampled_from([Order(1000), Stream(1000, 1000 << 19), Stream(1001, 1 << 28), Blocks(1000, 1 << 20)]),
    st.integers(0, 900),
    st.integers(2, 40),
    st.integers(1, 9),
    st.sampled_from(["pad", "drop", "partial"]),
)
def test_stretches_are_the_plans_places(order, start, batch_size, ranks, last_batch):
    plan = EpochPlan(order, 0, Position(0, start), batch_size, Shard(start % ranks, ranks), last_batch)
    if len(plan):
        assert np.array_equal(np.concatenate(list(plan.stretches(3))), plan.places(0, len(plan)))
