"""The recipes' check passes loaders that do every step, and notices each step that is left out."""

import functools
import math
import random

import numpy as np
import pytest
from PIL import Image, ImageEnhance, ImageFilter, ImageOps

import recio
from benchmarks import datasets, masks, rates
from benchmarks.loaders import recio_recipes
from benchmarks.workloads import AREAS, BATCH_SIZE, CROP, CROPS, MEAN, STD, Job, UnavailableError
from recio import transforms as T

pytestmark = pytest.mark.slow


@pytest.fixture(scope="module")
def checks(tmp_path_factory):
    folder = tmp_path_factory.mktemp("stripes")
    datasets.build_stripes(folder, 3 * BATCH_SIZE)
    return folder


@functools.cache
def crops(path, side, areas):
    """Random crops for the loaders to choose from, since resizing would be most of their time."""
    chance, found = random.Random(0), []
    with Image.open(path) as image:
        while len(found) < 300:
            area, ratio = image.width * image.height * chance.uniform(*areas), (4 / 3) ** chance.uniform(-1, 1)
            across, down = math.sqrt(area * ratio), math.sqrt(area / ratio)
            if across <= image.width and down <= image.height:
                x, y = chance.uniform(0, image.width - across), chance.uniform(0, image.height - down)
                found.append(image.resize((side, side), Image.Resampling.BICUBIC, (x, y, x + across, y + down)))
    return found


