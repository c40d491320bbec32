"""recio with its defaults, and with pixel_cache or draft where the workload is about those."""

from pathlib import Path

import recio
from benchmarks.workloads import BATCH_SIZE, CROP, MEAN, STD, VAL_RESIZE, Epochs, Job
from recio import transforms as T

_CACHE_BYTES = 3 << 30


def make_loader(job: Job, rec: Path, **options: object) -> recio.Loader:
    transform = {
        "train": [T.RandomResizedCrop(CROP, antialias=job.workload != "raw"), T.RandomHorizontalFlip()],
        "val": [T.Resize(VAL_RESIZE), T.CenterCrop(CROP)],
        "flip": [T.RandomHorizontalFlip()],
    }[job.recipe] + [T.Normalize(MEAN, STD)] * job.normalized
    options = {"pixel_cache": _CACHE_BYTES * job.is_cached, "draft": job.workload.endswith("draft"), **options}
    return recio.Loader(
        rec, BATCH_SIZE, transform=transform, threads=job.threads, **{"shuffle": job.shuffle, **options}
    )


def versions() -> str:
    return f"recio {recio.__version__}"


def open_loader(job: Job, rec: Path | None = None) -> Epochs:
    loader = make_loader(job, rec or job.rec)
    return lambda: (batch.images for batch in loader)
