"""timm's operations, policies, crops and erasing, and all that its create_transform puts together."""

import copy
import inspect
import pickle

import numpy as np
import pytest
import timm.data
import torch
from PIL import Image
from timm.data import auto_augment, transforms
from timm.data.random_erasing import RandomErasing
from torchvision import transforms as V

from recio import transforms as T
from tests.frameworks.recipes.outcomes import IMAGE, is_near, ours, same_frequencies, same_spread, theirs
from tests.helpers import picture

HPARAMS = {"translate_const": 9, "img_mean": (124, 116, 104)}
NEAREST = {**HPARAMS, "interpolation": Image.NEAREST}
WARPS = [name for name in auto_augment.NAME_TO_OP if name.startswith(("Rotate", "Shear", "Translate"))]
GRID = Image.fromarray(np.stack([*np.mgrid[:60, :85] * 3, np.full((60, 85), 99)], -1).astype(np.uint8))


def needs(function, *names):
    if missing := set(names) - set(inspect.signature(function).parameters):
        pytest.skip(f"this timm has no {missing}")


def policy(config, hparams):
    make = auto_augment.rand_augment_transform if config.startswith("rand") else auto_augment.auto_augment_transform
    try:
        return make(config, dict(hparams))
    except (AssertionError, ValueError):
        pytest.skip(f"this timm has no {config}")


@pytest.mark.parametrize("name", [name for name in auto_augment.NAME_TO_OP if name != "GaussianBlurRand"])
def test_each_operation(name):
    filters = [Image.NEAREST, Image.BILINEAR, Image.BICUBIC] if name in WARPS else [Image.NEAREST]
    for interpolation in filters:
        for magnitude in (0, 0.3, 1, 2, 3, 4, 5, 6, 7, 7.77, 8, 9, 10, 13):
            operation = auto_augment.AugmentOp(name, 1, magnitude, {**HPARAMS, "interpolation": interpolation})
            for image in (IMAGE, picture(1, 40, 20), picture(2, 2, 1)):
                expected, actual = (np.unique(draw(operation, 12, image), axis=0) for draw in (theirs, ours))
                levels = interpolation != Image.NEAREST
                assert all(any(is_near(each, other, levels) for other in expected) for each in actual), magnitude
                assert all(any(is_near(each, other, levels) for other in actual) for each in expected), magnitude


def effect(images):
    """How far each is from the original, overall and with sign in a corner."""
    changes = np.array(images, float) - np.asarray(IMAGE)
    return np.column_stack([np.abs(changes).mean(axis=(1, 2, 3)), changes[:, :14, :18].mean(axis=(1, 2, 3))]).round(1)


@pytest.mark.parametrize("spread", [{"magnitude_std": 2}, {"magnitude_std": float("inf"), "magnitude_max": 8}], ids=str)
@pytest.mark.parametrize("name", auto_augment.NAME_TO_OP)
def test_random_magnitudes(name, spread):
    spread = {} if name == "GaussianBlurRand" else spread
    operation = auto_augment.AugmentOp(name, 0.8, 9, {**HPARAMS, **spread})
    assert same_spread(effect(ours(operation, 1000)), effect(theirs(operation, 1000)))


@pytest.mark.parametrize("changed", [{"magnitude_std": 0.25}, {"magnitude": 8.7}, {"prob": 0.6}], ids=str)
def test_the_comparison_sees_a_changed_spread(changed):
    usual = auto_augment.AugmentOp("Rotate", 0.8, 9, {**HPARAMS, "magnitude_std": 0.5})
    vars(other := copy.copy(usual)).update(changed)
    assert not same_spread(effect(ours(other, 1000)), effect(theirs(usual, 1000)))


