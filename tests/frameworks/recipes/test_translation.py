"""torchvision's lists as a whole: conversions, steps that recio lacks, and where each runs."""

import pickle
import re

import numpy as np
import pytest
import torch
from PIL import Image, ImageOps
from torchvision import transforms as V
from torchvision.transforms import functional as F
from torchvision.transforms import v2

import recio
from recio import transforms as T
from tests.helpers import jpeg, numbered_rec, pillow, write_rec

MEAN, STD = (0.485, 0.456, 0.406), (0.229, 0.224, 0.225)
NORMALIZE = V.Normalize(MEAN, STD)
LEVEL = 1 / 255 / 0.224
needs_new_v2 = pytest.mark.skipif(not hasattr(v2, "ToImage"), reason="this torchvision's v2 is a preview")


@pytest.fixture(scope="module")
def rec(tmp_path_factory):
    return numbered_rec(tmp_path_factory.mktemp("six"), 6)


def expected(transform, rec, mode="RGB"):
    results = [transform(Image.fromarray(pillow(record.data)).convert(mode)) for record in recio.RecordFile(rec)]
    return torch.stack(
        [F.pil_to_tensor(each) if isinstance(each, Image.Image) else torch.as_tensor(each) for each in results]
    )


def places(loader):
    return re.findall(r"^  (C|Python) +(\w+|<lambda>)", loader.describe(), re.MULTILINE)


def check(transform, rec, tolerance=1e-6, **options):
    """Returns the names of the steps that ran in Python."""
    loader = recio.Loader(rec, 6, transform=transform, framework="torch", **options)
    [batch] = loader
    mode = "L" if options.get("color") == "gray" else "RGB"
    torch.testing.assert_close(batch.images, expected(transform, rec, mode), atol=tolerance, rtol=0)
    in_python = [name for place, name in places(loader) if place == "Python"]
    assert bool(in_python) == bool(loader.stats()["callable_seconds"])
    return in_python


def check_slow(transform, rec, reason, **options):
    with pytest.warns(UserWarning, match=f"run in Python.*{reason}") as warned:
        names = check(transform, rec, **options)
    assert len(warned) == 1
    return names


@pytest.mark.parametrize(
    ("steps", "tolerance"),
    [
        ([V.CenterCrop(9)], 0),
        ([V.PILToTensor()], 0),
        ([V.ToTensor()], 1e-7),
        ([V.Resize(20), V.CenterCrop(16), V.ToTensor(), NORMALIZE], LEVEL * 1.01),
        ([V.PILToTensor(), V.ConvertImageDtype(torch.float), V.Normalize(torch.tensor(MEAN), torch.tensor(STD))], 1e-6),
        ([V.Grayscale(), V.Pad(2, 9), V.ToTensor(), V.Normalize((0.1307,), (0.3081,))], 1e-6),
        ([V.ColorJitter(hue=(0.3, 0.3)), V.Grayscale(), V.Grayscale(3), V.ToTensor()], 1e-7),
        ([V.ToTensor(), V.Pad(2, 1.0), V.RandomSolarize(0.5, 1), V.RandomHorizontalFlip(1), NORMALIZE], 1e-6),
        ([V.ToTensor(), V.Resize(11, antialias=False)], 1.01 / 255),
        ([V.ToTensor(), V.ToPILImage(), V.RandomEqualize(1)], 0),
        ([V.ToTensor(), NORMALIZE, V.Normalize(-1, 2)], 1e-6),
        ([V.Compose([V.Compose([]), V.CenterCrop(9)]), torch.nn.Sequential(V.Pad(1), torch.nn.Identity())], 0),
    ],
)
def test_lists_that_run_in_c(rec, steps, tolerance):
    assert check(V.Compose(steps), rec, tolerance) == []


@needs_new_v2
def test_v2_lists_that_run_in_c(rec):
    to_float = v2.ToDtype(torch.float32, scale=True)
    resize = [v2.ToImage(), v2.ToDtype(torch.uint8, scale=True), v2.Resize(20, antialias=True)]
    assert not check(v2.Compose([*resize, to_float, v2.Normalize(MEAN, STD), v2.ToPureTensor()]), rec, LEVEL * 1.01)
    assert not check(v2.Compose([to_float, v2.Identity(), v2.PILToTensor()]), rec)  # a Pillow image passes through
    assert not check(v2.Compose([v2.ToImage(), v2.ToDtype(torch.float32), v2.Normalize([127.5], [128])]), rec)
    assert not check(v2.Compose([v2.ToImage(), v2.ToDtype(torch.float16, scale=True)]), rec, 1e-3)
    assert not check(v2.Compose([v2.ToImage(), to_float, v2.ToDtype(torch.uint8, scale=True)]), rec)
    if hasattr(v2, "RGB"):
        assert not check(v2.Compose([v2.Resize(None, max_size=25), v2.RGB()]), rec, 1, color="gray")


