"""Holding recio's pixels to Pillow's."""

import io

import numpy as np
from PIL import Image

import recio
from recio import transforms as T
from recio._tools.index import index
from tests.helpers import encode, pillow, write_rec


def expected_pixels(data):
    """16-bit gray keeps its high byte, where Pillow would clip."""
    image = Image.open(io.BytesIO(data))
    return np.dstack([np.asarray(image) >> 8] * 3) if image.mode.startswith("I") else pillow(data)


def assert_exact(data, rng, crops=3, **options):
    expected = expected_pixels(data)
    assert np.array_equal(recio.decode(data, **options), expected)
    for _ in range(crops):
        (y, bottom), (x, right) = (np.sort(rng.choice(side + 1, 2, replace=False)) for side in expected.shape[:2])
        assert np.array_equal(
            recio.decode(data, crop=(x, y, right - x, bottom - y), **options), expected[y:bottom, x:right]
        )


def assert_exact_and_native(images, folder, **options):
    """Through a loader's random crops, with and without a .rix.

    Draws go by a record's place in its file. So a twin file, with Pillow's pixels uncompressed at the same places, gets
    the same crops.
    """
    twins = [encode(Image.fromarray(expected_pixels(data).astype(np.uint8)), "PPM") for data in images]
    rooms = [max(map(len, pair)) for pair in zip(images, twins, strict=True)]
    path, twin = (
        write_rec(folder / name, map(bytes.ljust, each, rooms)) for name, each in [("a.rec", images), ("b.rec", twins)]
    )

    def crops(source):
        loader = recio.Loader(
            source, len(images), transform=[T.RandomResizedCrop(128, (0.02, 1))], seed=0, background=None, **options
        )
        return [batch.images for _ in range(3) for batch in loader], loader.stats()

    expected, _ = crops(twin)
    for has_rix in (False, True):
        if has_rix:
            assert index(path, quiet=True).native_records == len(images)
        actual, stats = crops(path)
        assert np.array_equal(actual, expected)
        assert stats["rix_hits"] == 3 * len(images) * has_rix
        assert stats["pillow_fallbacks"] == 0
