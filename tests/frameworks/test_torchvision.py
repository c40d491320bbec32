"""Transforms against torchvision itself, on Pillow images."""

import io
from pathlib import Path

import numpy as np
import pytest
import torch
from hypothesis import example, given, settings
from hypothesis import strategies as st
from PIL import Image
from scipy import stats
from torchvision import datasets
from torchvision import transforms as V
from torchvision.transforms import functional as F
from torchvision.transforms import v2

import recio
from recio import transforms as T
from tests.helpers import GOLDEN, assert_close, encode, jpeg, picture, pillow

sides = st.integers(2, 90)
sizes = st.one_of(sides, st.tuples(sides, sides))
modes = st.sampled_from(["constant", "edge", "reflect", "symmetric"])
filters = st.sampled_from([V.InterpolationMode.NEAREST, V.InterpolationMode.BILINEAR, V.InterpolationMode.BICUBIC])
resize_filters = st.one_of(filters, st.just(V.InterpolationMode.LANCZOS))


def exactly(low, high):
    return st.floats(low, high).map(lambda value: (value, value))


# Name, arguments that leave nothing to chance, and how many levels the result may be off.
FIXED_STEPS = st.one_of(
    st.tuples(st.just("Resize"), st.fixed_dictionaries({"size": sizes, "interpolation": resize_filters}), st.just(2)),
    st.tuples(
        st.just("Resize"),
        st.fixed_dictionaries({"size": st.integers(30, 40), "max_size": st.integers(41, 60)}),
        st.just(1),
    ),
    st.tuples(st.just("CenterCrop"), st.fixed_dictionaries({"size": sizes}), st.just(0)),
    st.tuples(
        st.just("Pad"),
        st.fixed_dictionaries(
            {"padding": st.sampled_from([3, (1, 4), (0, 2, 5, 1)]), "fill": st.integers(0, 255), "padding_mode": modes}
        ),
        st.just(0),
    ),
    st.tuples(
        st.sampled_from(["RandomHorizontalFlip", "RandomVerticalFlip", "RandomGrayscale"]),
        st.just({"p": 1}),
        st.just(0),
    ),
    st.tuples(
        st.just("RandomSolarize"), st.fixed_dictionaries({"threshold": st.floats(0, 256), "p": st.just(1)}), st.just(0)
    ),
    st.tuples(
        st.just("ColorJitter"),
        st.dictionaries(st.sampled_from(["brightness", "contrast", "saturation"]), exactly(0, 3), max_size=1),
        st.just(0),
    ),
    st.tuples(st.just("ColorJitter"), st.fixed_dictionaries({"hue": exactly(-0.5, 0.5)}), st.just(0)),
    st.tuples(st.sampled_from(["RandomInvert", "RandomAutocontrast", "RandomEqualize"]), st.just({"p": 1}), st.just(0)),
    st.tuples(
        st.just("RandomPosterize"), st.fixed_dictionaries({"bits": st.integers(1, 8), "p": st.just(1)}), st.just(0)
    ),
    st.tuples(
        st.just("RandomAdjustSharpness"),
        st.fixed_dictionaries({"sharpness_factor": st.floats(0, 4), "p": st.just(1)}),
        st.just(0),
    ),
    st.tuples(
        st.just("Grayscale"), st.fixed_dictionaries({"num_output_channels": st.sampled_from([1, 3])}), st.just(0)
    ),
    st.tuples(
        st.just("GaussianBlur"),
        st.fixed_dictionaries({"kernel_size": st.sampled_from([1, 9, (3, 11)]), "sigma": exactly(0.1, 5)}),
        st.just(1),
    ),
)


def as_array(image):
    return np.asarray(image).reshape(image.height, image.width, -1)


@settings(max_examples=600)
@given(FIXED_STEPS, st.integers(6, 100), st.integers(6, 100), st.sampled_from(["rgb", "rgb", "gray"]))
def test_each_step(load, step, width, height, color):
    name, arguments, levels = step
    data = jpeg(width, width, height)
    image = Image.open(io.BytesIO(data)).convert("L" if color == "gray" else "RGB")
    expected = as_array(getattr(V, name)(**arguments)(image))
    for library in (T, V, v2):
        assert_close(load(data, getattr(library, name)(**arguments), color=color)[0], expected, levels)


def single(low, high):
    """torchvision draws in single precision."""
    return st.one_of(st.floats(low, high, width=32), st.integers(int(low) + 1, int(high))).map(
        lambda value: (value, value)
    )


