"""Shards, and resuming from a saved state."""

import json
import zlib

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import recio
from recio import samplers
from recio import transforms as T
from tests.helpers import GOLDEN, assert_true_rows, jpeg, numbered_rec, offsets_of, write_rec

AUGMENT = [T.RandomResizedCrop(8), T.ColorJitter(0.5)]
ORDERS = {
    "plain": lambda count: {},
    "shuffle": lambda count: {"shuffle": True},
    "blocks": lambda count: {"shuffle": "blocks"},
    "weighted": lambda count: {"sampler": samplers.Weighted(np.arange(1, count + 1))},
    "balanced": lambda count: {"sampler": samplers.ClassBalanced(count + 3)},
    "list": lambda count: {"sampler": list(range(count))[::-1] * 2},
}
counts = st.one_of(st.integers(1, 9), st.sampled_from([15, 16, 17, 31, 32, 33, 63, 64, 65]))


@pytest.fixture(scope="module")
def rec_of(tmp_path_factory):
    folder, made = tmp_path_factory.mktemp("counts"), {}
    images = [jpeg(seed, 16, 16) for seed in range(65)]
    return lambda count: made.get(count) or made.setdefault(count, write_rec(folder / f"{count}.rec", images[:count]))


def real_samples(batches):
    return [
        (int(index), zlib.crc32(image))
        for batch in batches
        for index, image in zip(batch.trim().indices, batch.images, strict=False)
    ]


def ranks(path, batch_size, world_size, **options):
    return [
        recio.Loader(path, batch_size, shard=(rank, world_size), transform=AUGMENT, threads=1, **options)
        for rank in range(world_size)
    ]


@pytest.mark.slow
@settings(max_examples=250)
@given(
    counts,
    st.sampled_from(list(ORDERS)),
    st.tuples(st.integers(1, 9), st.integers(1, 4)),
    st.tuples(st.integers(1, 9), st.integers(1, 4)),
    st.data(),
)
def test_any_job_resumes_as_any_other(rec_of, count, order, before, after, data):
    path, options = rec_of(count), ORDERS[order](count) | {"last_batch": "pad"}
    [alone] = ranks(path, 5, 1, seed=7, **options)
    expected = [sorted(real_samples(alone)) for _ in range(2)]

    first = ranks(path, *before, seed=7, **options)
    assert len({len(loader) for loader in first}) == 1
    steps = data.draw(st.integers(0, len(first[0])))
    seen = [
        sample
        for loader in first
        for sample in real_samples(batch for _, batch in zip(range(steps), loader, strict=False))
    ]
    [state] = {json.dumps(loader.state_dict()) for loader in first}

    second = ranks(path, *after, **options)
    for loader in second:
        loader.load_state_dict(json.loads(state))
    if steps < len(first[0]):
        passes = [list(loader) for loader in second]
        assert len({len(batches) for batches in passes}) == 1
        seen += [sample for batches in passes for sample in real_samples(batches)]
    assert sorted(seen) == expected[0]
    assert sorted(sample for loader in second for sample in real_samples(loader)) == expected[1]


@pytest.mark.parametrize("order", ORDERS)
def test_the_same_job_resumes_with_the_same_batches_from_every_step(rec_of, order):
    def make():
        return recio.Loader(rec_of(17), 3, shard=(1, 2), transform=AUGMENT, prefetch=8, **ORDERS[order](17))

    loader, batches, states = make(), [], []
    for _ in range(2):
        for batch in loader:
            batches.append(batch.images.tobytes())
            states.append(loader.state_dict())
    assert (states[len(loader) - 1]["epoch"], states[len(loader) - 1]["position"]) == (1, 0)
    for step, state in enumerate(states[:-1], 1):
        resumed = make()
        resumed.load_state_dict(state)
        rest = []
        for epoch in range(state["epoch"], 2):
            resumed.sampler.set_epoch(epoch)
            rest += [batch.images.tobytes() for batch in resumed]
        assert rest == batches[step:]