class PillowLoader:
    """The three recipes in Pillow, less the step that is named."""

    def __init__(self, without=None, spoil=lambda views: views):
        self.without, self.spoil, self.chance = without, spoil, random.Random(0)

    def __call__(self, job):
        self.path = job.files()[0]
        load = {"randaugment": self.randaugment, "timm-recipe": self.timm, "multi-crop": self.multi_crop}[job.workload]

        def batch():
            images = [load() for _ in range(BATCH_SIZE)]
            return self.spoil([np.array(view) for view in zip(*images, strict=True)])

        return lambda: (batch() for _ in range(len(job.files()) // BATCH_SIZE))

    def does(self, step, chance=1):
        return step != self.without and self.chance.random() < chance

    def crop(self, side, areas):
        areas = areas if self.does("large crops") else (areas[0], sum(areas) / 2)
        image = self.chance.choice(crops(self.path, side, areas))
        return ImageOps.mirror(image) if self.does("flip", 0.5) else image

    def operate(self, image, level, others):
        """One draw of a policy, which has the operations of both libraries and its `others`."""
        signed = level * self.chance.choice((-1, 1))
        shear, shift = 0.3 * signed, 0.45 * signed * CROP
        matrices = [(1, shear, 0, 0, 1, 0), (1, 0, 0, shear, 1, 0), (1, 0, shift, 0, 1, 0), (1, 0, 0, 0, 1, shift)]
        warps = [lambda image, m=m: image.transform(image.size, Image.Transform.AFFINE, m) for m in matrices]
        warps.append(lambda image: image.rotate(30 * signed))
        enhancers = ImageEnhance.Brightness, ImageEnhance.Color, ImageEnhance.Contrast, ImageEnhance.Sharpness
        colors = [lambda image, kind=kind: kind(image).enhance(1 + 0.9 * signed) for kind in enhancers]
        colors += [ImageOps.autocontrast, ImageOps.equalize, lambda image: ImageOps.solarize(image, 256 * (1 - level))]
        operation = self.chance.choice(warps + colors + others)
        return operation(image) if self.does("warps" if operation in warps else "colours") else image

    def randaugment(self):
        image = self.crop(CROP, AREAS)
        for _ in range(1 + self.does("second draw")):
            image = self.operate(image, 0.3, [Image.Image.copy, functools.partial(ImageOps.posterize, bits=7)])
        return [image]

    def timm(self):
        image = self.crop(CROP, AREAS)
        brighten = functools.partial(Image.Image.point, lut=lambda value: value + 99 * (value < 128))
        others = [ImageOps.invert, functools.partial(ImageOps.posterize, bits=1), brighten]
        for _ in range(2):
            if self.does("policy", 0.5):
                image = self.operate(image, 0.9, others)
        planes = np.asarray(image, np.float32).transpose(2, 0, 1) / 255 - np.float32(MEAN)[:, None, None]
        if self.does("division"):
            planes /= np.float32(STD)[:, None, None]
        if self.does("erasing", 0.25):
            planes[:, 50:90, 70:100] = self.does("noise") * np.random.default_rng(0).normal(size=(3, 40, 30))
        return [planes]

    def jitter(self, image):
        for kind, most in ((ImageEnhance.Brightness, 0.4), (ImageEnhance.Contrast, 0.4), (ImageEnhance.Color, 0.2)):
            image = kind(image).enhance(1 + self.chance.uniform(-most, most))
        if not self.does("hue"):
            return image
        shifted = (np.arange(256) + self.chance.randint(-25, 25)) % 256
        return image.convert("HSV").point([*shifted.tolist(), *range(256), *range(256)]).convert("RGB")

    def view(self, crop):
        image = self.crop(crop.side, crop.areas)
        if self.does("jitter", 0.8):
            image = self.jitter(image)
        if self.does("gray", 0.2):
            image = image.convert("L").convert("RGB")
        if self.does("blur" if crop.side == CROP else "small blur", crop.blur_chance):
            image = image.filter(ImageFilter.GaussianBlur(self.chance.uniform(0.1, 2)))
        return ImageOps.solarize(image) if self.does("solarize", crop.solarize_chance) else image

    def multi_crop(self):
        return [self.view(crop) for crop in CROPS]


def find_fault(checks, workload, **options):
    return rates.find_fault(PillowLoader(**options), Job(checks, workload, normalized=workload == "timm-recipe"))


@pytest.mark.parametrize("workload", ["randaugment", "timm-recipe", "multi-crop"])
def test_an_honest_loader_passes(checks, workload):
    assert find_fault(checks, workload) is None


@pytest.mark.parametrize(
    ("workload", "step", "message"),
    [
        ("randaugment", "flip", "flipped"),
        ("randaugment", "warps", "warped"),
        ("randaugment", "colours", "recoloured"),
        ("randaugment", "second draw", "warped|recoloured"),
        ("timm-recipe", "large crops", "area"),
        ("timm-recipe", "policy", "warped"),
        ("timm-recipe", "division", "recoloured"),
        ("timm-recipe", "erasing", "erased"),
        ("timm-recipe", "noise", "erased"),
        ("multi-crop", "jitter", "recoloured"),
        ("multi-crop", "hue", "hue-shifted"),
        ("multi-crop", "gray", "gray"),
        ("multi-crop", "blur", "blurred views among those like view 2"),
        ("multi-crop", "small blur", "blurred views among those like view 3"),
        ("multi-crop", "solarize", "solarized"),
    ],
)
def test_a_missing_step_is_found(checks, workload, step, message):
    found = find_fault(checks, workload, without=step)
    assert any(words in (found or "") for words in message.split("|")), found


@pytest.mark.parametrize(
    ("spoil", "message"),
    [
        (lambda views: views[:-1], "9 views, not 10"),
        (lambda views: views[::-1], "a batch is uint8 (100, 96, 96, 3)"),
        (lambda views: [view.astype(np.float32) for view in views], "a batch is float32"),
    ],
    ids=["a view short", "views reversed", "floats"],
)
def test_a_wrong_batch_is_found(checks, spoil, message):
    assert message in find_fault(checks, "multi-crop", spoil=spoil)


def test_recio_is_refused_if_a_step_runs_in_python(checks):
    rec = Job(checks, "randaugment").rec
    crop = recio.transforms.CenterCrop(8)
    assert len(list(recio_recipes.native_batches(recio.Loader(rec, BATCH_SIZE, transform=[crop])))) == 3
    with pytest.raises(UnavailableError, match="in Python"):
        next(recio_recipes.native_batches(recio.Loader(rec, BATCH_SIZE, transform=[crop, lambda image: image])))


@pytest.mark.parametrize(
    ("sides", "flip", "spoil", "fault"),
    [
        (range(260, 1040, 13), 0.5, np.asarray, None),
        (range(260, 700, 13), 0.5, np.asarray, "mean shorter side"),
        (range(260, 1040, 13), 0, np.asarray, "0% of the images are flipped"),
        (range(260, 1040, 13), 0.5, lambda labels: labels[..., ::-1], "does not lie on its image"),
    ],
)
def test_the_check_of_segmentation(checks, sides, flip, spoil, fault):
    steps = [T.RandomChoice(map(T.Resize, sides)), T.RandomHorizontalFlip(flip), T.RandomCrop(480, pad_if_needed=True)]

    def open_loader(job):
        loader = recio.Loader(job.rec, BATCH_SIZE, transform=steps, labels="segmentation", prefetch=1)
        return lambda: ((images, spoil(labels)) for images, labels in loader)

    found = masks.find_fault(open_loader, Job(checks, "segmentation"))
    assert fault in found if fault else found is None