angles = st.one_of(single(-400, 400), st.sampled_from([(each, each) for each in (0, 45, 90, 180, 270, -90, 360)]))
centers = st.one_of(st.none(), st.tuples(st.integers(-9, 60), st.floats(-9, 60)))
WARPS = st.one_of(
    st.tuples(
        st.just("RandomRotation"),
        st.fixed_dictionaries({"degrees": angles, "expand": st.booleans(), "center": centers}),
    ),
    st.tuples(
        st.just("RandomAffine"),
        st.fixed_dictionaries(
            {"degrees": angles, "center": centers},
            optional={
                "scale": single(0.25, 3),
                "shear": st.tuples(single(-40, 40), single(-40, 40)).map(lambda both: sum(both, ())),
            },
        ),
    ),
)


@settings(max_examples=1500)
@example(("RandomRotation", {"degrees": (45, 45), "center": (24, 0)}), V.InterpolationMode.BILINEAR, 24, 1, "RGB")
@given(WARPS, filters, st.integers(1, 70), st.integers(1, 70), st.sampled_from(["RGB", "L"]))
def test_warps(step, interpolation, width, height, mode):
    name, arguments = step
    arguments = {**arguments, "interpolation": interpolation, "fill": (9, 99, 199)}
    image = picture(width, width, height).convert(mode)
    expected = np.asarray(getattr(V, name)(**arguments)(image.convert("RGB")))
    levels = interpolation != V.InterpolationMode.NEAREST
    assert_close(T.Compose([getattr(T, name)(**arguments)])(image), expected, levels)


@pytest.mark.parametrize("interpolation", [V.InterpolationMode.BILINEAR, V.InterpolationMode.BICUBIC])
def test_smooth_warps_have_no_bias(interpolation):
    image, rotation = picture(0, 300, 200), V.RandomRotation((17, 17), interpolation)
    image.paste((90, 140, 255), (0, 0, 150, 200))  # flat, where truncating shows any error
    assert np.mean(T.Compose([rotation])(image) != np.asarray(rotation(image))) < 0.001


def test_nearest_beyond_pillows_fixed_point():
    image, shear = picture(0, 33000, 3), V.RandomAffine((0, 0), shear=(20, 20))
    assert np.array_equal(T.Compose([shear])(image), shear(image))


TONES = [
    *(
        V.RandomInvert(1),
        V.RandomEqualize(1),
        V.RandomAutocontrast(1),
        V.RandomPosterize(3, 1),
        V.RandomSolarize(99, 1),
    ),
    *(V.ColorJitter(**{name: (0.6, 0.6)}) for name in ("brightness", "contrast", "saturation")),
    *(V.ColorJitter(brightness=(1.7, 1.7)), V.RandomHorizontalFlip(1), V.RandomGrayscale(1), V.Pad(2, (0, 90, 0))),
    *(V.RandomRotation((30, 30), fill=(255, 0, 0)), V.RandomAdjustSharpness(2, 1), V.CenterCrop(30)),
]


@settings(max_examples=600)
@given(st.lists(st.sampled_from(TONES), max_size=6), st.sampled_from(["RGB", "L"]), st.integers(0, 9))
def test_steps_in_a_row_are_what_they_are_apart(steps, mode, seed):
    image = picture(seed, 50, 41).convert(mode)
    assert np.array_equal(T.Compose(steps)(image), V.Compose(steps)(image.convert("RGB")))


@pytest.mark.parametrize("hue", [0.001, 0.17, -0.31])
def test_hue_of_every_color(load, hue):
    colors = Image.fromarray(np.arange(1 << 24, dtype="<u4").view(np.uint8).reshape(4096, 4096, 4)[..., :3])
    assert np.array_equal(load(encode(colors, "BMP"), T.ColorJitter(hue=(hue, hue)))[0], F.adjust_hue(colors, hue))


def test_jitter_takes_every_order(load):
    arguments = {"brightness": (1.6, 1.6), "contrast": (0.5, 0.5), "saturation": (1.9, 1.9), "hue": (0.2, 0.2)}
    torch.manual_seed(0)
    theirs = [np.asarray(V.ColorJitter(**arguments)(picture(0))) for _ in range(300)]
    ours = load(encode(picture(0), "BMP"), T.ColorJitter(**arguments), count=300)
    assert np.array_equal(np.unique(ours, axis=0), np.unique(theirs, axis=0))


@pytest.mark.parametrize("interpolation", ["bilinear", "bicubic"])
@pytest.mark.parametrize("size", [(11, 17), (90, 70)])
def test_without_antialiasing_it_is_the_tensor_resize(load, interpolation, size):
    tensor = torch.from_numpy(pillow(jpeg(0)).copy()).permute(2, 0, 1)
    expected = v2.functional.resize(tensor, size, V.InterpolationMode(interpolation), antialias=False)
    assert_close(load(jpeg(0), T.Resize(size, interpolation, antialias=False), layout="NCHW")[0], expected.numpy(), 2)


