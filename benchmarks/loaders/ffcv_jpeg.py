"""FFCV in JPEG mode, as in its ImageNet example, on a .beton that holds the very same JPEG bytes."""

from collections.abc import Callable
from importlib import metadata
from pathlib import Path

import numpy as np
from ffcv import transforms
from ffcv.fields import IntField, RGBImageField, decoders, rgb_image
from ffcv.loader import Loader, OrderOption
from ffcv.writer import DatasetWriter
from PIL import Image

from benchmarks.workloads import BATCH_SIZE, CROP, MEAN, STD, VAL_RESIZE, Epochs, Job


def _store_unchanged(field: RGBImageField, destination: np.ndarray, path: Path, malloc: Callable) -> None:
    data = np.fromfile(path, np.uint8)
    with Image.open(path) as image:
        destination["width"], destination["height"] = image.size
    destination["mode"] = rgb_image.IMAGE_MODES["jpg"]
    destination["data_ptr"], storage = malloc(data.nbytes)
    storage[:] = data


def prepare(job: Job) -> None:
    beton = job.rec.with_suffix(".beton")
    if not beton.exists():
        RGBImageField.encode = _store_unchanged
        writer = DatasetWriter(str(beton), {"image": RGBImageField("jpg"), "label": IntField()}, num_workers=1)
        writer.from_indexed_dataset([(path, 0) for path in job.files()])


def versions() -> str:
    return f"FFCV {metadata.version('ffcv')}"


def open_loader(job: Job, suffix: str = ".beton") -> Epochs:
    steps = {
        "train": lambda: [decoders.RandomResizedCropRGBImageDecoder((CROP, CROP)), transforms.RandomHorizontalFlip()],
        "val": lambda: [decoders.CenterCropRGBImageDecoder((CROP, CROP), CROP / VAL_RESIZE)],
        "flip": lambda: [decoders.SimpleRGBImageDecoder(), transforms.RandomHorizontalFlip()],
    }[job.recipe]()
    if job.normalized:
        steps += [
            transforms.NormalizeImage(255 * np.array(MEAN), 255 * np.array(STD), np.float32),
            transforms.ToTensor(),
            transforms.ToTorchImage(),  # NCHW by strides alone, as FFCV advises
        ]
    loader = Loader(
        str(job.rec.with_suffix(suffix)),
        BATCH_SIZE,
        num_workers=job.threads,
        order=OrderOption.RANDOM if job.shuffle else OrderOption.SEQUENTIAL,
        os_cache=True,
        pipelines={"image": steps, "label": [decoders.IntDecoder()]},
    )
    return lambda: (images for images, _ in loader)