@pytest.mark.parametrize("world_size", [2, 4, 30])
def test_each_record_counts_once_and_all_filler_is_defined(rec_of, world_size):
    loaders = [recio.Loader(rec_of(21), 4, shard=(rank, world_size), last_batch="pad") for rank in range(world_size)]
    batches = [batch for loader in loaders for batch in loader]
    assert len(batches) == world_size * -(-21 // (4 * world_size))
    assert sorted(np.concatenate([batch.labels[batch.mask] for batch in batches])) == list(range(21))
    for batch in batches:
        assert_true_rows(batch, loaders[0].dataset)


def test_dropping_gives_every_rank_whole_batches(rec_of):
    batches = [list(loader) for loader in ranks(rec_of(33), 4, 3, last_batch="drop", shuffle=True)]
    assert [[batch.pad for batch in own] for own in batches] == [[0, 0]] * 3


def test_a_resumed_epoch_may_have_no_whole_step_left(rec_of):
    [loader], [resumed] = ranks(rec_of(9), 2, 1, last_batch="drop"), ranks(rec_of(9), 8, 1, last_batch="drop")
    next(iter(loader))
    resumed.load_state_dict(loader.state_dict())
    assert (len(list(resumed)), resumed.state_dict()["epoch"], len(list(resumed))) == (0, 1, 1)


def test_another_epoch_forgets_the_loaded_position(rec_of):
    [loader] = ranks(rec_of(9), 2, 1)
    next(iter(loader))
    loader.load_state_dict(loader.state_dict())
    loader.set_epoch(1)
    assert len(list(loader)) == 5


def test_states_that_do_not_fit_are_refused(tmp_path):
    path = numbered_rec(tmp_path, 5)
    loader = recio.Loader(path, 2, shuffle=True)
    state = loader.state_dict()
    for bad, message in (({**state, "version": 2}, "Upgrade"), ({"epoch": 1}, "not a loader's state"), (None, "not a")):
        with pytest.raises(recio.RecioError, match=message):
            loader.load_state_dict(bad)
    with pytest.raises(recio.RecioError, match="another kind of order"):
        recio.Loader(path, 2).load_state_dict(state)
    path.with_suffix(".idx").write_text("".join(f"{key}\t{at}\n" for key, at in enumerate(offsets_of(path)[::-1])))
    with pytest.raises(recio.RecioError, match="other data"):
        recio.Loader(path, 2, shuffle=True).load_state_dict(state)


class TestDetectedRanks:
    @pytest.fixture(autouse=True)
    def second_of_three(self, monkeypatch):
        monkeypatch.setenv("RANK", "1")
        monkeypatch.setenv("WORLD_SIZE", "3")

    def test_auto_is_resolved_at_first_use(self, rec_of, monkeypatch):
        loader = recio.Loader(rec_of(9), 3, shard="auto")
        monkeypatch.setenv("RANK", "2")
        assert [batch.keys.tolist() for batch in loader] == [[2, 5, 8]]

    def test_shuffling_needs_a_decision(self):
        path = GOLDEN / "face"
        with pytest.raises(recio.RecioError, match=r'3 ranks.*shard="auto"'):
            next(iter(recio.Loader(path, 5, shuffle=True)))
        assert len(list(recio.Loader(path, 5, shuffle=True, shard=(0, 1)))) == len(list(recio.Loader(path, 5))) == 2

    @pytest.mark.parametrize("shard", ["auto", (0, 2)])
    def test_partial_batches_that_would_be_empty_are_refused(self, rec_of, shard):
        with pytest.raises(ValueError, match="partial"):
            next(iter(recio.Loader(rec_of(7), 1, shard=shard, last_batch="partial")))

    @pytest.mark.parametrize("shard", [(2, 2), (-1, 2), (0,), "all"])
    def test_bad_shards(self, rec_of, shard):
        with pytest.raises(ValueError, match="shard"):
            recio.Loader(rec_of(9), 2, shard=shard)
