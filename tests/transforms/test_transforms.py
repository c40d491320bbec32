"""Transforms against Pillow and NumPy. tests/frameworks/ compares them with torchvision itself."""

import ml_dtypes
import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from PIL import Image

import recio
from recio import transforms as T
from tests.helpers import assert_close, encode, jpeg, picture, pillow, public_files

FILTERS = {"nearest": Image.NEAREST, "bilinear": Image.BILINEAR, "bicubic": Image.BICUBIC, "lanczos": Image.LANCZOS}
MEAN, STD = (0.485, 0.456, 0.406), (0.229, 0.224, 0.225)
sides = st.one_of(st.integers(1, 40), st.integers(1, 700))


def resized(pixels, width, height, interpolation="bilinear"):
    return np.asarray(Image.fromarray(pixels).resize((width, height), FILTERS[interpolation]))


@settings(max_examples=300)
@given(sides, sides, sides, sides, st.sampled_from(list(FILTERS)), st.booleans(), st.booleans())
def test_resize_is_pillows(load, width, height, new_width, new_height, interpolation, harsh, flip_first):
    noise = np.random.default_rng(width).integers(0, 2, (height, width, 3), np.uint8) * 255
    data = encode(Image.fromarray(noise), "BMP") if harsh else jpeg(width, width, height)
    flips = [T.RandomHorizontalFlip(1), T.RandomVerticalFlip(1)] * flip_first
    source = pillow(data)[::-1, ::-1] if flip_first else pillow(data)
    [actual] = load(data, *flips, T.Resize((new_height, new_width), interpolation))
    assert_close(actual, resized(source, new_width, new_height, interpolation), 0 if interpolation == "nearest" else 2)


@pytest.mark.parametrize("interpolation", ["bilinear", "bicubic", "lanczos"])
def test_photographs_resize_without_bias(load, interpolation):
    errors = []
    for path in public_files("photos/*.JPEG")[::8]:
        source = pillow(path.read_bytes())
        [actual] = load(path.read_bytes(), T.Resize((224, 224), interpolation))
        errors.append(actual.astype(np.int16) - resized(source, 224, 224, interpolation))
    assert np.abs(errors).max() <= 2
    assert abs(np.mean(errors)) < 0.005
    assert np.mean(np.abs(errors)) < 0.02


def test_fine_stripes_do_not_alias(load):
    stripes = np.zeros((750, 1000, 3), np.uint8)
    stripes[:, ::2] = 255
    [actual] = load(encode(Image.fromarray(stripes), "PNG"), T.Resize(256), T.CenterCrop(224))
    assert_close(actual, resized(stripes, 341, 256)[16:240, 58:282], 1)


def test_a_crop_before_a_resize_hides_its_surroundings_and_one_after_does_not(load):
    data = jpeg(0, 120, 90)
    assert_close(load(data, T.CenterCrop(50), T.Resize(20))[0], resized(pillow(data)[20:70, 35:85], 20, 20), 1)
    assert_close(load(data, T.Resize(30), T.CenterCrop(20))[0], resized(pillow(data), 40, 30)[5:25, 10:30], 1)


def test_two_resizes_stay_two(load):
    data = jpeg(0, 120, 90)
    [actual] = load(data, T.Resize(9), T.RandomHorizontalFlip(1), T.CenterCrop((8, 9)), T.Resize((50, 60)))
    assert_close(actual, resized(resized(pillow(data), 12, 9)[:8, ::-1][:, 2:11], 60, 50), 2)


@pytest.mark.parametrize("mode", ["constant", "edge", "reflect", "symmetric"])
def test_padding(load, mode):
    data = jpeg(0, 9, 7)
    [actual] = load(data, T.RandomCrop((7 + 2 + 20, 9 + 1 + 3), (1, 2, 3, 20), padding_mode=mode))
    assert np.array_equal(actual, np.pad(pillow(data), ((2, 20), (1, 3), (0, 0)), mode))


@pytest.mark.parametrize("color", ["rgb", "bgr"])
def test_fill_is_in_the_outputs_order_even_around_gray(load, color):
    data = encode(picture(0, 8, 8).convert("L"))
    [actual] = load(data, T.RandomCrop(10, 1, fill=(1, 2, 3)), color=color)
    assert actual[0, 0].tolist() == [1, 2, 3]
    assert np.array_equal(actual[1:9, 1:9], pillow(data))


def test_center_crop_pads_a_small_image(load):
    data = jpeg(0, 9, 30)
    assert np.array_equal(load(data, T.CenterCrop(12))[0], np.pad(pillow(data)[9:21], ((0, 0), (1, 2), (0, 0))))


def test_random_crops_and_flips_reach_every_choice_evenly(load):
    grid = np.stack([*np.mgrid[:4, :5], np.zeros((4, 5))], -1).astype(np.uint8)
    steps = T.RandomCrop(3), T.RandomHorizontalFlip(), T.RandomVerticalFlip()
    _, counts = np.unique(load(encode(Image.fromarray(grid), "BMP"), *steps, count=2400), axis=0, return_counts=True)
    assert len(counts) == 2 * 3 * 2 * 2
    assert 60 < counts.min() <= counts.max() < 140


