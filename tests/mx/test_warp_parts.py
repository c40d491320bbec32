"""A part of a warp's result is made alone, and has the bytes that it has in the whole."""

import numpy as np
import pytest

from recio.mx import _opencv


@pytest.mark.parametrize("channels", [1, 3, 4])
def test_any_part(channels):
    rng = np.random.default_rng(channels)
    image = rng.integers(0, 256, (60, 80, channels), np.uint8)
    for _ in range(30):
        matrix = (np.eye(2, 3) + rng.normal(0, [0.2, 0.2, 5], (2, 3))).astype(np.float32)
        warp, (y, x) = _opencv.warp(image, matrix, 90, 70, _opencv.BILINEAR, 7), rng.integers(0, 40, 2).tolist()
        assert np.array_equal(warp[y : y + 30, x : x + 45], np.asarray(warp)[y : y + 30, x : x + 45])
