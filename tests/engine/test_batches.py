"""What batches hold: padding, labels, and memory that belongs to whoever refers to it."""

import collections
import pickle
import sys

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import recio
from recio import transforms as T
from tests.helpers import GOLDEN, assert_true_rows, jpeg, numbered_rec, write_rec


@pytest.mark.parametrize("shuffle", [False, True, "blocks"])
@pytest.mark.parametrize(("count", "pad"), [(111, 89), (33, 67), (1, 99), (100, 0)])
def test_the_last_batch_is_fully_defined(tmp_path, count, pad, shuffle):
    loader = recio.Loader(numbered_rec(tmp_path, count), 100, shuffle=shuffle, last_batch="pad")
    for _ in range(2):
        batches = list(loader)
        order = np.concatenate([batch.trim().indices for batch in batches])
        last = batches[-1]
        assert sorted(order) == list(range(count))
        assert [batch.pad for batch in batches] == [0] * (len(loader) - 1) + [pad]
        assert last.mask.tolist() == [True] * (100 - pad) + [False] * pad
        assert np.array_equal(last.indices[100 - pad :], np.resize(order, pad))
        assert_true_rows(last, loader.dataset)


@given(st.integers(1, 111), st.sampled_from(["pad", "drop", "partial"]), st.integers(1, 4), st.integers(1, 3))
def test_every_epoch_has_len_batches(rec111, batch_size, last_batch, prefetch, threads):
    whole, rest = divmod(111, batch_size)
    tail = {"pad": [batch_size], "partial": [rest], "drop": []}[last_batch] if rest else []
    with recio.Loader(rec111, batch_size, last_batch=last_batch, prefetch=prefetch, threads=threads) as loader:
        assert len(loader) == whole + len(tail)
        for _ in range(2):
            batches = list(loader)
            assert [len(batch.images) for batch in batches] == [batch_size] * whole + tail
            real = np.concatenate([batch.labels[batch.mask] for batch in batches])
            assert real.tolist() == list(range(111 if tail else 111 - rest))


@pytest.mark.parametrize("prefetch", [1, 2, 8])
class TestHeldBatches:
    def test_one_held_while_the_rest_is_fetched(self, rec111, prefetch):
        loader = recio.Loader(rec111, 4, shuffle=True, prefetch=prefetch)
        batches = iter(loader)
        held = next(batches)
        collections.deque(batches, 0)
        collections.deque(loader, 0)
        assert_true_rows(held, loader.dataset)

    def test_a_list_of_all_outlives_the_loader(self, rec111, prefetch):
        with recio.Loader(rec111, 4, shuffle=True, prefetch=prefetch) as loader:
            batches = list(loader)
        for batch in batches:
            assert_true_rows(batch, loader.dataset)

    @pytest.mark.parametrize("refer", [lambda images: images[1:3, ::2][0], memoryview, np.from_dlpack])
    def test_any_reference_keeps_the_pixels(self, rec111, prefetch, refer):
        kept = [(refer(images), np.array(refer(images))) for images, _ in recio.Loader(rec111, 4, prefetch=prefetch)]
        assert all(np.array_equal(reference, copy) for reference, copy in kept)


def test_a_batch_is_a_pair_of_writable_arrays(rec111):
    batch = next(iter(recio.Loader(rec111, 5)))
    images, labels = batch
    assert (batch[0] is images, batch[1] is labels, len(batch)) == (True, True, 2)
    assert (images.shape, images.dtype, labels.dtype, batch.lengths.dtype) == (
        (5, 3, 32, 40),
        "uint8",
        "int64",
        "int64",
    )
    assert all(array.flags.writeable and array.flags.c_contiguous for array in (images, labels, batch.mask, batch.keys))
    assert np.array_equal(pickle.loads(pickle.dumps(batch)).images, images)


def test_missing_packages_are_named(rec111, monkeypatch):
    for module, options, message in [
        ("cupy", {"device": "cuda"}, r"cuda12.*cuda13"),
        ("torch", {"framework": "torch"}, "needs that package"),
        ("ml_dtypes", {"dtype": "bfloat16"}, "pip install ml_dtypes"),
    ]:
        monkeypatch.setitem(sys.modules, module, None)
        with pytest.raises(recio.RecioError, match=message):
            recio.Loader(rec111, 2, **options)


def test_keys_follow_their_rows(tmp_path):
    path = write_rec(tmp_path / "a.rec", [jpeg(0), jpeg(1), jpeg(2)], keys=[10, 20, 30])
    loader = recio.Loader(path, 2, shuffle=True)
    for batch in loader:
        assert np.array_equal(batch.keys, 10 * (batch.labels + 1))