def test_normalize(load):
    arguments = (0.485, 0.456, 0.406), (0.229, 0.224, 0.225)
    expected = V.Normalize(*arguments)(V.ToTensor()(Image.fromarray(pillow(jpeg(0)))))
    np.testing.assert_allclose(load(jpeg(0), T.Normalize(*arguments), layout="NCHW")[0], expected, atol=1e-6)


def assert_same_distribution(ours, theirs):
    ours, theirs = (np.reshape(values, (len(values), -1)).astype(float) for values in (ours, theirs))
    assert (
        min(stats.ks_2samp(own, other, method="asymp").pvalue for own, other in zip(ours.T, theirs.T, strict=True))
        > 0.001
    )


@pytest.mark.parametrize(("width", "height"), [(60, 45), (200, 12)])
@pytest.mark.parametrize(
    ("name", "arguments"),
    [
        ("RandomResizedCrop", {"size": 30, "interpolation": V.InterpolationMode.NEAREST}),
        ("RandomCrop", {"size": 30, "padding": 4, "pad_if_needed": True, "padding_mode": "edge"}),
        ("ColorJitter", {"brightness": 0.4, "contrast": 1.2, "saturation": 0.4, "hue": 0.1}),
        ("RandomGrayscale", {}),
        ("RandomRotation", {"degrees": (-3, 9), "fill": 255}),
        ("RandomSolarize", {"threshold": 20}),
    ],
)
def test_distributions(load, width, height, name, arguments):
    grid = Image.fromarray(np.stack([*np.mgrid[:height, :width], np.full((height, width), 99)], -1).astype(np.uint8))
    torch.manual_seed(0)
    theirs = np.array([getattr(V, name)(**arguments)(grid) for _ in range(3000)], int)
    ours = load(encode(grid, "BMP"), getattr(T, name)(**arguments), count=3000).astype(int)
    assert_same_distribution(
        *(np.hstack([each[:, 0, 0], each[:, -1, -1], each[:, -1, -1] - each[:, 0, 0]]) for each in (ours, theirs))
    )


def test_the_distribution_of_random_affine(load):
    """The map is read back from where three pixels of the result came from."""
    arguments = {"degrees": (-5, 20), "translate": (0.05, 0.1), "scale": (0.9, 1.3), "shear": (-4, 15, -12, 3)}
    grid = Image.fromarray(np.stack([*np.mgrid[:90, :120] * 2, np.zeros((90, 120))], -1).astype(np.uint8))
    torch.manual_seed(0)
    theirs = np.array([V.RandomAffine(**arguments)(grid) for _ in range(3000)])
    ours = load(encode(grid, "BMP"), T.RandomAffine(**arguments), count=3000)
    points = [each[:, [45, 45, 65], [60, 85, 60], :2].astype(int) for each in (ours, theirs)]
    assert_same_distribution(*(np.hstack([each[:, :1], each[:, 1:] - each[:, :1]]) for each in points))


@pytest.mark.parametrize("normalizes", [False, True])
def test_erased_areas(load, normalizes):
    def areas(images):
        erased = np.asarray(images)[:, 1] == 7
        rows, columns = erased.any(axis=2), erased.any(axis=1)
        assert (erased.sum(axis=(1, 2)) == rows.sum(1) * columns.sum(1)).all()
        return np.stack([rows.argmax(1), columns.argmax(1), rows.sum(1), columns.sum(1)], 1)

    torch.manual_seed(0)
    theirs = torch.stack([V.RandomErasing(0.7, value=(6, 7, 8))(torch.zeros(3, 20, 50)) for _ in range(3000)])
    steps = [T.Normalize(0, 1)] * normalizes + [T.RandomErasing(0.7, value=(6, 7, 8))]
    assert_same_distribution(
        areas(load(encode(Image.new("L", (50, 20))), *steps, count=3000, layout="NCHW")), areas(theirs)
    )


def test_erasing_with_noise(load):
    images = load(encode(Image.new("L", (50, 50))), T.Normalize(1, 0.01), T.RandomErasing(1, value="random"), count=100)
    noise = images[images > -50]
    assert stats.kstest(noise, "norm").statistic < 0.01
    assert abs(noise.std() - 1) < 0.01


def test_pack_numbers_classes_as_image_folder_does(tmp_path):
    theirs, ours = datasets.ImageFolder(GOLDEN / "images"), recio.pack(GOLDEN / "images", tmp_path / "a.rec")
    assert (ours.classes, ours.labels.tolist()) == (theirs.classes, theirs.targets)
    assert [record.data for record in ours] == [Path(path).read_bytes() for path, _ in theirs.samples]
