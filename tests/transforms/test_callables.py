"""Users' functions in a transform list."""

import threading

import numpy as np
import pytest
from PIL import ImageOps

import recio
from recio import transforms as T
from tests.helpers import for_pillow, jpeg, pillow, write_rec


@pytest.fixture(scope="module")
def both_decoders(tmp_path_factory):
    return write_rec(
        tmp_path_factory.mktemp("both") / "a.rec",
        [for_pillow(jpeg(seed)) if seed % 2 else jpeg(seed) for seed in range(12)],
    )


def images_of(path, *steps, **options):
    return np.concatenate(
        [batch.images for batch in recio.Loader(path, 4, transform=steps, layout="NHWC", **{"seed": 0} | options)]
    )


def test_steps_run_in_order_around_and_between_callables(both_decoders):
    steps = T.CenterCrop(20), lambda image: image[::2], T.RandomHorizontalFlip(1), T.PIL(ImageOps.invert), T.Pad(1)
    for image, record in zip(
        images_of(both_decoders, *steps, color="bgr"), recio.RecordFile(both_decoders), strict=True
    ):
        expected = 255 - pillow(record.data)[6:26:2, 10:30][:, ::-1, ::-1]
        assert np.array_equal(image, np.pad(expected, ((1, 1), (1, 1), (0, 0))))


@pytest.mark.parametrize(("color", "channels"), [("rgb", 3), ("gray", 1)])
def test_they_get_writable_arrays_on_the_workers_and_may_return_gray(both_decoders, color, channels):
    seen = set()

    def paint(image):
        seen.add((threading.current_thread() is threading.main_thread(), image.shape, image.dtype.name))
        image[:] = 9
        return image[..., 0]

    assert (
        images_of(both_decoders, paint, paint, T.CenterCrop(4), color=color) == np.full((12, 4, 4, channels), 9)
    ).all()
    assert seen == {(False, (32, 40, channels), "uint8")}


def test_rng_is_a_function_of_seed_epoch_and_record(both_decoders):
    def noise(image, rng):
        return rng.integers(0, 256, image.shape, np.uint8)

    images = images_of(both_decoders, noise, threads=1)
    assert np.array_equal(images, images_of(both_decoders, noise, threads=5))
    assert len(np.unique([*images, *images_of(both_decoders, noise, seed=1)], axis=0)) == 24


@pytest.mark.parametrize("last", [T.RandomVerticalFlip(1), lambda image: image[::-1]], ids=["native", "callable"])
def test_random_apply_is_all_or_nothing(tmp_path, last):
    path = write_rec(tmp_path / "a.rec", [jpeg(0, 8, 8)] * 1000)
    images = images_of(
        path, T.RandomApply([T.RandomSolarize(0, 1), T.RandomApply([last], 1)], 0.25), T.RandomHorizontalFlip(1)
    )
    plain = pillow(jpeg(0, 8, 8))[:, ::-1]
    applied = (images == 255 - plain[::-1]).all(axis=(1, 2, 3))
    assert 200 < applied.sum() < 300
    assert (images[~applied] == plain).all()


@pytest.mark.parametrize("error", [KeyError("mine"), SystemExit(3)], ids=repr)
def test_an_exception_reaches_the_consumer_in_order(both_decoders, error):
    def picky(image):
        if np.array_equal(image, pillow(jpeg(6))):
            raise error
        return image

    batches = iter(recio.Loader(both_decoders, 2, transform=[picky], on_error="skip", prefetch=8))
    assert [next(batches).keys[0] for _ in range(3)] == [0, 2, 4]
    with pytest.raises(recio.RecioError, match=f"key 6.*{type(error).__name__}") as raised:
        next(batches)
    assert raised.value.__cause__ is error


@pytest.mark.parametrize(
    "step",
    [
        lambda image: image / 255,
        lambda image: None,
        lambda image: image.transpose(2, 0, 1),
        lambda image: image[:0],
        T.PIL(np.asarray),
    ],
)
def test_a_wrong_result_is_explained(both_decoders, step):
    with pytest.raises(recio.RecioError, match=r"key 0.*must return"):
        images_of(both_decoders, step)


@pytest.mark.parametrize("step", ["resize", T.RandomHorizontalFlip])
def test_what_is_no_step_is_refused(both_decoders, step):
    with pytest.raises(TypeError, match="list of steps"):
        images_of(both_decoders, step)