def test_random_resized_crop_is_a_crop_then_a_resize(load):
    grid = np.stack([*np.mgrid[:90, :120], np.zeros((90, 120))], -1).astype(np.uint8)
    # The draws depend on the record's place alone, so a grid of coordinates in the same place reveals them.
    data = encode(picture(0, 120, 90), "BMP")
    corners = load(encode(Image.fromarray(grid), "BMP"), T.RandomResizedCrop(240, interpolation="nearest"), count=30)
    for actual, seen in zip(load(data, T.RandomResizedCrop(40), count=30), corners.astype(int), strict=True):
        (top, left, _), (bottom, right, _) = seen[0, 0], seen[-1, -1] + 1
        assert_close(actual, resized(pillow(data)[top:bottom, left:right], 40, 40), 1)
    assert len(np.unique(corners, axis=0)) == 30


@pytest.mark.parametrize("dtype", [None, "float16", "bfloat16"])
@pytest.mark.parametrize("layout", ["NCHW", "NHWC"])
@pytest.mark.parametrize("color", ["rgb", "bgr", "gray"])
def test_normalize(load, dtype, layout, color):
    data = jpeg(0, 53, 7)
    pixels = {"rgb": pillow(data), "bgr": pillow(data)[..., ::-1], "gray": pillow(data, "L")}[color][:, ::-1]
    mean, std = MEAN[: pixels.shape[2]], STD[: pixels.shape[2]]
    steps = T.RandomHorizontalFlip(1), T.Normalize(mean, std)
    [full] = load(data, *steps, color=color)
    np.testing.assert_allclose(full, (pixels / 255 - mean) / std, atol=1e-6)
    [actual] = load(data, *steps, dtype=dtype, layout=layout, color=color)
    expected = full.astype({None: np.float32, "float16": np.float16, "bfloat16": ml_dtypes.bfloat16}[dtype])
    assert actual.dtype == expected.dtype
    assert np.array_equal(actual, expected if layout == "NHWC" else expected.transpose(2, 0, 1))


def test_floats_without_normalize_keep_their_range(load):
    assert np.array_equal(load(jpeg(0), dtype=np.float32)[0], pillow(jpeg(0)).astype(np.float32))


@pytest.mark.parametrize(
    ("make", "message"),
    [
        (lambda: T.Resize(0), "at least 1"),
        (lambda: T.Resize((1, 2, 3)), "1 or 2 numbers"),
        (lambda: T.Resize(8, "hamming"), "interpolation must be one of"),
        (lambda: T.Resize(8, "lanczos", antialias=False), "always antialiases"),
        (lambda: T.Resize(None), "needs a size"),
        (lambda: T.RandomRotation(5, "lanczos"), "interpolation must be one of"),
        (lambda: T.RandomRotation(-5), "degrees must lie"),
        (lambda: T.RandomRotation(float("nan")), "degrees must lie"),
        (lambda: T.RandomRotation(5, center=(1, 2, 3)), "two numbers"),
        (lambda: T.RandomAffine(0, translate=(0, 2)), "translate must lie"),
        (lambda: T.RandomAffine(0, scale=(0, 1)), "above 0"),
        (lambda: T.RandomAffine(0, shear=(1, 2, 3)), "shear must be"),
        (lambda: T.RandAugment(magnitude=31), "at most 30"),
        (lambda: T.AutoAugment("mnist"), "policy must be one of"),
        (lambda: T.RandomPosterize(9), "at most 8"),
        (lambda: T.Grayscale(2), "one of 1, 3"),
        (lambda: T.RandomChoice([]), "at least one"),
        (lambda: T.RandomChoice([T.Pad(1)], [1, 1]), "1 weight,"),
        (lambda: T.RandomChoice([T.Pad(1)], [0]), "not all 0"),
        (lambda: T.Views([]), "1 to 64"),
        (lambda: T.Resize((8, 8), max_size=9), "max_size needs"),
        (lambda: T.RandomResizedCrop(8, scale=(1, 0.5)), "scale must be"),
        (lambda: T.RandomHorizontalFlip(2), "between 0 and 1"),
        (lambda: T.Normalize(0.5, 0), "must not be 0"),
        (lambda: T.Normalize((123.7, 116.3, 103.5), (58, 57, 57)), "Divide both by 255"),
    ],
)
def test_bad_arguments(make, message):
    with pytest.raises(ValueError, match=message):
        make()


def test_bad_lists(load):
    with pytest.raises(ValueError, match="must be the last"):
        load(jpeg(0), T.Normalize(0, 1), T.Resize(4))
    with pytest.raises(ValueError, match="uint8"):
        load(jpeg(0), T.Normalize(0, 1), dtype="uint8")
    with pytest.raises(recio.RecioError, match=r"key 0.*does not fit in the 40x32.*pad_if_needed"):
        load(jpeg(0), T.RandomCrop(33))
