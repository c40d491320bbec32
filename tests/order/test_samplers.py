import numpy as np
import pytest

import recio
from recio import samplers
from recio import transforms as T
from tests.helpers import jpeg, write_rec

SIZES = [1, 2, 4, 8, 45, 5, 3]
LABELS = np.random.default_rng(0).permutation(np.repeat(np.arange(7) * 10, SIZES))


@pytest.fixture(scope="module")
def uneven(tmp_path_factory):
    return write_rec(tmp_path_factory.mktemp("uneven") / "a.rec", [jpeg(0, 16, 16)] * len(LABELS), LABELS)


def drawn(loader):
    return np.concatenate([batch.trim().indices for batch in loader])


def assert_frequencies(values, shares):
    counts, expected = np.bincount(values, minlength=len(shares)), len(values) * shares / shares.sum()
    assert (np.abs(counts - expected) <= 4.5 * np.sqrt(expected)).all()


def test_weighted(uneven):
    weights = np.arange(len(LABELS)) % 4.0
    loader = recio.Loader(uneven, 999, sampler=samplers.Weighted(weights, count=20_000))
    first, second = drawn(loader), drawn(loader)
    assert (len(first), len(loader), np.array_equal(first, second)) == (20_000, 21, False)
    assert_frequencies(first, weights)


def test_class_balanced(uneven):
    positions = drawn(recio.Loader(uneven, 999, sampler=samplers.ClassBalanced(20_000)))
    assert_frequencies(positions, 1 / np.array(SIZES)[LABELS // 10])


@pytest.mark.parametrize("world_size", [1, 2, 4])
def test_pk(uneven, world_size):
    loaders = [
        recio.Loader(uneven, 12, sampler=samplers.PK(3, 4), shard=(rank, world_size), last_batch="pad")
        for rank in range(world_size)
    ]
    batches = [batch for _ in range(120) for loader in loaders for batch in loader]
    assert sum(batch.pad == 0 for batch in batches) == 120 * (len(LABELS) // 12)
    for batch in batches:
        labels, positions = batch.labels.reshape(3, 4), batch.indices.reshape(3, 4)
        assert (len(set(labels[:, 0])), batch.pad % 12) == (3, 0)
        assert (labels == labels[:, :1]).all()
        assert [len(set(row)) for row in positions] == [min(SIZES[label // 10], 4) for label in labels[:, 0]]
    real = np.concatenate([batch.trim().indices for batch in batches])
    assert_frequencies(LABELS[real[::4]] // 10, np.ones(7))
    assert_frequencies(real[LABELS[real] == 40], (LABELS == 40) * 1.0)


def test_repeats_of_a_record_differ(uneven):
    [batch] = recio.Loader(uneven, 8, sampler=[3] * 8, transform=[T.ColorJitter(0.9, 0.9)])
    assert len(np.unique(batch.images, axis=0)) == 8


def test_a_users_sampler_is_read_when_its_epoch_starts(uneven):
    class Growing:
        def __init__(self):
            self.positions, self.calls = [0], []

        def set_epoch(self, epoch):
            self.calls.append(epoch)

        def __len__(self):
            return len(self.positions)

        def __iter__(self):
            self.calls.append("read")
            return iter(self.positions)

    sampler = Growing()
    loader = recio.Loader(uneven, 2, sampler=sampler)
    assert drawn(loader).tolist() == [0]
    sampler.positions = [5, 6, 7]
    assert (len(loader), drawn(loader).tolist(), sampler.calls) == (2, [5, 6, 7], [0, "read", 1, "read"])
    sampler.positions = []
    assert list(loader) == []


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"sampler": [0], "shuffle": True}, "leave shuffle out"),
        ({"sampler": samplers.Weighted([1, 2])}, "2 weights"),
        ({"sampler": samplers.PK(2, 2)}, "batch_size=4"),
        ({"sampler": samplers.PK(8, 1)}, "Lower p"),
        ({"sampler": iter([0])}, r"len\(\)"),
        ({"sampler": [0, 68]}, "gave 68"),
        ({"sampler": [[0, 1]]}, "batch sampler"),
        ({"sampler": [0.5]}, "float64"),
        ({"sampler": type("Own", (list,), {"num_replicas": 2})([0]), "shard": (0, 2)}, "shards by itself"),
    ],
)
def test_mistakes_are_explained(uneven, options, message):
    with pytest.raises((ValueError, TypeError, recio.RecioError), match=message):
        list(recio.Loader(uneven, 8, **options))


@pytest.mark.parametrize(("size", "picks"), [(1, 3), (5, 5), (7, 20), (1000, 256)])
def test_distinct_picks_are_taken_from_a_shrinking_list(size, picks):
    fractions, members = np.random.default_rng(size).random((4, picks)), np.empty((4, picks), np.int64)
    recio._native.pick_distinct(members, fractions, np.full(4, size))
    for row, own in zip(members.tolist(), fractions, strict=True):
        left = list(range(size))
        taken = [left.pop(int(fraction * len(left))) for fraction in own[:size]]
        assert row == (taken * picks)[:picks]
