"""Batches of images that differ in size: stack="pad", stack=False and `targets`."""

import pickle

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import recio
from recio import transforms as T
from tests.helpers import encode, id_map, jpeg, picture, write_rec
from tests.steps import MOVING_STEPS

SIZES = [(40, 32), (17, 50), (64, 9), (33, 33), (8, 8), (21, 60), (50, 49)]


@pytest.fixture(scope="module")
def data():
    images = [jpeg(seed, *size) for seed, size in enumerate(SIZES)]
    boxes = [[[seed % 3, 1, 2, 7, 8]] * (seed % 3) for seed in range(len(SIZES))]
    maps = [id_map(seed, *size, highest=300 if seed % 2 else 20) for seed, size in enumerate(SIZES)]
    return recio.Dataset(images, boxes=boxes, segmentation=maps)


def alone(data, position, **options):
    """Its draws depend only on the record."""
    options |= {"seed": 0, "threads": 1}
    return next(iter(recio.Loader(data.subset([position]), 1, **options)))


@pytest.mark.parametrize("layout", ["NCHW", "NHWC"])
@pytest.mark.parametrize(
    "steps",
    [[], [T.Resize(20, max_size=45), T.RandomHorizontalFlip(), T.Normalize(0.4, 0.3), T.RandomErasing()]],
    ids=["as they are", "resized"],
)
def test_rows_are_what_they_would_be_alone(data, steps, layout):
    options = {"transform": steps, "labels": "segmentation", "layout": layout, "label_fill": -7}
    for listed, padded in zip(
        *(recio.Loader(data, 3, stack=each, seed=0, **options) for each in (False, "pad")), strict=True
    ):
        assert np.array_equal(listed.sizes, padded.sizes)
        assert padded.labels.shape == (len(padded.keys), *padded.sizes.max(0))
        for row, (height, width) in enumerate(padded.sizes):
            [image], [ids] = alone(data, padded.indices[row], **options)
            assert (listed.images[row].tobytes(), listed.images[row].shape) == (image.tobytes(), image.shape)
            assert np.array_equal(listed.labels[row], ids)
            borders = list(zip((0, 0), padded.sizes.max(0) - (height, width), strict=True))
            assert np.array_equal(padded.labels[row], np.pad(ids, borders, constant_values=-7))
            assert np.array_equal(padded.images[row], np.pad(image, np.insert(borders, 2 * (layout == "NHWC"), 0, 0)))


@given(st.lists(MOVING_STEPS, max_size=4))
@settings(max_examples=150)
def test_no_list_of_steps_outgrows_its_bound(data, steps):
    loader = recio.Loader(data, 7, transform=steps, stack=False, seed=0, threads=1)
    for _ in range(4):
        [batch] = loader
        assert [list(image.shape[1:]) for image in batch.images] == batch.sizes.tolist()


def test_the_bound_is_that_of_the_steps_or_else_of_the_data(data, tmp_path):
    def room(source, *steps):
        loaders = (recio.Loader(source, rows, transform=steps, stack="pad", prefetch=1, threads=1) for rows in (101, 1))
        return np.subtract(*(each.memory_bound for each in loaders)) / 100 / 3  # for a row in one slot

    path = write_rec(tmp_path / "a.rec", [jpeg(0, 900, 100), jpeg(1, 100, 700)])
    assert room(path) == pytest.approx(3 * 900 * 700, rel=0.01)
    assert room(path, T.Resize(300, max_size=500)) == pytest.approx(3 * 500 * 500, rel=0.01)
    with pytest.raises(ValueError, match="limits both sides"):
        room(write_rec(tmp_path / "b.rec", [jpeg(0), jpeg(0, 2000, 8), jpeg(0, 8, 2000)]), T.Resize(100))


