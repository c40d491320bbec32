"""FFCV in raw mode, on a .beton of the decoded pixels."""

import numpy as np
from ffcv.fields import IntField, RGBImageField
from ffcv.writer import DatasetWriter
from PIL import Image

from benchmarks.loaders import ffcv_jpeg
from benchmarks.workloads import Epochs, Job

versions = ffcv_jpeg.versions


def prepare(job: Job) -> None:
    beton = job.rec.with_suffix(".raw.beton")
    if not beton.exists():
        writer = DatasetWriter(str(beton), {"image": RGBImageField("raw"), "label": IntField()}, 1 << 26, num_workers=1)
        writer.from_indexed_dataset([(np.asarray(Image.open(path).convert("RGB")), 0) for path in job.files()])


def open_loader(job: Job) -> Epochs:
    return ffcv_jpeg.open_loader(job, ".raw.beton")
