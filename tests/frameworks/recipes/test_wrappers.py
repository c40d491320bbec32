"""Users' own classes and functions around torchvision's steps keep their behaviour, in C where that is certain."""

import random

import numpy as np
import pytest
import torch
from PIL import Image, ImageFilter, ImageOps
from torchvision import transforms as V
from torchvision import tv_tensors
from torchvision.transforms import v2

import recio
from recio import transforms as T
from tests.frameworks.recipes.outcomes import ours, same_frequencies, theirs
from tests.helpers import numbered_rec, pillow, write_masked

if not hasattr(v2, "ToImage"):
    pytest.skip("this torchvision's v2 is a preview", allow_module_level=True)

CROP = V.Compose([V.CenterCrop(9), V.PILToTensor()])
FLIP = v2.Compose([v2.RandomVerticalFlip(1), v2.PILToTensor()])


@pytest.fixture(scope="module")
def rec(tmp_path_factory):
    return numbered_rec(tmp_path_factory.mktemp("four"), 4)


def assert_as_collated(rec, transform):
    loader = recio.Loader(rec, 4, transform=transform, framework="torch")
    samples = [transform(Image.fromarray(pillow(record.data))) for record in loader.dataset]
    torch.testing.assert_close(next(iter(loader)).images, torch.utils.data.default_collate(samples))


class Several:
    """As DINO's augmentation."""

    def __init__(self):
        self.first, self.others, self.count = CROP, FLIP, 2

    def __call__(self, image):
        return [self.first(image)] + [self.others(image) for _ in range(self.count)]


class Named(Several):
    """As DINOv2's, which gives one result under two names."""

    def __call__(self, image):
        large = self.others(image)
        return {"global": [large], "teacher": [large], "local": [self.first(image)], "offsets": ()}


class Module(torch.nn.Module):
    def __init__(self):
        super().__init__()
        self.shared, self.steps = V.Pad(2), [CROP, FLIP]

    def forward(self, image):
        image = self.shared(image)
        return tuple(step(image) for step in self.steps)


class SetsArguments(V.CenterCrop):
    def __init__(self):
        super().__init__((7, 5))
        self.note = "mine"


@pytest.mark.parametrize(
    "transform",
    [
        Several(),
        Named(),
        Module(),
        V.Compose([V.Pad(1), Several()]),
        V.Compose([SetsArguments(), V.PILToTensor()]),
        lambda image: FLIP(image.convert("RGB")),
        lambda image, step=CROP: step(image),
    ],
)
def test_what_only_hands_the_image_on_runs_in_c(rec, transform):
    assert_as_collated(rec, transform)


class OwnCall(V.Compose):
    def __iter__(self):
        return iter(self.transforms)

    def __call__(self, image):
        return 255 - super().__call__(image)


class Looks(Several):
    def __call__(self, image):
        return self.first(image if image.getpixel((0, 0))[0] % 2 else ImageOps.flip(image))


def with_hook():
    step = v2.RandomVerticalFlip(1)
    step.register_forward_hook(lambda module, given, result: ImageOps.invert(result))
    return v2.Compose([step, CROP])


def with_edited_operations():
    policy = v2.RandAugment()
    policy._AUGMENTATION_SPACE = {"Identity": policy._AUGMENTATION_SPACE["Identity"]}
    return v2.Compose([policy, CROP])


@pytest.mark.parametrize(
    "transform",
    [
        OwnCall([V.PILToTensor()]),
        Looks(),
        with_hook(),
        with_edited_operations(),
        lambda image: [CROP(image) // 2, FLIP(image)],
        lambda image: {"pixels": CROP(image), "width": image.width},
        V.Compose([V.PILToTensor(), V.FiveCrop(5)]),
    ],
)
def test_what_does_more_keeps_its_behaviour(rec, transform):
    with pytest.warns(UserWarning, match="run in Python"):
        assert_as_collated(rec, transform)


@pytest.mark.filterwarnings("ignore:these steps run in Python")
@pytest.mark.parametrize("wrap", [lambda step: lambda image: step(image), torch.nn.Sequential])
def test_a_wrapped_step_of_v2_has_its_effect_in_a_list_too(rec, wrap):
    """They pass a NumPy array on untouched."""
    [plain], [inverted] = (recio.Loader(rec, 4, transform=each) for each in ([], [wrap(v2.RandomInvert(1))]))
    assert np.array_equal(inverted.images, 255 - plain.images)


def test_a_wrapper_that_draws_or_counts_is_not_frozen():
    def sometimes(image):
        return FLIP(image) if random.random() < 0.3 else V.PILToTensor()(image)

    class Alternates:
        calls = 0

        def __call__(self, image):
            self.calls += 1
            return (FLIP if self.calls % 2 else V.PILToTensor())(image)

    for step in sometimes, Alternates():
        with pytest.warns(UserWarning, match="run in Python"):
            assert same_frequencies(ours(V.Compose([step]), 400), theirs(step, 400))


class GaussianBlur:
    """With the name and the attributes that scripts copy from DINO."""

    def __init__(self, prob, share=1):
        self.prob, self.radius_min, self.radius_max, self._share = prob, 1.5, 1.5, share

    def __call__(self, image):
        if random.random() > self.prob:
            return image
        return image.filter(ImageFilter.GaussianBlur(self._share * random.uniform(self.radius_min, self.radius_max)))


def test_dinos_blur_runs_in_c_unless_it_was_edited():
    assert same_frequencies(ours(V.Compose([GaussianBlur(0.3)]), 600), theirs(GaussianBlur(0.3), 600))
    with pytest.warns(UserWarning, match="does not behave as"):
        assert same_frequencies(ours(V.Compose([GaussianBlur(0.3, 2)]), 600), theirs(GaussianBlur(0.3, 2), 600))


class Preset:
    """As torchvision's references have them."""

    transforms = v2.Compose([v2.Pad(4), v2.RandomHorizontalFlip(1), v2.PILToTensor()])

    def __call__(self, img, target):
        return self.transforms(img, target)


def test_a_preset_with_a_target_fills_the_mask_as_its_step_says(tmp_path):
    write_masked(path := tmp_path / "a.rec", 2)
    loader = recio.Loader(path, 1, transform=Preset(), labels="segmentation", framework="torch")
    [image], [mask] = next(iter(loader))
    record = loader.dataset[0]
    wanted = Preset()(Image.fromarray(pillow(record.data)), tv_tensors.Mask(record.segmentation.astype(int)))
    assert torch.equal(image, wanted[0])
    assert torch.equal(mask, wanted[1])


@pytest.mark.filterwarnings("ignore:these steps run in Python")
@pytest.mark.parametrize("step", [V.Resize(8), V.Lambda(lambda image: image.resize((SIZE[0], SIZE[0])))])
def test_a_change_to_a_step_applies_from_the_next_pass(rec, step):
    SIZE[:] = [8]
    loader = recio.Loader(rec, 2, transform=V.Compose([step, V.ToTensor()]))
    assert {batch.images.shape[2] for batch in loader} == {8}
    step.size = SIZE[0] = 12
    assert {batch.images.shape[2] for batch in loader} == {12}


SIZE = []


def test_to_tensor_gives_channels_first_everywhere(rec):
    steps = V.Compose([V.CenterCrop((8, 6)), V.ToTensor()])
    assert recio.ImageDataset(rec, steps)[0][0].shape == (3, 8, 6)
    assert T.Compose(steps)(recio.RecordFile(rec)[0].data).shape == (3, 8, 6)