def test_a_step_in_python_may_enlarge_up_to_a_limit(data):
    def enlarge(factor):
        return lambda image: image.repeat(1 if image.shape[1] == SIZES[0][0] else factor, 1)

    [batch] = recio.Loader(data.with_labels(range(7)), 7, transform=[enlarge(32)], stack=False)
    assert batch.sizes.max() == 2048
    with pytest.raises(recio.RecioError, match=r"key 2.*2112x9.*max_size"):
        list(recio.Loader(data.with_labels(range(7)), 7, transform=[enlarge(33)], stack=False))


@pytest.mark.filterwarnings("ignore:these steps run in Python")
@pytest.mark.parametrize("stack", [False, "pad"])
def test_what_python_finishes_may_vary_too(data, stack):
    source = data.with_labels(range(7))
    [plain] = recio.Loader(source, 7, stack=stack)
    [made] = recio.Loader(source, 7, transform=lambda image: [np.float32(image) / 2, image.width], stack=stack)
    for row, (width, _) in enumerate(SIZES):
        assert np.array_equal(made.images[0][row], plain.images[row] / 2)
        assert made.images[1][row] == width


@pytest.mark.parametrize("stack", [False, "pad"])
@pytest.mark.parametrize("last_batch", ["partial", "pad"])
def test_skipping_trimming_holding_views_and_pickles(tmp_path, stack, last_batch):
    images = [b"bad" if seed in (1, 5) else jpeg(seed, *size) for seed, size in enumerate(SIZES)]
    views = T.Views([[], [T.Pad(1)], [T.Resize((5, 6))], []])
    options = {"transform": [views], "stack": stack, "on_error": "skip", "last_batch": last_batch, "geometry": True}
    loader = recio.Loader(write_rec(tmp_path / "a.rec", images), 4, **options)
    batches = [batch.trim() for _ in range(6) for batch in loader]
    for batch in batches[:2] + [pickle.loads(pickle.dumps(each)).trim() for each in batches[:2]]:
        assert {len(each) for each in (*batch.images, *batch.sizes, batch.geometry[1].sizes)} == {len(batch.keys)}
        for row, key in enumerate(batch.keys):
            width, height = SIZES[key]
            assert [each[row].tolist() for each in batch.sizes[:3]] == [
                [height, width],
                [height + 2, width + 2],
                [5, 6],
            ]
            assert np.array_equal(
                batch.images[1][row][:, 1 : height + 1, 1 : width + 1], recio.decode(images[key]).transpose(2, 0, 1)
            )
    assert [batch.keys.tolist() for batch in batches[:2]] == [[0, 2, 3], [4, 6]]
    assert "Batch" in repr(batches[0])


@pytest.mark.parametrize("stack", [False, "pad"])
def test_targets_are_in_each_images_own_pixels(data, stack):
    [batch] = recio.Loader(data, 7, transform=[T.Pad((10, 0, 0, 0))], stack=stack)
    for seed, target in enumerate(batch.targets()):
        assert (target["boxes"].dtype, target["labels"].dtype) == (np.float32, np.int64)
        np.testing.assert_allclose(target["boxes"], np.tile([11, 2, 17, 8], (seed % 3, 1)), atol=1e-4)
        assert target["labels"].tolist() == [seed % 3 + 1] * (seed % 3)
    with pytest.raises(ValueError, match='labels="boxes"'):
        next(iter(recio.Loader(data, 7, labels="segmentation", stack=stack))).targets()


@pytest.mark.parametrize("labels", ["boxes", "segmentation"])
def test_show_draws_them_without_their_padding(data, labels):
    listed, padded = (
        recio.show(next(iter(recio.Loader(data, 7, labels=labels, stack=each)))) for each in (False, "pad")
    )
    assert listed.tobytes() == padded.tobytes()


def test_stacking_names_the_way_out():
    images = [encode(picture(0, *size), "PNG") for size in SIZES[:2]]
    with pytest.raises(recio.RecioError, match='stack="pad" or stack=False'):
        list(recio.Loader(recio.Dataset(images), 2))
    with pytest.raises(ValueError, match="stack"):
        recio.Loader(recio.Dataset(images), 2, stack="list")
