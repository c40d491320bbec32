"""`loader.transform`, changes between passes, and `batch_transform`."""

import pickle

import numpy as np
import pytest

import recio
from recio import transforms as T
from tests.helpers import loader_threads, numbered_rec


@pytest.fixture
def rec(tmp_path):
    return numbered_rec(tmp_path, 12)


def make(rec, side, **options):
    return recio.Loader(rec, 4, transform=[T.RandomResizedCrop(side)], shuffle=True, seed=3, **options)


def test_another_transform_applies_from_the_next_pass(rec):
    loader, twin = make(rec, 8), make(rec, 200)
    batches, small_bound = iter(loader), loader.memory_bound
    held = next(batches)
    before = held.images.copy()
    loader.transform = twin.transform
    assert [batch.images.shape[2] for batch in batches] == [8, 8]
    assert loader.memory_bound == twin.memory_bound > small_bound
    twin.set_epoch(1)
    assert all(np.array_equal(one.images, other.images) for one, other in zip(loader, twin, strict=True))
    assert np.array_equal(held.images, before)
    assert next(iter(pickle.loads(pickle.dumps(loader)))).images.shape[2] == 200


def test_so_does_a_change_to_the_list_or_a_step(rec):
    loader = recio.Loader(rec, 12, transform=[T.RandomInvert(0)])
    [plain] = loader
    loader.transform[0].p = 1
    assert np.array_equal(next(iter(loader)).images, 255 - plain.images)
    loader.transform.append(T.CenterCrop(5))
    assert next(iter(loader)).images.shape == (12, 3, 5, 5)


def test_without_a_change_the_threads_go_on(rec):
    steps = [T.RandomRotation(9), T.RandAugment(), T.Normalize(0, 1), T.RandomErasing(value="random")]
    with recio.Loader(rec, 4, transform=steps) as loader:
        list(loader)
        threads = set(loader_threads())
        list(loader)
        assert set(loader_threads()) >= threads


def test_a_bad_transform_is_refused_and_the_old_one_stays(rec):
    loader = make(rec, 8)
    with pytest.raises(TypeError, match="transform must be"):
        loader.transform = [3]
    assert next(iter(loader)).images.shape[2] == 8


def keys_of(batch):
    return {"keys": batch.keys.tolist()}


def test_the_loop_gets_what_batch_transform_gives(rec):
    wanted = list(map(keys_of, make(rec, 8)))
    loader, resumed = (make(rec, 8, batch_transform=keys_of) for _ in range(2))
    assert len(loader) == 3
    assert next(batches := iter(loader)) == wanted[0]
    resumed.load_state_dict(loader.state_dict())
    assert list(batches) == list(resumed) == wanted[1:]
    with pytest.raises(TypeError, match="batch_transform must be a function"):
        make(rec, 8, batch_transform=[keys_of])