@pytest.mark.parametrize(
    "config",
    [
        "rand-m9-inc1",
        "rand-m7",
        "rand-m5-n1-p0.8",
        "rand-m9-n3-t3a",
        "rand-m6-tweights",
        "rand-m6-w0",
        "v0",
        "v0r",
        "original",
        "originalr",
    ],
)
def test_policies(config):
    transform = policy(config, NEAREST)
    assert same_frequencies(ours(transform, 30000), theirs(transform, 15000))


def test_each_warp_draws_its_own_filter():
    transform = policy("rand-m9-n1", HPARAMS)
    assert same_frequencies(ours(transform, 4000), theirs(transform, 4000), levels=1)
    bilinear = policy("rand-m9-n1", {**HPARAMS, "interpolation": Image.BILINEAR})
    assert not same_frequencies(ours(bilinear, 4000), theirs(transform, 4000), levels=1)


@pytest.mark.parametrize(
    "change",
    [
        lambda ops: ops.__setitem__(2, ops[0]),
        lambda ops: setattr(ops[3], "prob", 0.8),
        lambda ops: setattr(ops[7], "magnitude", 8),
    ],
    ids=["operation", "probability", "magnitude"],
)
def test_the_comparison_sees_a_changed_policy(change):
    changed = policy("rand-m9-inc1", NEAREST)
    change(changed.ops)
    assert not same_frequencies(ours(changed, 30000), theirs(policy("rand-m9-inc1", NEAREST), 15000))


def test_weighted_operations_are_not_drawn_twice():
    transform = auto_augment.RandAugment(
        [auto_augment.AugmentOp(name, 1) for name in ("Invert", "Equalize", "Solarize")], 2, [0.7, 0.2, 0.1]
    )
    assert same_frequencies(ours(transform, 3000), theirs(transform, 3000))


def test_three_augment():
    transform = policy("3a", HPARAMS)
    assert same_spread(effect(ours(transform, 2000)), effect(theirs(transform, 2000)))


@pytest.mark.parametrize("copied", [copy.deepcopy, lambda each: pickle.loads(pickle.dumps(each))])
def test_a_copy_is_translated_too(copied):
    transform = policy("rand-m9-t3a", NEAREST)
    assert np.array_equal(ours(copied(transform), 20), ours(transform, 20))


@pytest.mark.parametrize(("width", "height"), [(200, 150), (61, 190), (20, 23), (64, 64)])
@pytest.mark.parametrize("size", [48, (3, 40, 56)], ids=str)
@pytest.mark.parametrize(
    "options",
    [
        {},
        {"crop_pct": 1.0, "interpolation": "bicubic"},
        {"interpolation": "lanczos", "mean": (0.5, 0.4, 0.3), "std": (0.25, 0.3, 0.5)},
        {"crop_mode": "squash"},
        {"crop_mode": "border", "crop_pct": 1.1},
        {"crop_border_pixels": 3},
        {"is_training": True, "no_aug": True, "interpolation": "random"},
        {"use_prefetcher": True},
    ],
    ids=str,
)
def test_transforms_without_chance(options, size, width, height):
    needs(timm.data.create_transform, *options)
    transform, image = timm.data.create_transform(size, **options), picture(0, width, height)
    [actual], expected = ours(transform, 1, image), torch.as_tensor(transform(image)).movedim(0, -1).numpy()
    assert actual.dtype == expected.dtype
    assert is_near(actual, expected, 2 if expected.dtype == np.uint8 else 2.01 / 255 / 0.224)


@pytest.mark.parametrize("mode", ["rrc", "rkrc", "rkrr"])
def test_training_crops(mode):
    options = {"is_training": True, "color_jitter": None, "hflip": 0.3, "vflip": 0.1, "interpolation": "nearest"}
    if mode != "rrc":
        needs(timm.data.create_transform, "train_crop_mode")
        options |= {"train_crop_mode": mode, "scale": (0.6, 2.5)}
    transform = timm.data.create_transform((3, 24, 30), mean=(0, 0, 0), std=(1, 1, 1), **options)
    samples = [(np.array(draw(transform, 2500, GRID)) * 255).round() for draw in (ours, theirs)]
    assert same_spread(
        *(np.hstack([each[:, 0, 0], each[:, 12, 15], each[:, -1, -1] - each[:, 0, 0]]) for each in samples)
    )


