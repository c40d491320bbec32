"""Several outputs of one sample, each with its own steps, size and type."""

import logging

import numpy as np
import pytest
from PIL import Image

import recio
from recio import transforms as T
from tests.helpers import encode, jpeg, picture, write_rec

TRANSFORMS = [
    [T.RandomResizedCrop((9, 14)), T.RandomHorizontalFlip()],
    [T.Resize(20), T.CenterCrop(17), T.Normalize(0.5, 0.25)],
    [T.RandomSolarize(100, p=1), T.CenterCrop((3, 5))],
]


@pytest.fixture
def path(tmp_path):
    turned = Image.Exif()
    turned[0x0112] = 6
    images = [jpeg(0, exif=turned), encode(picture(1), "PNG"), b"bad", encode(picture(3).convert("L"))]
    return write_rec(tmp_path / "a.rec", [*images, *map(jpeg, range(4, 11))])


@pytest.mark.parametrize(
    "options",
    [{"last_batch": "partial", "exif": True}, {"last_batch": "pad", "layout": "NHWC", "color": "gray"}],
    ids=str,
)
def test_each_is_what_a_loader_of_its_own_gives(path, options, caplog):
    caplog.set_level(logging.ERROR, "recio")
    options = {"on_error": "skip", "shuffle": True, "seed": 0, **options}
    together = recio.Loader(path, 4, transform=[T.Views(TRANSFORMS)], **options)
    apart = [recio.Loader(path, 4, transform=transform, **options) for transform in TRANSFORMS]
    for batch, *expected in zip(together, *apart, strict=True):
        assert [each.tobytes() for each in batch.images] == [each.images.tobytes() for each in expected]
        assert [each.shape for each in batch.trim().images] == [each.trim().images.shape for each in expected]
    counts = [(loader.stats()["bytes_read"], loader.stats()["pillow_fallbacks"]) for loader in (together, apart[0])]
    assert counts[0] == counts[1]


def test_each_has_draws_of_its_own(rec111):
    first, second = next(iter(recio.Loader(rec111, 20, transform=[T.Views([TRANSFORMS[0]] * 2)]))).images
    assert not any(map(np.array_equal, first, second))


def test_any_of_them_keeps_the_slot(rec111):
    loader = recio.Loader(rec111, 4, transform=[T.Views([[], TRANSFORMS[2]])], prefetch=1)
    kept = [(batch.images[1][0], batch.images[1][0].copy()) for batch in loader]
    assert all(np.array_equal(*pair) for pair in kept)
