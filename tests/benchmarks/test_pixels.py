"""The benchmarks' pixel check passes honest loaders and catches planted faults."""

import math
import random

import numpy as np
import pytest
from PIL import Image

from benchmarks import datasets, pixels
from benchmarks.loaders import recio_rix
from benchmarks.workloads import BATCH_SIZE, CROP, MEAN, STD, VAL_RESIZE, Job

pytestmark = pytest.mark.slow


@pytest.fixture(scope="module")
def checks(tmp_path_factory):
    photos, folder = tmp_path_factory.mktemp("photos"), tmp_path_factory.mktemp("checks")
    for number, patches in enumerate(np.random.default_rng(0).integers(0, 256, (3, 6, 8, 3), np.uint8)):
        Image.fromarray(patches).resize((160, 120)).convert("RGB" if number else "L").save(photos / f"{number}.jpg")
    datasets.build_checks(photos, folder, BATCH_SIZE)
    return folder


def random_box(chance, width, height, areas=(0.08, 1), ratio=4 / 3, place=None):
    while True:
        area, shape = width * height * chance.uniform(*areas), ratio ** chance.uniform(-1, 1)
        across, down = round(math.sqrt(area * shape)), round(math.sqrt(area / shape))
        if across <= width and down <= height:
            x, y = place or (chance.random(), chance.random())
            x, y = round(x * (width - across)), round(y * (height - down))
            return x, y, x + across, y + down


def pillow_loader(*, flips=0.5, resize=VAL_RESIZE, shrink=1, order=None, spoil=lambda batch: batch, **crop):
    """A loader that is right unless an option plants a fault."""
    chance = random.Random(0)

    def load(path, job):
        with Image.open(path) as file:
            image = file.convert("RGB")
        if shrink > 1:
            image = image.reduce(shrink)
        width, height = image.size
        if job.recipe == "train":
            image = image.crop(random_box(chance, width, height, **crop))
        elif job.recipe == "val":
            side = min(width, height) * CROP / resize
            image = image.crop(((width - side) / 2, (height - side) / 2, (width + side) / 2, (height + side) / 2))
        image = np.asarray(image.resize((job.side, job.side), Image.Resampling.BILINEAR))
        return image[:, ::-1] if job.recipe != "val" and chance.random() < flips else image

    def epoch(job):
        files = job.files()
        files = order(files) if order else chance.sample(files, len(files)) if job.shuffle else files
        batch = np.array([load(path, job) for path in files])
        if job.normalized:
            batch = ((batch / np.float32(255) - np.float32(MEAN)) / np.float32(STD)).transpose(0, 3, 1, 2)
        return [spoil(batch)]

    return lambda job: lambda: epoch(job)


def skip_last_rows(batch):
    batch[-1, -4:] = 0
    return batch


def per_channel(values):
    return np.float32(values)[:, None, None]


@pytest.mark.parametrize(
    ("open_loader", "workload", "normalized"),
    [
        (pillow_loader(), "train-256", False),
        (pillow_loader(), "faces", True),
        (recio_rix.open_loader, "val-orig", False),
    ],
)
def test_an_honest_loader_passes(checks, open_loader, workload, normalized):
    assert pixels.find_fault(open_loader, Job(checks, workload, normalized)) is None


FAULTS = {
    "BGR": ("train-256", {"spoil": lambda batch: batch[..., ::-1]}, "colours|differs"),
    "half resolution": ("train-256", {"shrink": 2}, "differs"),
    "small crops": ("train-256", {"areas": (0.08, 0.4)}, "share of the area"),
    "crops from the top": ("train-256", {"place": (0.5, 0)}, "position"),
    "resize to 224": ("val-orig", {"resize": CROP}, "crop"),
    "rows skipped in one image": ("faces", {"spoil": skip_last_rows}, "colours|differs"),
    "no flips": ("faces", {"flips": 0}, "flipped"),
    "no shuffle": ("faces", {"order": list}, "not shuffled"),
    "one record": ("faces", {"order": lambda files: files[:1] * len(files)}, "repeats"),
    "short batch": ("faces", {"spoil": lambda batch: batch[1:]}, "a batch is"),
}


@pytest.mark.parametrize(("workload", "fault", "message"), FAULTS.values(), ids=FAULTS)
def test_a_planted_fault_is_found(checks, workload, fault, message):
    found = pixels.find_fault(pillow_loader(**fault), Job(checks, workload))
    assert any(word in (found or "") for word in message.split("|")), found


@pytest.mark.parametrize(
    "spoil",
    [
        lambda batch: batch * per_channel(STD),
        lambda batch: batch + (per_channel(MEAN) - per_channel(MEAN[::-1])) / per_channel(STD),
        lambda batch: batch * np.nan,
    ],
    ids=["no division", "means reversed", "NaN"],
)
def test_wrong_normalisation_is_found(checks, spoil):
    assert pixels.find_fault(pillow_loader(spoil=spoil), Job(checks, "faces", normalized=True))


def test_a_fault_on_photographs_alone_is_found(checks):
    def open_loader(job):
        return pillow_loader(spoil=np.zeros_like if job.data.name == "photographs" else np.asarray)(job)

    assert "photographs" in pixels.find_fault(open_loader, Job(checks, "faces"))
