"""T.Buckets: its pixels, and the loader's guarantees for each bucket."""

import functools
import io
import json
import pickle

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from PIL import Image, ImageOps

import recio
from recio import transforms as T
from recio._data import rec_part
from tests.helpers import assert_close, encode, jpeg, picture, write_rec

SIZES = [(8, 16), (12, 12), (16, 8), (4, 40)]
SHAPES = [(30, 14), (20, 21), (11, 25)]  # width and height, for the first three


@functools.cache
def data_with(*counts):
    buckets = np.random.default_rng(0).permutation(np.repeat(range(3), counts))
    return recio.Dataset([jpeg(0, *SHAPES[bucket]) for bucket in buckets], buckets)


def make(data, batch_size=4, **options):
    options = {"transform": [T.Buckets(SIZES, crop="random")], "seed": 0, "threads": 1} | options
    return recio.Loader(data, batch_size, **options)


def real(batch):
    assert all(SIZES[bucket] == batch.images.shape[2:] for bucket in batch.labels)
    return batch.indices[batch.mask].tolist()


COUNTS = st.tuples(st.integers(8, 25), st.integers(0, 12), st.integers(0, 3))
ENDINGS = st.sampled_from(["partial", "pad", "drop"])


@given(COUNTS, st.integers(2, 4), st.integers(1, 2) | st.just(3), ENDINGS, st.sampled_from([False, True, "stream"]))
@settings(max_examples=60)
def test_each_record_once_and_the_same_steps_on_every_rank(counts, batch_size, ranks, last_batch, shuffle):
    counts = (counts[0] + 4, *counts[1:])
    options = {"last_batch": last_batch, "shuffle": shuffle}
    loaders = [make(data_with(*counts), batch_size, shard=(rank, ranks), **options) for rank in range(ranks)]
    for _ in range(2):
        batches = [list(loader) for loader in loaders]
        assert {len(each) for each in batches} == {len(loader) for loader in loaders} == {len(batches[0])}
        seen = sorted(index for each in batches for batch in each for index in real(batch))
        if last_batch == "drop":
            assert (
                len(set(seen)) == len(seen) == sum(each // batch_size for each in counts) // ranks * ranks * batch_size
            )
        else:
            assert seen == list(range(sum(counts)))
        rows = {len(batch.keys) for each in batches for batch in each}
        assert min(rows) > 0 if last_batch == "partial" else rows == {batch_size}


@given(COUNTS, st.integers(1, 3), ENDINGS, st.integers(1, 8))
@settings(max_examples=40)
def test_resuming_gives_the_same_batches(counts, ranks, last_batch, steps):
    options = {"shuffle": True, "last_batch": last_batch, "shard": (ranks - 1, ranks)}
    loader, resumed = (make(data_with(counts[0] + 4, *counts[1:]), 3, **options) for _ in range(2))
    batches = iter(loader)
    for _ in range(min(steps, len(loader) - 1)):
        next(batches)
    resumed.load_state_dict(json.loads(json.dumps(loader.state_dict())))
    for one, other in zip(batches, pickle.loads(pickle.dumps(resumed)), strict=True):
        assert (one.images.tobytes(), real(one)) == (other.images.tobytes(), real(other))


def test_resuming_with_other_batch_sizes_and_ranks_misses_nothing():
    data, seen, state = data_with(40, 17, 3), [], None
    for batch_size, ranks, steps in (4, 2, 2), (5, 1, 3), (2, 3, 99):
        for rank in range(ranks):
            loader = make(data, batch_size, shuffle=True, shard=(rank, ranks))
            if state:
                loader.load_state_dict(state)
            seen += [index for _, batch in zip(range(steps), loader, strict=False) for index in real(batch)]
        state = loader.state_dict()
    assert sorted(seen) == list(range(60))
    with pytest.raises(recio.RecioError, match="another kind of order"):
        make(data, shuffle=True, transform=[T.Buckets(SIZES[:2])]).load_state_dict(state)


def test_samplers():
    data = data_with(20, 9, 2)
    for sampler in recio.samplers.ClassBalanced(50), [3, 3, 3, 9, 0, 30, 17]:
        loader, plain = make(data, sampler=sampler), make(data, sampler=sampler, transform=[T.Resize((2, 2))])
        for _ in range(3):
            steps, batches = len(loader), list(map(real, loader))
            assert steps == len(batches)
            assert sorted(np.concatenate(batches)) == sorted(np.concatenate([batch.indices for batch in plain]))
    with pytest.raises(ValueError, match="single records"):
        make(data, sampler=recio.samplers.PK(2, 2))


def test_describe_says_what_dropping_leaves_out():
    text = make(data_with(9, 8, 3), last_batch="drop").describe()
    assert '(8, 16): 9 records; last_batch="drop" leaves out 1 an epoch\n  (12, 12): 8 records\n' in text
    assert '(16, 8): 3 records; last_batch="drop" leaves out all of them in every epoch' in text


@pytest.mark.parametrize("last_batch", ["partial", "pad"])
def test_bad_records_are_skipped_even_where_they_are_a_whole_bucket(tmp_path, last_batch):
    images = [jpeg(0, *SHAPES[0]), b"bad", jpeg(0, *SHAPES[2])[:-40], jpeg(1, *SHAPES[0])]
    path = write_rec(tmp_path / "a.rec", images, [0] * 4)
    assert [index for batch in make(path, on_error="skip", last_batch=last_batch) for index in real(batch)] == [0, 3]


@pytest.mark.parametrize("size", [(90, 50), (41, 47), (20, 100), (300, 20)])
def test_the_pixels_are_pillows(size):
    image = picture(0, *size)
    height, width = min(SIZES, key=lambda each: abs(np.log(each[1] / each[0] * size[1] / size[0])))
    scale = max(width / size[0], height / size[1])
    resized = np.asarray(image.resize((round(size[0] * scale), round(size[1] * scale)), Image.BICUBIC))
    top, left = round((resized.shape[0] - height) / 2), round((resized.shape[1] - width) / 2)
    assert_close(T.Compose([T.Buckets(SIZES, "bicubic")])(image), resized[top:, left:][:height, :width], 2)


@pytest.mark.parametrize("exif", [True, False])
def test_sizes_come_from_the_index_with_their_orientation(tmp_path, monkeypatch, exif):
    tag = Image.Exif()
    tag[0x0112] = 6
    images = [encode(picture(0, *SHAPES[0]), **options) for options in ({}, {"exif": tag})]
    packed = recio.pack(recio.Dataset(images), tmp_path / "a.rec", quiet=True)
    monkeypatch.setattr(rec_part.RecPart, "header", None)
    assert packed.sizes.tolist() == [
        list(ImageOps.exif_transpose(Image.open(io.BytesIO(each))).size[::-1]) for each in images
    ]
    assert [batch.images.shape[2:] for batch in make(packed, exif=exif)] == [SIZES[0], SIZES[2]][: 1 + exif]


@pytest.mark.filterwarnings("ignore:these steps run in Python")
def test_steps_after_it_and_views():
    steps = [T.RandomRotation(5), T.Buckets(SIZES), T.Pad(1), np.fliplr, T.Views([[], [T.Resize((3, 3))]])]
    for batch in make(data_with(9, 8, 3), transform=steps):
        assert [each.shape[2:] for each in batch.images] == [tuple(np.add(SIZES[batch.labels[0]], 2)), (3, 3)]


@pytest.mark.parametrize(
    ("make_steps", "message"),
    [
        (lambda: [T.RandomCrop(8), T.Buckets(SIZES)], "before any step that changes the size"),
        (lambda: [T.Resize((1, 2)), T.Buckets(SIZES)], "before any step that changes the size"),
        (lambda: [T.RandomApply([T.Buckets(SIZES)])], "into the list itself"),
        (lambda: [T.Views([[T.Buckets(SIZES)]])], "into the list itself"),
        (lambda: [T.Buckets([(8, 8), (16, 16)])], "one aspect ratio"),
        (lambda: [T.Buckets([])], "1 to 1024 sizes"),
    ],
)
def test_what_cannot_work_is_refused(make_steps, message):
    with pytest.raises(ValueError, match=message):
        make(data_with(9, 8, 3), transform=make_steps())
