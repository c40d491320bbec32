"""What is measured. Peers import this in their own environments, so it needs only the standard library."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple

BATCH_SIZE = 100
CROP = 224
VAL_RESIZE = 256
FACE = 112
TINY = 32
AREAS = (0.08, 1)  # the share of an image that a random crop shows
MEAN = (0.485, 0.456, 0.406)
STD = (0.229, 0.224, 0.225)


class UnavailableError(Exception):
    """A loader cannot be installed or run."""


class Workload(NamedTuple):
    dataset: str
    recipe: str  # "train": random resized crop and flip; "val": resize and centre crop; "flip"


WORKLOADS = {
    "train-orig": Workload("orig", "train"),
    "train-256": Workload("256", "train"),
    "val-orig": Workload("orig", "val"),
    "faces": Workload("faces", "flip"),
}
# Training with heavy augmentation. These have their own peers and check.
RECIPES = {
    "randaugment": Workload("256", "train"),
    "timm-recipe": Workload("orig", "train"),
    "multi-crop": Workload("orig", "train"),
    "segmentation": Workload("masked", "train"),
}
# Other formats and sizes. These too have their own peers.
FORMATS = {
    "photo-12mp": Workload("12mp", "train"),
    "progressive": Workload("progressive", "train"),
    "png": Workload("png", "train"),
    "png-32": Workload("png-32", "flip"),
    "webp": Workload("webp", "train"),
}
# With pixel_cache or draft. `raw` does not antialias, as its peers do not.
SHORTCUTS = {
    "train-cached": Workload("orig", "train"),
    "val-cached": Workload("orig", "val"),
    "webp-cached": Workload("webp", "train"),
    "raw": Workload("orig", "train"),
    "photo-12mp-draft": Workload("12mp", "train"),
}
TASKS = {
    "clip-rec": Workload("clip", "train"),
    "clip-tar": Workload("clip", "train"),
    "buckets": Workload("large", "train"),
    "albumentations": Workload("orig", "train"),
    "clip-processor": Workload("orig", "train"),
    "mx-augmented": Workload("256", "augmented"),
}
CLIP_AREAS, CLIP_SIDE = (0.9, 1), 512
BUCKETS = [(832, 1216), (1216, 832), (1024, 1024)]
_ALL = WORKLOADS | RECIPES | FORMATS | SHORTCUTS | TASKS
TIMM_OPTIONS = {
    "is_training": True,
    "auto_augment": "rand-m9-mstd0.5-inc1",
    "interpolation": "random",
    "re_prob": 0.25,
    "re_mode": "pixel",
}


class Crop(NamedTuple):
    """One view of `multi-crop`: a bicubic random crop and a flip, then jitter, gray, blur and solarize by chance."""

    side: int
    areas: tuple[float, float]
    blur_chance: float
    solarize_chance: float = 0


# The chances of blur are those that DINOv2's code has in effect.
CROPS = [Crop(CROP, (0.32, 1), 0), Crop(CROP, (0.32, 1), 0.9, 0.2), *[Crop(96, (0.05, 0.32), 0.5)] * 8]
JITTER, JITTER_CHANCE = (0.4, 0.4, 0.2, 0.1), 0.8  # brightness, contrast, saturation and hue
GRAY_CHANCE = 0.2
BLUR_KERNEL, BLUR_SIGMAS = 9, (0.1, 2.0)
SOLARIZE_THRESHOLD = 128
# torchvision's reference: the shorter side becomes half to twice 520, then come a flip, any padding and a crop.
SEGMENTATION_SIDES, SEGMENTATION_CROP, IGNORED = (260, 1040), 480, 255


@dataclass(frozen=True)
class Job:
    data: Path
    workload: str
    normalized: bool = False  # float32 NCHW; otherwise uint8 in the loader's best layout
    threads: int = 2

    @property
    def dataset(self) -> str:
        return _ALL[self.workload].dataset

    @property
    def recipe(self) -> str:
        return _ALL[self.workload].recipe

    @property
    def batch_size(self) -> int:
        return 10 if self.workload == "buckets" else BATCH_SIZE

    @property
    def is_cached(self) -> bool:
        return self.workload.endswith(("cached", "raw"))

    @property
    def side(self) -> int:
        return {"faces": FACE, "png-32": TINY, "masked": SEGMENTATION_CROP}.get(self.dataset, CROP)

    @property
    def sides(self) -> list[int]:
        """The side of each view."""
        return [crop.side for crop in CROPS] if self.workload == "multi-crop" else [self.side]

    @property
    def shuffle(self) -> bool:
        return self.recipe != "val"

    @property
    def rec(self) -> Path:
        """Has an .idx and a .rix."""
        return self.data / f"{self.dataset}.rec"

    @property
    def bare_rec(self) -> Path:
        """The same file, with an .idx alone."""
        return self.data / "bare" / self.rec.name

    def files(self) -> list[Path]:
        """The same images, loose."""
        return sorted(self.rec.with_suffix("").glob("*/*.*"))

    def mask_of(self, image: Path) -> Path:
        return self.data / "masks" / image.parent.name / f"{image.stem}.png"


# Every loader module has `versions()`, which names its libraries, and `open_loader(job)`, which returns this: a call
# gives one epoch's image batches, which for `multi-crop` are lists with an array for each view, and for `segmentation`
# pairs of images and masks. It may have
# `prepare(job)`, which writes files of its own or imports what only that job needs.
Epochs = Callable[[], Iterable[object]]
