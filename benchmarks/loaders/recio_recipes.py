"""recio with its defaults on the augmentation recipes. It fails if any step runs in Python."""

import importlib
from collections.abc import Iterator
from pathlib import Path

import recio
from benchmarks.loaders import recio_rix
from benchmarks.loaders.view_steps import view_steps
from benchmarks.workloads import (
    BATCH_SIZE,
    CROP,
    CROPS,
    SEGMENTATION_CROP,
    SEGMENTATION_SIDES,
    TIMM_OPTIONS,
    Epochs,
    Job,
    UnavailableError,
)
from recio import transforms as T

versions = recio_rix.versions


def _transform(workload: str) -> object:
    if workload == "randaugment":
        return [T.RandomResizedCrop(CROP), T.RandomHorizontalFlip(), T.RandAugment()]
    if workload == "multi-crop":
        return [T.Views([view_steps(T, crop, "bicubic") for crop in CROPS])]
    if workload == "segmentation":
        resizes = [T.Resize(side) for side in range(*SEGMENTATION_SIDES)]
        return [T.RandomChoice(resizes), T.RandomHorizontalFlip(), T.RandomCrop(SEGMENTATION_CROP, pad_if_needed=True)]
    return importlib.import_module("timm.data").create_transform(CROP, **TIMM_OPTIONS)


def prepare(job: Job) -> None:
    """Imports timm before the clock starts. At the top, it would add to every workload's memory."""
    _transform(job.workload)


def native_batches(loader: recio.Loader) -> Iterator[object]:
    """An epoch's images. A measurement may end within the first epoch, so every batch is checked."""
    for batch in loader:
        if seconds := loader.stats()["callable_seconds"]:
            raise UnavailableError(f"steps ran in Python for {seconds:.2g} s, where all must be built in")
        yield tuple(batch) if getattr(batch.labels, "ndim", 0) == 3 else batch.images


def open_loader(job: Job, rec: Path | None = None) -> Epochs:
    transform, labels = _transform(job.workload), "segmentation" if job.workload == "segmentation" else "class"
    loader = recio.Loader(
        rec or job.rec, BATCH_SIZE, transform=transform, labels=labels, threads=job.threads, shuffle=True
    )
    return lambda: native_batches(loader)