def test_the_crop_draws_its_filter():
    crop = transforms.RandomResizedCropAndInterpolation(50, (1, 1), (37 / 29, 37 / 29), "random")
    assert len(np.unique(actual := ours(crop, 400), axis=0)) == 2
    assert same_frequencies(actual, theirs(crop, 400), levels=2)


@pytest.mark.parametrize("count", [1, 3])
@pytest.mark.parametrize("mode", ["const", "rand", "pixel"])
def test_erasing(mode, count):
    erasing = RandomErasing(0.6, mode=mode, max_count=count, device="cpu")
    transform = V.Compose([V.ToTensor(), V.Normalize((1,), (0.01,)), erasing])

    def measure(images):
        erased = images[..., 0] > -50
        rows, columns, values = erased.any(axis=2), erased.any(axis=1), np.where(erased[..., None], images, 0)
        extents = [rows.argmax(1), columns.argmax(1), rows.sum(1), columns.sum(1), erased.sum(axis=(1, 2))]
        return np.column_stack(
            [
                *extents,
                values[:, 15, 20],
                values[:, 15, 20, 0] - values[:, 15, 21, 0],
                values.std(axis=3).max(axis=(1, 2)),
            ]
        )

    black = Image.new("RGB", (40, 30))
    assert same_spread(*(measure(np.array(draw(transform, 2500, black))) for draw in (ours, theirs)))


@pytest.mark.parametrize(
    "options",
    [
        {"auto_augment": "rand-m9-mstd0.5-inc1", "interpolation": "random", "re_prob": 0.25, "re_mode": "pixel"},
        {"auto_augment": "rand-m7-mstd101-n4-mmax15", "re_prob": 0.5, "re_count": 4, "re_num_splits": 2},
        {"auto_augment": "original-mstd0.5", "interpolation": "bicubic"},
        {"auto_augment": "3a", "color_jitter": 0.3, "color_jitter_prob": 0.8},
        {"color_jitter": (0.4, 0.4, 0.2, 0.1), "grayscale_prob": 0.2, "gaussian_blur_prob": 0.5},
    ],
    ids=str,
)
def test_whole_recipes(options):
    needs(timm.data.create_transform, *options)
    transform = timm.data.create_transform(24, is_training=True, **options)
    samples = [np.array(draw(transform, 1000)) for draw in (ours, theirs)]
    assert samples[0].dtype == np.float32
    measures = (
        np.hstack([each.mean(axis=(1, 2)), each.std(axis=(1, 2)), np.diff(each, axis=1).std(axis=(1, 2))])
        for each in samples
    )
    assert same_spread(*(each.round(3) for each in measures))


def test_separate_parts_are_one_list():
    options = {"is_training": True, "auto_augment": "rand-m9"}
    parts, whole = timm.data.create_transform(24, separate=True, **options), timm.data.create_transform(24, **options)
    assert np.array_equal(T.Compose(parts)(IMAGE, 5), T.Compose(whole)(IMAGE, 5))


def test_augmix_runs_in_python():
    transform = timm.data.create_transform(24, is_training=True, auto_augment="augmix-m5")
    with pytest.warns(UserWarning, match="run in Python.*AugMixAugment"):
        assert T.Compose(transform)(IMAGE).shape == (3, 24, 24)


def test_an_operation_of_the_users_runs_in_python():
    transform = policy("rand-m9-n1", NEAREST)
    for operation in transform.ops:
        operation.aug_fn, operation.prob = lambda image, *_, **__: image.point(lambda _: 7), 1
    with pytest.warns(UserWarning, match="not timm's own"):
        assert (T.Compose(transform)(IMAGE) == 7).all()
