"""JPEGs that are progressive, in several scans, or in other colours or samplings, and making baseline ones of them."""

import io
import itertools
import struct

import numpy as np
import pytest
from PIL import Image

import recio
from recio import _native
from tests.exactness import assert_exact, assert_exact_and_native
from tests.helpers import encode, jpeg, picture, pillow, public_files
from tests.jpegs import SCRIPTS, as_ycck, rescanned, sampled

FORMS = list(itertools.product(["usual", *SCRIPTS], ["0", "1", "7B"]))


def check_all(images, folder):
    for data in images:
        assert_exact(data, np.random.default_rng(len(data)))
    assert_exact_and_native(images, folder)


@pytest.mark.slow
def test_photographs_in_every_script(tmp_path):
    photographs = [path.read_bytes() for path in public_files("photos/*.JPEG")]
    scripts = (
        form if Image.open(io.BytesIO(data)).mode == "RGB" else ("usual", form[1])
        for data, form in zip(photographs, itertools.cycle(FORMS))
    )
    check_all([rescanned(data, *form) for data, form in zip(photographs, scripts, strict=True)], tmp_path)


@pytest.mark.parametrize(("script", "restart"), FORMS)
def test_sizes_and_qualities(tmp_path, script, restart):
    rng = np.random.default_rng(0)
    sizes = [(1, 1), (4, 33), (17, 2), (16, 16), *rng.integers(5, 200, (8, 2)).tolist()]
    images = [
        jpeg(seed, *size, subsampling=seed % 3, quality=[5, 60, 90, 100][seed % 4]) for seed, size in enumerate(sizes)
    ]
    check_all([rescanned(data, script, restart) for data in images], tmp_path)


@pytest.mark.parametrize(
    "factors", ["4x1", "1x4", "3x1", "2x3", "4x2", "1x2", "1x1,2x2,2x2", "2x2,2x1,1x2", "1x4,1x2,2x1", "4x1,2x1,1x1"]
)
def test_samplings(tmp_path, factors):
    forms = itertools.product([(3, 5), (9, 70), (133, 97)], [None, "usual", "sequential"], [[], ["-rgb"]])
    check_all([sampled(picture(0, *size), factors, script, *options) for size, script, options in forms], tmp_path)


def test_inks(tmp_path):
    inks = Image.merge("CMYK", [*picture(0, 150, 99).split(), picture(1, 150, 99).convert("L")])
    images = [
        encode(inks, progressive=progressive, subsampling=sampling) for progressive in (0, 1) for sampling in (0, 2)
    ]
    check_all([*images, *map(as_ycck, images), images[0].replace(b"Adobe", b"Other")], tmp_path)


def test_extremes(tmp_path):
    """Every coefficient is large, or none is there for more blocks than one code can say."""
    saturated = Image.fromarray(np.random.default_rng(0).integers(0, 2, (200, 300, 3), np.uint8) * 255)
    flat = Image.new("RGB", (2100, 1500), "teal")
    flat.paste(saturated, (900, 1290))
    images = [encode(image, quality=100, subsampling=0) for image in (saturated, flat)]
    check_all([rescanned(data, script) for data in images for script in ("usual", "bits")], tmp_path)


@pytest.mark.parametrize("script", ["0 1 2: 0 0 0 0;", "0 1 2: 0 0 0 0; 0: 1 9 0 0; 1: 1 9 0 0; 2: 1 20 0 0;"])
def test_an_image_without_its_later_scans_is_pillows_too(script):
    assert_exact(rescanned(jpeg(0, 90, 70), script), np.random.default_rng(0))


def test_thousands_of_scans_are_refused():
    data = encode(Image.new("L", (4000, 4000)), progressive=True)
    last_scan = data[data.rindex(b"\xff\xda") : -2]
    assert not recio.decode(data[:-2] + last_scan * 3 + b"\xff\xd9", crop=(0, 0, 9, 9)).any()
    with pytest.raises(recio.DecodeError, match="limit of 500 scans"):
        recio.decode(data[:-2] + last_scan * 50_000 + b"\xff\xd9")


@pytest.mark.parametrize(("script", "restart"), FORMS[::2])
def test_baseline_copies_keep_their_pixels(script, restart):
    for seed in range(6):
        data = rescanned(jpeg(seed, 40 * seed + 5, 77, subsampling=seed % 3, quality=20 * seed), script, restart)
        copy = _native.Workspace().to_baseline(data)
        assert "progressive" not in Image.open(io.BytesIO(copy)).info
        assert np.array_equal(pillow(copy), pillow(data))


def test_a_baseline_copy_keeps_metadata_and_is_as_small_as_jpegtrans():
    original = jpeg(0, 1200, 900, progressive=True, quality=97, comment="a comment", icc_profile=b"profile")
    index = b"\xff\xe2" + struct.pack(">H", 10) + b"MPF\0more"
    copy = _native.Workspace().to_baseline(original[:2] + index + original[2:])
    info = Image.open(io.BytesIO(copy)).info
    assert (info["comment"], info["icc_profile"], index in copy) == (b"a comment", b"profile", False)
    assert np.array_equal(pillow(copy), pillow(original))
    assert len(copy) < 1.005 * len(rescanned(original, None, optimize=True))