@pytest.mark.parametrize("library", [V, v2])
def test_each_side_gets_its_own_padding(rec, library):
    assert not check(library.RandomCrop((32 + 2 + 4, 40 + 1 + 3), (1, 2, 3, 4), fill=(9, 8, 7)), rec)


def test_normalize_needs_no_to_tensor_and_mixes_with_recios_steps(load):
    wanted = load(jpeg(0), T.CenterCrop(9), T.Normalize(MEAN, STD))
    for steps in ([V.CenterCrop(9), NORMALIZE], [V.ToTensor(), T.CenterCrop(9), T.Normalize(MEAN, STD)]):
        assert np.array_equal(load(jpeg(0), *steps), wanted)
    assert np.array_equal(load(jpeg(0), V.ToPILImage(), V.Compose([T.CenterCrop(9), V.ToTensor()]), NORMALIZE), wanted)


@pytest.mark.parametrize("library", [V, v2])
def test_erasing_is_on_the_scale_of_its_place(load, library):
    erasing = library.RandomErasing(1, (0.3, 0.4), (1, 1), value=(0.25, 0.5, 2))
    for steps, value in [([erasing], (0.25, 0.5, 2)), ([erasing, V.Normalize(0.5, 0.5)], (-0.5, 0, 3))]:
        assert 0.25 < (load(jpeg(0), V.ToTensor(), *steps) == value).all(axis=3).mean() < 0.45


@needs_new_v2
@pytest.mark.parametrize("name", ["MixUp", "CutMix"])
def test_mixing_works_on_batches(rec, name):
    transform, mix = V.Compose([V.ToTensor(), NORMALIZE]), getattr(v2, name)(num_classes=6)
    [batch] = recio.Loader(rec, 6, transform=transform, framework="torch")
    inputs = (batch, (expected(transform, rec), torch.arange(6)))
    torch.testing.assert_close(*((torch.manual_seed(0), mix(*each))[1] for each in inputs))


