"""T.Views: several outputs of each image."""

import pickle

import numpy as np
import pytest
from PIL import Image

import recio
from recio import transforms as T
from tests.helpers import encode, jpeg, picture, pillow, write_rec

AUGMENT = [T.RandomResizedCrop(12), T.RandomHorizontalFlip(), T.RandAugment(), T.ColorJitter(0.4, hue=0.1)]


def turned(data, orientation):
    exif = Image.Exif()
    exif[0x0112] = orientation
    return encode(Image.fromarray(pillow(data)), exif=exif)


def images_of(rec, transform, **options):
    return [batch.images for batch in recio.Loader(rec, 37, transform=transform, **{"seed": 0} | options)]


def joined(batches):
    return [np.concatenate(view) for view in zip(*batches, strict=True)]


@pytest.mark.parametrize("data", [jpeg(0, 90, 70), encode(picture(0, 90, 70), "PNG"), turned(jpeg(1, 90, 70), 6)])
@pytest.mark.parametrize("options", [{}, {"color": "gray"}, {"color": "bgr", "layout": "NCHW", "exif": True}], ids=str)
@pytest.mark.parametrize("shared", [[], [T.CenterCrop((60, 50)), T.RandomEqualize(1)], [np.flipud]], ids=len)
def test_each_view_is_what_its_list_gives_alone(load, data, options, shared):
    views = [
        [T.Resize(31, "lanczos"), T.CenterCrop(9)],
        [T.CenterCrop(20), T.RandomRotation((30, 30), "bicubic"), T.Normalize(0.5, 0.25)],
        [T.CenterCrop((4, 30)), np.fliplr, T.Pad(1)],
        [T.Grayscale(), T.CenterCrop(5)],
    ]
    for chosen in (views, views[1:], views[3:]):
        actual = load(data, *shared, T.Views(chosen), **options)
        assert len(actual) == len(chosen)
        for images, view in zip(actual, chosen, strict=True):
            expected = load(data, *shared, *view, **options)
            assert (images.dtype, images.shape) == (expected.dtype, expected.shape)
            assert np.array_equal(images, expected)


def test_random_views_show_their_own_part_of_the_image(load):
    places = np.stack([*np.mgrid[:200, :250], np.zeros((200, 250))], -1).astype(np.uint8)
    views = load(encode(Image.fromarray(places), "PNG"), T.Views([T.RandomCrop(8)] * 3), count=50)
    for view in views:
        for crop in view:
            top, left, _ = crop[0, 0].tolist()
            assert np.array_equal(crop, places[top : top + 8, left : left + 8])
    assert len(np.unique(np.concatenate(views), axis=0)) > 145


def test_shared_steps_draw_once_and_views_for_themselves(load):
    def noise(image, rng):
        return rng.integers(0, 256, image.shape, np.uint8)

    first, second, noisy, other = load(jpeg(0), *AUGMENT, T.Views([[], [], noise, noise]), count=9)
    assert np.array_equal(first, second)
    assert len(np.unique(np.concatenate([first, noisy, other]), axis=0)) == 27


def test_a_view_does_not_change_with_the_others(rec111):
    _, expected = joined(images_of(rec111, [T.Views([AUGMENT, AUGMENT])]))
    _, actual, _ = joined(images_of(rec111, [T.Views([T.CenterCrop(3), AUGMENT, AUGMENT])]))
    assert np.array_equal(actual, expected)


def test_the_image_is_decoded_once_and_only_where_the_views_are(tmp_path):
    data = jpeg(0, 64, 640)
    below = len(data) * 4 // 5
    damaged = data[:below] + b"\xff\x00" * 40 + data[below + 80 :]
    path = write_rec(tmp_path / "a.rec", [damaged])
    for side, fallbacks in [(16, 0), (640, 1)]:  # only a decoder that gets to the damage declines
        loader = recio.Loader(path, 1, transform=[T.Views([T.CenterCrop(8), T.CenterCrop(side)])])
        list(loader)
        assert (loader.stats()["images_decoded"], loader.stats()["pillow_fallbacks"]) == (1, fallbacks)


