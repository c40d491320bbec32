"""Shuffling, epochs, and samples as a function of seed, epoch and record."""

import pickle
import shutil
import zlib
from collections import Counter

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import recio
from recio import transforms as T
from recio._order.epoch_plan import EpochPlan, Position
from recio._order.orders import Blocks, Shuffled
from recio._order.ranks import Shard
from recio._tools.index import index
from tests.helpers import jpeg, run_script, write_rec

AUGMENT = [T.RandomResizedCrop(24), T.RandomHorizontalFlip(), T.Normalize(0.5, 0.25)]


def epoch_order(count, shuffle=True, seed=0, epoch=0, record_bytes=100_000):
    order = Blocks(count, record_bytes) if shuffle == "blocks" else Shuffled(count)
    return EpochPlan(order, seed, Position(epoch), 1, Shard(0, 1), "pad").records(np.arange(count))


def samples(path, epoch=0, batch_size=7, **options):
    """A checksum for each key."""
    with recio.Loader(path, batch_size, transform=AUGMENT, **{"seed": 0} | options) as loader:
        loader.set_epoch(epoch)
        return {
            int(key): zlib.crc32(image) for batch in loader for key, image in zip(batch.keys, batch.images, strict=True)
        }


@given(
    st.one_of(
        st.integers(1, 20_000), st.builds(lambda power, off: 2**power + off, st.integers(1, 15), st.integers(-1, 1))
    ),
    st.sampled_from([True, "blocks"]),
    st.integers(0, 2**64 - 1),
)
def test_an_epoch_is_a_permutation(count, shuffle, seed):
    assert np.array_equal(np.sort(epoch_order(count, shuffle, seed)), np.arange(count))


def test_all_orders_of_a_small_set_are_equally_likely():
    counts = np.array(list(Counter(tuple(epoch_order(4, epoch=epoch)) for epoch in range(12_000)).values()))
    assert len(counts) == 24
    assert ((counts - 500) ** 2 / 500).sum() < 50  # chi-squared with 23 degrees of freedom, p = 0.001


def test_seed_and_epoch_are_hashed_not_added():
    assert len({tuple(epoch_order(50, seed=seed, epoch=epoch)) for seed in range(5) for epoch in range(5)}) == 25


@pytest.mark.parametrize("shuffle", [True, "blocks"])
def test_a_file_sorted_by_class_is_mixed(shuffle):
    classes = epoch_order(20_000, shuffle)[: 78 * 256].reshape(-1, 256) // 1000
    assert min(len(set(batch)) for batch in classes) >= 18


def test_blocks_stay_within_a_window_of_runs():
    order = Blocks(200_000, 100_000)
    places = np.arange(order.window)
    window = np.sort(order.records(0, places))
    assert (np.diff(window) > 1).sum() < 512 < len(window) / 8
    assert np.array_equal(window, np.sort(order.in_disk_order(0, places)))


@pytest.fixture(scope="module")
def varied(tmp_path_factory):
    images = [jpeg(seed, 90 + seed, 150 - seed, subsampling=seed % 3, progressive=seed % 7 == 0) for seed in range(40)]
    return write_rec(tmp_path_factory.mktemp("varied") / "a.rec", images)


@pytest.mark.parametrize(
    "options", [{"threads": 8}, {"prefetch": 1}, {"shuffle": True}, {"shuffle": "blocks"}, {"batch_size": 64}], ids=str
)
def test_settings_for_speed_never_change_a_sample(varied, options):
    assert samples(varied, 3, **options) == samples(varied, 3, threads=1)


def test_nor_does_a_rix_or_a_subset(varied, tmp_path):
    path = tmp_path / "a.rec"
    shutil.copy(varied, path)
    index(path)
    expected = samples(varied)
    assert samples(path) == expected
    path.with_suffix(".idx").write_text("".join(varied.with_suffix(".idx").read_text().splitlines(True)[::-3]))
    assert samples(path) == {key: expected[key] for key in range(39, -1, -3)}


def test_nor_does_the_instruction_set(varied):
    script = """
        import sys, recio._native
        from tests.order.test_order import samples
        print(recio._native.SIMD, samples(sys.argv[1]))
    """
    assert run_script(script, varied, env={"RECIO_SIMD": "scalar"}) == f"scalar {samples(varied)}\n"
    below = {"avx512": "avx2"}.get(recio._native.SIMD, recio._native.SIMD)
    if below != "scalar":
        assert run_script(script, varied, env={"RECIO_SIMD": "avx2"}) == f"{below} {samples(varied)}\n"


def test_epochs_and_seeds_change_every_sample(varied):
    variants = [samples(varied), samples(varied, epoch=1), samples(varied, seed=1)]
    assert len({checksum for variant in variants for checksum in variant.values()}) == 3 * 40


class TestEpochs:
    @pytest.fixture
    def loader(self, rec111):
        with recio.Loader(rec111, 10, shuffle=True, seed=0) as loader:
            yield loader

    @staticmethod
    def epoch_of(batch):
        return next(epoch for epoch in range(10) if np.array_equal(epoch_order(111, epoch=epoch)[:10], batch.indices))

    def test_each_pass_is_the_next_even_after_a_break(self, loader):
        seen = [
            self.epoch_of(batches[0]) for batches in (list(loader), list(loader), [next(iter(loader))], list(loader))
        ]
        assert seen == [0, 1, 2, 3]

    def test_the_epoch_is_chosen_at_the_first_next(self, loader):
        iter(loader)
        batches = iter(loader)
        loader.set_epoch(5)
        assert self.epoch_of(next(batches)) == 5
        assert self.epoch_of(next(iter(loader))) == 6

    def test_set_epoch_discards_what_was_made_ahead(self, loader):
        list(loader)
        loader.set_epoch(0)
        assert self.epoch_of(next(iter(loader))) == 0

    def test_a_new_pass_ends_the_one_before(self, loader):
        old, new = iter(loader), iter(loader)
        next(old)
        assert self.epoch_of(next(new)) == 1
        with pytest.raises(recio.RecioError, match="newer pass"):
            next(old)
        assert len(list(new)) == len(loader) - 1

    def test_a_pickled_loader_goes_on_with_the_next_epoch(self, loader):
        list(loader)
        assert self.epoch_of(next(iter(pickle.loads(pickle.dumps(loader))))) == 1