class Darker(V.RandomInvert):
    def forward(self, image):
        return image.point(lambda level: level // 2)


def to_rgb(image):
    return image if image.mode == "RGB" else image.convert("RGB")


@pytest.mark.parametrize(
    ("step", "reason"),
    [
        (Darker(), "Darker"),
        (to_rgb, "to_rgb"),
        (V.Lambda(ImageOps.mirror), "Lambda"),
        (V.Pad(-2), "at least 0"),
        (V.Resize(9, V.InterpolationMode.HAMMING), "hamming"),
        (V.RandomApply([V.Pad(1), Darker()], 1), "Darker"),
    ],
)
def test_an_unknown_step_gets_a_pillow_image_and_its_neighbours_stay_in_c(rec, step, reason):
    transform = V.Compose([V.CenterCrop(20), step, V.RandomVerticalFlip(1), V.ToTensor(), NORMALIZE])
    assert len(check_slow(transform, rec, reason)) == 1


def test_an_unknown_argument_is_not_dropped(rec):
    step = V.RandomInvert(1)
    step.strength = 2
    assert check_slow(step, rec, "does not know its `strength`") == ["RandomInvert"]


def test_single_steps_stand_among_arrays_callables(load):
    with pytest.warns(UserWarning, match=r"hflip.*Darker"):
        [image] = load(jpeg(0), F.hflip, lambda array: array[:9], T.RandomApply([Darker(), V.Pad(1)], 1))
    assert np.array_equal(image[1:-1, 1:-1], pillow(jpeg(0))[:9, ::-1] // 2)


def test_an_unknown_step_on_bytes_gets_a_tensor(rec):
    transform = V.Compose(
        [V.PILToTensor(), V.Lambda(lambda tensor: tensor.flip(0)), V.CenterCrop(5), V.ConvertImageDtype(torch.float)]
    )
    assert check_slow(transform, rec, "Lambda") == ["Lambda"]


FINISHED = [
    [V.CenterCrop(9), V.ToTensor(), V.Lambda(lambda tensor: tensor * 2 - 1)],
    [V.CenterCrop(9), V.ToTensor(), V.Lambda(torch.sin), NORMALIZE],
    [V.ToTensor(), NORMALIZE, V.Pad(1)],
    [V.Lambda(np.array), V.Lambda(lambda array: array / 2), V.ToTensor()],
    [V.Lambda(lambda image: image.getchannel(0)), V.ToTensor()],
    [V.Lambda(lambda image: image.convert("RGBA")), V.PILToTensor()],
    [V.PILToTensor(), V.Resize(9, V.InterpolationMode.NEAREST, antialias=False), V.Lambda(torch.Tensor.long)],
    [V.ToTensor(), V.Lambda(torch.flatten)],
    [V.ToTensor(), V.Lambda(torch.Tensor.bfloat16)],
    [V.TenCrop(8), V.Lambda(lambda crops: torch.stack([F.to_tensor(crop) for crop in crops]))],
]


@pytest.mark.parametrize("steps", FINISHED)
def test_python_finishes_what_does_not_come_back_to_bytes(rec, steps):
    assert "CenterCrop" not in check_slow(V.Compose(steps), rec, "")


@pytest.mark.filterwarnings("ignore:these steps run in Python")
@pytest.mark.parametrize(
    "steps",
    [
        [V.Pad(2, (1, 2, 3)), V.RandomRotation((9, 9), fill=(7, 8, 9)), V.ToTensor(), NORMALIZE],
        FINISHED[1],
        FINISHED[-1],
    ],
)
def test_the_loaders_format_applies_to_the_result(rec, steps):
    options = {"color": "bgr", "layout": "NHWC", "dtype": "float16", "framework": "torch"}
    [batch] = recio.Loader(rec, 6, transform=V.Compose(steps), **options)
    wanted = expected(V.Compose(steps), rec).flip(-3).movedim(-3, -1).half()
    torch.testing.assert_close(batch.images, wanted, atol=2e-3, rtol=0)


@pytest.mark.filterwarnings("ignore:these steps run in Python")
def test_views_mix_all_of_these(rec):
    views = [V.Compose([Darker(), V.ToTensor()]), V.Compose(FINISHED[0]), V.CenterCrop(3), V.Compose(FINISHED[-1])]
    shared = V.Compose([V.Lambda(ImageOps.flip), V.Pad(1)])
    loader = recio.Loader(rec, 6, transform=[shared, T.Views(views)], framework="torch")
    for images, view in zip(next(iter(loader)).images, views, strict=True):
        torch.testing.assert_close(images, expected(V.Compose([shared, view]), rec))


@pytest.mark.filterwarnings("ignore:these steps run in Python")
@pytest.mark.parametrize(
    ("steps", "options", "message"),
    [
        ([V.Lambda(repr)], {}, "must end in images"),
        ([V.ToTensor()], {"dtype": "uint8"}, "cannot hold"),
        (FINISHED[0], {"dtype": "uint8"}, "cannot hold"),
        ([V.ToTensor(), torch.flatten], {"color": "bgr"}, "no channels to swap"),
        ([V.ToTensor(), torch.sin, T.Normalize(0, 1)], {}, "Normalize.* cannot follow it"),
        ([T.Normalize(0, 1), V.Pad(1)], {}, "must be the last"),
        ([T.RandomApply([V.ToTensor()])], {}, "cannot be inside"),
        ([V.ToTensor(), torch.sin, T.Views([[]])], {}, "before T.Views"),
        ([V.RandomPerspective()], {"labels": "boxes"}, '"boxes" cannot follow RandomPerspective'),
        ([V.ToTensor(), V.ToTensor()], {}, "key 0.*pic should be"),
    ],
)
def test_what_cannot_work_is_explained(load, steps, options, message):
    with pytest.raises((TypeError, ValueError, recio.RecioError), match=message):
        load(jpeg(0), *steps, **options)


@pytest.mark.filterwarnings("ignore:these steps run in Python")
def test_a_result_that_changes_names_its_record_and_bad_records_are_skipped(tmp_path):
    path = write_rec(tmp_path / "a.rec", [b"bad", jpeg(1), jpeg(2, 32, 40)])
    for step, message in [
        (V.Compose([V.ToTensor(), torch.sin]), "key 2.*32x40.*40x32"),
        (V.Lambda(lambda image: image if image.width == 40 else image.convert("F")), "key 2.*mode F"),
    ]:
        with pytest.raises(recio.RecioError, match=message):
            list(recio.Loader(path, 3, transform=step, on_error="skip"))


@pytest.mark.filterwarnings("ignore:these steps run in Python")
def test_loaders_and_data_sets_pickle(rec):
    transform = V.Compose([V.RandAugment(), Darker(), V.ToTensor(), V.Lambda(torch.sin)])
    loader = recio.Loader(rec, 6, transform=transform)
    assert np.array_equal(next(iter(pickle.loads(pickle.dumps(loader)))).images, next(iter(loader)).images)
    assert pickle.loads(pickle.dumps(recio.ImageDataset(rec, transform)))[0][0].shape == (3, 32, 40)
