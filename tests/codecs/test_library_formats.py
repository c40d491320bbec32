"""The formats that OpenCV and Pillow decode for recio."""

import os
import threading

import numpy as np
import pytest
from PIL import Image, features

import recio
from recio._codecs import pillow_codec
from tests.exactness import assert_exact
from tests.helpers import encode, picture, pillow

RGBA = Image.merge("RGBA", [*picture(0, 61, 37).split(), picture(1, 61, 37).convert("1").convert("L")])


@pytest.mark.parametrize(
    "options", [{}, {"lossless": True}, {"lossless": True, "exact": True}, {"exif": b"junk"}], ids=str
)
@pytest.mark.parametrize("mode", ["RGB", "RGBA", "L"])
def test_still_webp_needs_no_pillow(monkeypatch, mode, options):
    monkeypatch.setattr(pillow_codec, "open_image", pytest.fail)
    assert_exact(encode(RGBA.convert(mode), "WEBP", **options), np.random.default_rng(0))


@pytest.mark.parametrize("quality", [1, 50, 95])
def test_lossy_webp_is_exact_down_to_any_row(quality):
    data = encode(picture(quality, 90, 150), "WEBP", quality=quality)
    expected = pillow(data)
    for rows in range(1, 151):
        assert np.array_equal(recio.decode(data, crop=(0, 0, 90, rows)), expected[:rows])


def test_truncated_webp_is_an_error_whatever_the_crop():
    with pytest.raises(recio.DecodeError):
        recio.decode(encode(picture(0, 90, 150), "WEBP")[:-50], crop=(0, 0, 4, 4))


def test_animated_webp_gives_its_first_frame():
    assert_exact(encode(RGBA, "WEBP", save_all=True, append_images=[picture(2, 61, 37)]), np.random.default_rng(0))


@pytest.mark.parametrize("format", ["BMP", "PPM", "TIFF", "GIF"])
@pytest.mark.parametrize("mode", ["RGB", "RGBA", "L", "1", "P"])
def test_every_mode(format, mode):
    if (format, mode) != ("PPM", "P"):
        assert_exact(encode(RGBA.convert(mode), format), np.random.default_rng(0))


@pytest.mark.skipif(not features.check("avif") or len(os.sched_getaffinity(0)) < 2, reason="needs AVIF and two CPUs")
def test_avif_starts_no_threads():
    data, allowed = encode(picture(0, 600, 400), "AVIF", speed=10), os.sched_getaffinity(0)

    def most_threads(decode):
        worker, counts = threading.Thread(target=lambda: [decode(data) for _ in range(20)]), []
        before = set(os.listdir("/proc/self/task"))
        worker.start()
        while worker.is_alive():
            counts.append(len(set(os.listdir("/proc/self/task")) - before))
        return max(counts)

    assert most_threads(recio.decode) == 1 < most_threads(pillow)
    assert_exact(data, np.random.default_rng(0))
    assert os.sched_getaffinity(0) == allowed


@pytest.mark.parametrize(
    ("dtype", "low", "high"),
    [(np.int32, 0, 30000), (np.int32, -100, 100), (np.float32, 0, 1), (np.float32, 0, 3000), (np.uint16, 0, 1023)],
)
def test_deep_samples_that_would_be_lost_are_refused(dtype, low, high):
    with pytest.raises(recio.RecioError, match=f"{dtype.__name__} samples run from {low} to {high}.*value_range"):
        recio.decode(encode(Image.fromarray(np.linspace(low, high, 64).reshape(8, 8).astype(dtype)), "TIFF"))


@pytest.mark.parametrize("dtype", [np.int32, np.float32])
def test_deep_samples_that_fit_are_kept(dtype):
    levels = np.arange(256).reshape(16, 16)
    assert np.array_equal(recio.decode(encode(Image.fromarray(levels.astype(dtype)), "TIFF"), "gray")[..., 0], levels)


@pytest.mark.parametrize("format", ["TIFF", "BMP"])
def test_pillows_default_limit_does_not_lower_recios(format):
    data = encode(Image.new("1", (14000, 13000), 1), format)
    assert (recio.decode(data, "gray", crop=(13000, 12000, 9, 9)) == 255).all()
