"""albumentations' steps against themselves: pixels, masks and boxes for fixed arguments, and the draws."""

import pickle
import random
import warnings

import albumentations as A
import cv2
import numpy as np
import pytest
from albumentations.pytorch import ToTensorV2
from PIL import Image

import recio
from recio import transforms as T
from tests.frameworks.recipes.outcomes import is_near, same_frequencies, same_spread
from tests.helpers import encode, picture

pytestmark = pytest.mark.filterwarnings("ignore:ShiftScaleRotate is a special case")

WIDTH, HEIGHT = 83, 61
PIXELS = np.asarray(picture(3, WIDTH, HEIGHT))
IDS = np.random.default_rng(0).integers(1, 200, (HEIGHT // 6 + 1, WIDTH // 6 + 1), np.uint8)
IDS = IDS.repeat(6, 0).repeat(6, 1)[:HEIGHT, :WIDTH]
CORNERS = np.float32([[5, 8, 40, 45], [50, 12, 80, 30], [25, 36, 62, 60], [1, 1, 4, 5]])
# Each pixel says where it is.
PLACES = np.stack([*np.mgrid[:HEIGHT, :WIDTH][::-1] * 3, np.full((HEIGHT, WIDTH), 255)], 2).astype(np.uint8)
MODES = cv2.BORDER_CONSTANT, cv2.BORDER_REPLICATE, cv2.BORDER_REFLECT, cv2.BORDER_WRAP, cv2.BORDER_REFLECT_101
FILLS = {"fill": (9, 80, 200), "fill_mask": 250}
CORNER_NAMES = "top_left", "top_right", "bottom_left", "bottom_right"

with warnings.catch_warnings(action="ignore"):
    # With the most levels by which a pixel may differ.
    MOVING = [
        *((A.Resize(*size, method), int(method > 0)) for size in [(40, 29), (130, 100)] for method in (0, 1, 2, 3)),
        (A.LongestMaxSize(50), 1),
        (A.SmallestMaxSize(99), 1),
        (A.LongestMaxSize(max_size_hw=(30, None)), 1),
        (A.RandomScale((0.37, 0.37), p=1), 1),
        (A.CenterCrop(30, 40), 0),
        (A.CenterCrop(70, 40, pad_if_needed=True, **FILLS), 0),
        (A.Crop(3, 9, 50, 44), 0),
        *((A.Pad((1, 7, 3, 4), border_mode=mode, **FILLS), 0) for mode in MODES),
        *((A.PadIfNeeded(200, 90, border_mode=mode, **FILLS), 0) for mode in MODES),
        *((A.PadIfNeeded(None, None, 32, 16, position=corner), 0) for corner in CORNER_NAMES),
        (A.HorizontalFlip(p=1), 0),
        (A.VerticalFlip(p=1), 0),
        (A.Transpose(p=1), 0),
        *((A.Rotate((33, 33), border_mode=mode, **FILLS, p=1), 1) for mode in MODES),
        (A.Affine({"x": (1.2, 1.2), "y": (0.7, 0.7)}, None, (5, 5), (20, 20), {"x": (9, 9), "y": (-4, -4)}, p=1), 1),
        (A.ShiftScaleRotate((0.1, 0.1), (-0.2, -0.2), (-40, -40), border_mode=cv2.BORDER_REFLECT_101, p=1), 1),
    ]
    COLORING = [
        (A.RandomBrightnessContrast((0.13, 0.13), (-0.3, -0.3), p=1), 0),
        (A.RandomBrightnessContrast((-0.2, -0.2), (0.4, 0.4), brightness_by_max=False, p=1), 1),
        (A.RandomGamma((73, 73), p=1), 0),
        *((A.HueSaturationValue((hue, hue), (25, 25), (-11, -11), p=1), 1) for hue in (-17.3, 0, 9, 120)),
        (A.ColorJitter((1.3, 1.3), 0, 0, 0, p=1), 0),
        (A.ColorJitter(0, (0.6, 0.6), 0, 0, p=1), 1),
        (A.ColorJitter(0, 0, (1.5, 1.5), 0, p=1), 1),
        (A.ColorJitter(0, 0, 0, (-0.13, -0.13), p=1), 1),
        (A.ToGray(p=1), 1),
        (A.GaussianBlur((5, 5), (1.3, 1.3), p=1), 1),
        (A.GaussianBlur(0, (2.1, 2.1), p=1), 1),
        (A.GaussNoise((0, 0), (0.1, 0.1), p=1), 1),
        (A.Normalize(), 1e-6),
        (A.Normalize(0.5, 0.25, 200), 1e-6),
        (A.ToFloat(), 1e-7),
    ]


def name_of(value):
    return type(value).__name__ if callable(value) else None


@pytest.fixture(scope="module")
def path(tmp_path_factory):
    objects = np.column_stack([range(len(CORNERS)), CORNERS / ([WIDTH, HEIGHT] * 2)])
    with recio.RecordWriter(path := tmp_path_factory.mktemp("labels") / "a.rec") as writer:
        writer.write(encode(Image.fromarray(PIXELS), "PNG"), [2, 5, *objects.ravel()], segmentation=IDS)
    return path


def loaded(path, transform, labels, count=1, **options):
    options |= {"labels": labels, "layout": "NHWC", "sampler": [0] * count}
    [batch] = recio.Loader(path, count, transform=transform, **options)
    return batch


def ours(step, count, image=PIXELS):
    """A step that ran in Python would warn, which is an error in tests."""
    compose, rng = T.Compose(A.Compose([step])), np.random.default_rng(0)
    return [compose(image, rng) for _ in range(count)]


def theirs(step, count, image=PIXELS):
    compose = A.Compose([step])
    compose.set_random_state(np.random.default_rng(0), random.Random(0))  # `seed` gives nested steps equal draws
    return [compose(image=image)["image"] for _ in range(count)]


def with_boxes(*steps, **options):
    return A.Compose(list(steps), A.BboxParams("pascal_voc", ["classes"], **options))


def assert_same_boxes(path, transform):
    wanted = transform(image=PIXELS, bboxes=CORNERS.copy(), classes=np.arange(4))
    batch = loaded(path, transform, "boxes")
    found = batch.labels[0, : batch.lengths[0]] * [1, *wanted["image"].shape[1::-1] * 2]
    rows = np.column_stack([wanted["classes"], wanted["bboxes"]])
    np.testing.assert_allclose(found, rows[(rows[:, 3:] - rows[:, 1:3] > 1e-4).all(1)], atol=0.01)


@pytest.mark.parametrize(("step", "levels"), MOVING + COLORING, ids=name_of)
def test_pixels(step, levels):
    [found], [wanted] = ours(step, 1), theirs(step, 1)
    assert (found.shape, found.dtype) == (wanted.shape, wanted.dtype)
    assert np.abs(found.astype(float) - wanted).max() <= levels


@pytest.mark.parametrize(("step", "levels"), MOVING, ids=name_of)
def test_masks(path, step, levels):
    found, wanted = loaded(path, A.Compose([step]), "segmentation").labels[0], step(image=PIXELS, mask=IDS)["mask"]
    assert found.shape == wanted.shape
    is_warp = isinstance(step, A.Affine | A.Rotate)  # a point between two pixels goes either way
    assert (found != wanted).mean() <= 0.002 * is_warp


@pytest.mark.filterwarnings("ignore:these steps run in Python.*it mirrors the boxes too")
@pytest.mark.parametrize(("step", "levels"), MOVING, ids=name_of)
def test_boxes(path, step, levels):
    assert_same_boxes(path, with_boxes(step))


@pytest.mark.parametrize(
    "options", [{"min_area": 500}, {"min_visibility": 0.6}, {"min_width": 25}, {"min_height": 15}], ids=str
)
def test_boxes_are_dropped_as_bbox_params_say(path, options):
    assert_same_boxes(path, transform := with_boxes(A.Crop(0, 0, 66, 47), **options))
    assert loaded(path, transform, "boxes").lengths[0] < 4


def tint(level):
    return A.RandomBrightnessContrast((level / 255,) * 2, 0, p=0.7)


# Each takes a strength. At 1 both sides must agree, and at the other value the test must tell them apart.
FEW_OUTCOMES = {
    "p": (lambda k: A.HorizontalFlip(p=0.3 * k), 1.4),
    "quarter turns": (lambda k: A.RandomRotate90(p=0.6 * k), 1.25),
    "D4": (lambda k: A.D4(p=0.7 * k), 1.3),
    "channels": (lambda k: A.ChannelShuffle(p=0.7 * k), 1.3),
    "crop": (lambda k: A.RandomCrop(HEIGHT - 2, WIDTH - 3 * k), 2),
    "sized crop": (lambda k: A.RandomSizedCrop((58 + k, 61), (20, 20), 1.34, cv2.INTER_NEAREST), 2),
    "pad": (lambda k: A.PadIfNeeded(HEIGHT + 2, WIDTH + 2 * k, position="random"), 2),
    "sizes": (lambda k: A.LongestMaxSize([20, 30, 30 * k], interpolation=0), 2),
    "whole pixels": (lambda k: A.Affine(translate_px=(-1, k), p=1), 2),
    "OneOf": (lambda k: A.OneOf([A.HorizontalFlip(p=0.2 * k), A.VerticalFlip(p=0.6), A.NoOp(p=0.1)], p=0.8), 2),
    "OneOrOther": (lambda k: A.OneOrOther(A.HorizontalFlip(p=0.1), A.VerticalFlip(p=0.1), p=0.3 * k), 1.4),
    "SomeOf": (lambda k: A.SomeOf([A.HorizontalFlip(), A.Transpose(p=0.9), tint(9)], n=1 + k, p=0.9), 2),
    "replacing": (lambda k: A.SomeOf([A.HorizontalFlip(), A.Transpose(p=0.9), tint(9)], 2, k == 1), 2),
    "RandomOrder": (lambda k: A.RandomOrder([A.HorizontalFlip(p=0.9), A.Transpose(p=0.6 * k)], n=2), 1.4),
    "Sequential": (lambda k: A.Sequential([A.HorizontalFlip(), A.VerticalFlip()], p=0.5 * k), 1.4),
    "Compose": (lambda k: A.Compose([A.HorizontalFlip(), A.VerticalFlip()], p=0.5 * k), 1.4),
}


@pytest.mark.parametrize(("make", "other"), FEW_OUTCOMES.values(), ids=FEW_OUTCOMES)
def test_draws_with_few_outcomes(make, other):
    wanted = theirs(make(1), 2000)
    assert same_frequencies(ours(make(1), 2000), wanted)
    assert not same_frequencies(ours(make(other), 2000), wanted)


def sampled(image):
    """The size, the moments and a few pixels."""
    height, width = image.shape[:2]
    points = image[[height // 2, height // 3, height // 2], [width // 2, width // 2, width // 3]].ravel()
    change = np.abs(np.diff(image.astype(int), axis=1)).mean()
    return [height, width, *image.mean((0, 1)).round(), image.std().round(), round(change), *points]


SPREADS = {
    "resized crop": (lambda k: A.RandomResizedCrop((20, 20), (0.3 * k, 0.9), interpolation=0), PLACES),
    "its ratio": (lambda k: A.RandomResizedCrop((20, 20), (0.1, 0.2), (0.5, k), interpolation=0), PLACES),
    "scale": (lambda k: A.RandomScale(0.2 * k, 0, p=1), PLACES),
    "rotate": (lambda k: A.Rotate(40 * k, 0, p=1), PLACES),
    "shift": (lambda k: A.ShiftScaleRotate(0.1 * k, 0.2, 30, 0, p=1), PLACES),
    "affine": (lambda k: A.Affine((0.7, 1.5), shear=(-15 * k, 15), interpolation=0, p=1), PLACES),
    "kept ratio": (lambda k: A.Affine((0.5, 2), keep_ratio=True, balanced_scale=k == 1, interpolation=0, p=1), PLACES),
    "brightness": (lambda k: A.RandomBrightnessContrast(0.2 * k, 0.3, p=1), PIXELS),
    "gamma": (lambda k: A.RandomGamma((80, 120 * k), p=1), PIXELS),
    "hsv": (lambda k: A.HueSaturationValue(20 * k, 30 * k, 20 * k, p=1), PIXELS),
    "jitter": (lambda k: A.ColorJitter(0.3 * k, 0.3, 0.4, 0.1, p=1), PIXELS),
    "blur": (lambda k: A.GaussianBlur((3, 7), (0.3, 0.7 * k), p=1), PIXELS),
    "noise": (lambda k: A.GaussNoise((0.05, 0.2 * k), (-0.1, 0.1), p=1), PIXELS),
    "gray noise": (lambda k: A.GaussNoise((0.1, 0.1 * k), per_channel=False, p=1), PIXELS),
    "holes": (lambda k: A.CoarseDropout((1, 5), (0.1, 0.3 * k), (0.2, 0.3), p=1), PIXELS),
    "colored holes": (lambda k: A.CoarseDropout((2, 3), (9, int(20 * k)), (20, 30), "random_uniform", p=1), PIXELS),
    "noisy holes": (lambda k: A.CoarseDropout((2, 3), (9, int(20 * k)), (20, 30), "random", p=1), PIXELS),
}


@pytest.mark.parametrize(("make", "image"), SPREADS.values(), ids=SPREADS)
def test_draws_from_ranges(make, image):
    wanted = list(map(sampled, theirs(make(1), 1000, image)))
    assert same_spread(list(map(sampled, ours(make(1), 1000, image))), wanted)
    assert not same_spread(list(map(sampled, ours(make(1.8), 1000, image))), wanted)


def test_holes_reach_the_mask_only_when_asked(path):
    for fill_mask in None, 250:
        step = A.CoarseDropout((3, 3), fill=(1, 2, 3), fill_mask=fill_mask, p=1)
        [image], [mask] = loaded(path, A.Compose([step]), "segmentation")
        holes = (image == (1, 2, 3)).all(2)
        assert holes.any()
        assert np.array_equal(mask, np.where(holes, fill_mask, IDS) if fill_mask else IDS)


class Roll(A.DualTransform):
    def apply(self, img, **params):
        return img[::-1, ::-1].copy()

    def apply_to_bboxes(self, bboxes, **params):
        return np.column_stack([1 - bboxes[:, [2, 3, 0, 1]], bboxes[:, 4:]])


def test_other_steps_run_in_python_with_the_labels_and_the_rest_returns_to_c(path):
    steps = [A.CenterCrop(50, 70), Roll(p=1), A.InvertImg(p=1), A.Transpose(p=1), A.Normalize(), ToTensorV2()]
    wanted = A.Compose(steps)(image=PIXELS, mask=IDS)
    with pytest.warns(UserWarning, match="run in Python.*Roll.*InvertImg"):
        loader = recio.Loader(path, 1, transform=A.Compose(steps), labels="segmentation")
    assert [line.split()[0] for line in loader.describe().splitlines()[2:8]] == ["C", "Python", "Python", "C", "C", "C"]
    [([image], [mask])] = loader
    assert is_near(image, wanted["image"].numpy(), 1e-6)
    assert np.array_equal(mask, wanted["mask"])
    with pytest.warns(UserWarning, match="run in Python"):
        assert_same_boxes(path, with_boxes(*steps[:4]))


@pytest.mark.filterwarnings("ignore:these steps run in Python")
def test_a_step_in_python_draws_from_the_loaders_seed(path):
    transform = A.Compose([A.OneOf([A.ElasticTransform(alpha=99, sigma=5), A.RandomFog(), A.Perspective()], p=1)])
    first, again, other = (
        loaded(path, transform, "segmentation", 12, seed=seed, threads=threads)
        for seed, threads in [(0, 1), (0, 3), (1, 1)]
    )
    assert np.array_equal(first.images, again.images)
    assert np.array_equal(first.labels, again.labels)
    assert len({each.tobytes() for each in [*first.images, *other.images]}) == 24


@pytest.mark.parametrize(
    ("step", "reason"),
    [
        (A.Rotate((20, 20), crop_border=True, p=1), "crop_border"),
        (A.Resize(20, 20, cv2.INTER_LANCZOS4), "interpolation"),
        (A.ToGray(method="max", p=1), "method"),
        (A.Normalize(normalization="min_max"), "normalization"),
        (A.Affine(rotate=(9, 9), fit_output=True, p=1), "fit_output"),
    ],
)
def test_an_argument_that_the_core_lacks_sends_the_step_to_python(step, reason):
    with pytest.warns(UserWarning, match=f"run in Python.*{reason}"):
        assert np.array_equal(ours(step, 1), theirs(step, 1))


def test_an_argument_of_a_later_version_does_too():
    step = A.HorizontalFlip(p=1)
    step.strength = 2
    with pytest.warns(UserWarning, match="does not know its `strength`"):
        ours(step, 1)


def test_a_loader_with_such_a_transform_pickles(path):
    transform = A.Compose([A.RandomResizedCrop((9, 9)), A.Normalize(), ToTensorV2()])
    loader = recio.Loader(path, 1, transform=transform, labels="segmentation")
    assert np.array_equal(next(iter(pickle.loads(pickle.dumps(loader)))).images, next(iter(loader)).images)