class TestLabels:
    @pytest.fixture
    def ragged(self, tmp_path):
        return write_rec(tmp_path / "ragged.rec", [jpeg(0)] * 3, [[1, 2], 3, [4.5, 6, 7]])

    def test_vectors_are_filled(self, ragged):
        first, last = recio.Loader(ragged, 2, labels="vector", label_fill=-1, last_batch="pad")
        assert (first.labels.tolist(), first.lengths.tolist()) == ([[1, 2], [3, -1]], [2, 1])
        assert (last.labels.tolist(), last.lengths.tolist()) == ([[4.5, 6, 7], [1, 2, -1]], [3, 2])
        assert last.labels.dtype == np.float32

    def test_label_width_fixes_the_shape(self, ragged):
        assert [batch.labels.shape for batch in recio.Loader(ragged, 2, labels="vector", label_width=5)] == [
            (2, 5),
            (1, 5),
        ]
        with pytest.raises(recio.RecioError, match=r"key 2.*3 values.*label_width"):
            list(recio.Loader(ragged, 2, labels="vector", label_width=2))

    @pytest.mark.parametrize("label", [0.5, np.nan, np.inf])
    def test_a_class_must_be_whole(self, tmp_path, label):
        path = write_rec(tmp_path / "a.rec", [jpeg(0)] * 2, [1, label])
        with pytest.raises(recio.RecioError, match=r'key 1.*"vector"'):
            list(recio.Loader(path, 2, labels="class", on_error="skip"))

    def test_the_class_is_the_first_label(self):
        [batch] = recio.Loader(GOLDEN / "face", 10)
        assert batch.labels.tolist() == [record.label[0] for record in recio.RecordFile(GOLDEN / "face")]


def test_sizes_must_agree_unless_a_step_fixes_them(tmp_path):
    path = write_rec(tmp_path / "a.rec", [jpeg(0), jpeg(1, 50, 20)])
    for transform in ([], [T.Resize(16)]):
        with pytest.raises(recio.RecioError, match=r"a.rec, key 1.*Add a step"):
            list(recio.Loader(path, 2, transform=transform))
    assert next(iter(recio.Loader(path, 2, transform=[T.Resize((6, 7))]))).images.shape == (2, 3, 6, 7)


@pytest.mark.parametrize(
    ("transform", "message"),
    [
        ([], "key 1.* 50x20, unlike the first one. That one gave 40x32"),
        ([T.RandomCrop(30), T.RandomCrop(8)], "key 1.* 50x20 image. It is 30x30. Put"),
        ([T.RandomCrop((33, 9)), lambda image: image], "key 0.* 40x32 image. It is 9x33. Put"),
    ],
)
def test_an_error_about_sizes_gives_both(tmp_path, transform, message):
    path = write_rec(tmp_path / "a.rec", [jpeg(0), jpeg(1, 50, 20)])
    with pytest.raises(recio.RecioError, match=message):
        list(recio.Loader(path, 2, transform=transform))


def test_mixed_formats_share_a_batch_and_are_counted():
    loader = recio.Loader(GOLDEN / "cls/cls.rec", 23, transform=[T.CenterCrop(40)], layout="NHWC", exif=True)
    [batch] = loader
    for image, record in zip(batch.images, loader.dataset, strict=True):
        whole = recio.decode(record.data, exif=True, background=255)
        y, x = (round((side - 40) / 2) for side in whole.shape[:2])
        assert np.array_equal(image, whole[y : y + 40, x : x + 40])
    stats = loader.stats()
    assert (stats["batches"], stats["images"], stats["pillow_fallbacks"], stats["skipped"]) == (1, 23, 0, 0)
    assert stats["bytes_read"] == (GOLDEN / "cls/cls.rec").stat().st_size
    assert all(stats[f"{name}_seconds"] > 0 for name in ("read", "decode", "resample", "wait"))


@pytest.mark.parametrize(
    "options",
    [
        {"batch_size": 0},
        {"prefetch": 0},
        {"threads": 0},
        {"shuffle": "block"},
        {"last_batch": "keep"},
        {"labels": "classes"},
        {"label_width": 3},
        {"color": "RGB"},
        {"layout": "CHW"},
        {"dtype": "int8"},
        {"on_error": "ignore"},
        {"last_batch": "drop", "batch_size": 112},
    ],
    ids=str,
)
def test_bad_arguments_are_named(rec111, options):
    with pytest.raises(ValueError, match=next(iter(options))):
        recio.Loader(rec111, **{"batch_size": 2, **options})