def test_filler_skipping_and_trim_hold_for_every_view(tmp_path):
    path = write_rec(tmp_path / "a.rec", [jpeg(seed)[: 300 if seed == 2 else None] for seed in range(7)])
    loader = recio.Loader(path, 4, transform=[T.Views([[], T.CenterCrop(8)])], layout="NHWC", on_error="skip")
    real = []
    for batch in loader:
        for whole, crop, label in zip(*batch.images, batch.labels, strict=True):
            assert np.array_equal(whole, pillow(jpeg(label)))
            assert np.array_equal(crop, whole[12:20, 16:24])
        assert [len(view) for view in batch.trim().images] == [3, 3]
        real += batch.trim().labels.tolist()
    assert real == [0, 1, 3, 4, 5, 6]


def test_threads_resuming_and_pickling_change_nothing(rec111):
    options = {"transform": [T.RandomCrop(30), T.Views([AUGMENT] * 3)], "shuffle": True}
    expected = images_of(rec111, threads=1, **options)
    loader = pickle.loads(pickle.dumps(recio.Loader(rec111, 37, seed=0, threads=3, **options)))
    first = next(iter(loader)).images
    resumed = recio.Loader(rec111, 37, threads=2, **options)
    resumed.load_state_dict(loader.state_dict())
    assert np.array_equal([first, *(batch.images for batch in resumed)], expected)


def test_one_kept_view_keeps_its_pixels(rec111):
    transform = [T.Views([T.CenterCrop(5), AUGMENT])]
    kept = [batch.images[1][:1] for batch in recio.Loader(rec111, 1, transform=transform, seed=0, prefetch=1)]
    assert np.array_equal(np.concatenate(kept), joined(images_of(rec111, transform))[1])


def test_boxes_follow_the_shared_steps(tmp_path):
    path = write_rec(tmp_path / "a.rec", [jpeg(0)], [[2, 5, 7, 0.1, 0.2, 0.3, 0.4]])
    transform = [T.RandomHorizontalFlip(1), T.Views([[], T.RandomInvert()])]
    [batch] = recio.Loader(path, 1, transform=transform, labels="boxes")
    np.testing.assert_allclose(batch.labels, [[[7, 0.7, 0.2, 0.9, 0.4]]], atol=1e-6)


@pytest.mark.parametrize(
    ("make", "options", "message"),
    [
        (lambda: [T.Views([])], {}, "1 to 64 lists"),
        (lambda: [T.Views([[]] * 65)], {}, "1 to 64 lists"),
        (lambda: [T.Views([[]]), T.Pad(1)], {}, "must be the last"),
        (lambda: [T.Views([[T.Views([[]])]])], {}, "must be the last"),
        (lambda: [T.RandomApply([T.Views([[]])])], {}, "must be the last"),
        (lambda: [T.Normalize(0, 1), T.Views([[]])], {}, "Move Normalize"),
        (lambda: [T.Views([T.CenterCrop(3)])], {"labels": "boxes"}, "must come before T.Views"),
    ],
)
def test_what_cannot_work_is_explained(rec111, make, options, message):
    with pytest.raises(ValueError, match=message):
        recio.Loader(rec111, 1, transform=make(), **options)


def test_describe(rec111):
    views = T.Views([[T.RandomCrop(8), T.Normalize(0.5, 0.5)], [T.RandomChoice([np.fliplr, T.RandomInvert()])]])
    loader = recio.Loader(rec111, 5, transform=[T.CenterCrop(20), views], threads=3)
    lines = [" ".join(line.partition("(")[0].split()) for line in loader.describe().splitlines()]
    assert lines[1:9] == [
        "Steps:",
        "C CenterCrop",
        "view 0",
        "C RandomCrop",
        "C Normalize",
        "view 1",
        "RandomChoice",
        "Python fliplr",
    ]
    for part in (rec111.name, "images[0]: (5, 3, 8, 8) float32", "images[1]: (5, 3, 20, 20) uint8", "Threads: 3"):
        assert part in loader.describe()
    assert f"at most {loader.memory_bound / 1e6:.0f} MB" in loader.describe()
