"""Loaders without a seed, alone and on ranks that cannot talk; and passes that must not repeat each other."""

import itertools
import json
import random

import numpy as np
import pytest

import recio
from recio import transforms as T
from tests.helpers import numbered_rec

CROP = [T.RandomResizedCrop(8), T.ColorJitter(0.9, 0.9)]


@pytest.fixture
def path(tmp_path):
    return numbered_rec(tmp_path, 24)


def keys(loader):
    return [key for batch in loader for key in batch.keys.tolist()]


def pixels(batches):
    return [batch.images.tobytes() for batch in batches]


def ranks(path, **options):
    return [recio.Loader(path, 4, shard=(rank, 2), transform=CROP, **options) for rank in range(2)]


def test_a_plain_loop_counts_each_record_once(path):
    assert [len(labels) for _, labels in recio.Loader(path, 10)] == [10, 10, 4]


def test_the_programs_seed_decides(path):
    def order(seed):
        np.random.seed(seed)
        return keys(recio.Loader(path, 8, shuffle=True))

    assert order(1) == order(1) != order(2)


@pytest.mark.parametrize("shard", [None, (1, 2)])
def test_a_loader_that_is_made_anew_does_not_repeat_itself(path, shard):
    epochs = [pixels(recio.Loader(path, 4, transform=CROP, shard=shard)) for _ in range(3)]
    assert len(set(itertools.chain(*epochs))) == 3 * len(epochs[0])


@pytest.mark.parametrize("shuffle", [True, "blocks", "stream"])
def test_ranks_that_draw_different_seeds_split_one_order_and_share_a_state(path, shuffle):
    for _ in range(2):  # the second job's loaders have other numbers
        first, second = ranks(path, shuffle=shuffle)
        assert sorted(keys(first) + keys(second)) == list(range(24))
        assert first.state_dict() == second.state_dict()
        state = json.loads(json.dumps(first.state_dict()))
        resumed = recio.Loader(path, 4, shard=(1, 2), transform=CROP, shuffle=shuffle)
        resumed.load_state_dict(state)
        assert pixels(resumed) == pixels(second)


def test_ranks_that_ask_for_the_same_batches_get_them(path, monkeypatch):
    monkeypatch.setenv("WORLD_SIZE", "2")
    monkeypatch.setenv("RANK", "0")
    assert keys(recio.Loader(path, 4, shuffle=True, shard=(0, 1))) == keys(
        recio.Loader(path, 4, shuffle=True, seed=0, shard=(0, 1))
    )


@pytest.mark.parametrize("looks", [1, 2])
def test_a_look_on_one_rank_does_not_split_them(path, looks):
    first, second = ranks(path, shuffle=True)
    for _ in range(3):
        for _ in range(looks):
            next(iter(first))
        assert sorted(keys(first) + keys(second)) == list(range(24))


def test_a_look_keeps_a_loaded_position(path):
    first, second = ranks(path, shuffle=True, seed=1)
    for loader in first, second:
        loader.load_state_dict(loader.state_dict() | {"position": 8})
    next(iter(first))
    assert len(keys(first)) == len(keys(second)) == 8


def test_a_program_that_only_ever_looks_gets_new_batches(path):
    loader, _ = ranks(path, shuffle=True)
    assert len(set(pixels(next(iter(loader)) for _ in range(20)))) == 17


def cycled(loader, epochs, steps=7):
    """As Lightning runs the shorter of two loaders."""
    for epoch in epochs:
        loader.sampler.set_epoch(epoch)
        yield from itertools.islice(itertools.chain.from_iterable(itertools.repeat(loader)), steps)


def test_passes_within_one_announced_epoch_get_new_draws_and_resume(path):
    def make():
        return recio.Loader(path, 12, transform=CROP, shuffle=True, seed=3)

    loader = make()
    seen, states = zip(
        *((batch.images.tobytes(), loader.state_dict()) for batch in cycled(loader, range(5))), strict=True
    )
    assert len(set(seen)) == 35
    for done in (7, 10, 11, 14, 20):
        resumed, (epoch, step) = make(), divmod(done, 7)
        resumed.load_state_dict(json.loads(json.dumps(states[done - 1])))
        rest = [*cycled(resumed, [epoch], 7 - step), *cycled(resumed, range(epoch + 1, 5))]
        assert pixels(rest) == list(seen[done:])
    assert pixels(cycled(loader, [0])) == list(seen[:7])


class Drawing:
    def __init__(self, shuffle):
        self._shuffle = shuffle

    def __len__(self):
        return 24

    def __iter__(self):
        self._shuffle(positions := list(range(24)))
        return iter(positions)


@pytest.mark.parametrize("shuffle", [random.shuffle, np.random.shuffle])
def test_a_sampler_that_uses_a_global_generator_is_shared_and_resumed(path, shuffle):
    first, second = ranks(path, sampler=Drawing(shuffle))
    before = random.getstate(), np.random.get_state()[1].tolist()
    epochs = [keys(first) + keys(second) for _ in range(2)]
    assert (random.getstate(), np.random.get_state()[1].tolist()) == before
    assert list(map(sorted, epochs)) == [list(range(24))] * 2
    assert epochs[0] != epochs[1]

    loader, resumed = (recio.Loader(path, 4, sampler=Drawing(shuffle)) for _ in range(2))
    taken = next(iter(loader)).keys.tolist()
    resumed.load_state_dict(loader.state_dict())
    assert sorted(taken + keys(resumed)) == list(range(24))


def test_a_sampler_that_cannot_repeat_its_order_is_not_resumed_in_mid_epoch(path):
    loader = recio.Loader(path, 4, sampler=Drawing(random.Random(0).shuffle))
    next(iter(loader))
    loader.load_state_dict(state := loader.state_dict())
    with pytest.raises(recio.RecioError, match=r'another order.*"position": 0'):
        keys(loader)
    loader.load_state_dict(state | {"position": 0})
    assert sorted(keys(loader)) == list(range(24))


def test_a_step_that_is_changed_between_epochs_applies_at_once(path):
    class Fill:
        level = 0

        def __call__(self, image):
            calls.append(self.level)
            return np.full_like(image, self.level)

    calls = []
    with recio.Loader(path, 4, transform=[T.CenterCrop(4), step := Fill(), T.CenterCrop(4)], prefetch=20) as loader:
        for step.level in range(3):
            assert {level for batch in loader for level in batch.images.ravel().tolist()} == {step.level}
    assert len(calls) == 3 * 24  # none was made ahead for a later epoch
