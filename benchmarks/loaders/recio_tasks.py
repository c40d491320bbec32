"""recio on whole tasks, with the users' own transforms. It fails if any step runs in Python."""

import importlib
from pathlib import Path

import recio
from benchmarks.loaders import recio_mx, recio_rix
from benchmarks.loaders.recio_recipes import native_batches
from benchmarks.workloads import BUCKETS, CLIP_AREAS, CROP, Epochs, Job
from recio import transforms as T

versions = recio_rix.versions


def _transform(job: Job) -> object:
    if job.workload == "albumentations":
        return importlib.import_module("benchmarks.loaders.albumentations_compose").compose()
    if job.workload == "clip-processor":
        return importlib.import_module("transformers").CLIPImageProcessor()
    return (
        [T.Buckets(BUCKETS)]
        if job.workload == "buckets"
        else [T.RandomResizedCrop(CROP, CLIP_AREAS, interpolation="bicubic")]
    )


def prepare(job: Job) -> None:
    """Imports its library before the clock starts."""
    _transform(job)


def open_loader(job: Job, rec: Path | None = None) -> Epochs:
    if job.workload == "mx-augmented":
        return recio_mx.open_loader(job)
    source = (rec or job.rec).with_suffix(".tar" if job.workload == "clip-tar" else ".rec")
    options = {"transform": _transform(job), "meta": job.dataset == "clip", "threads": job.threads, "shuffle": True}
    loader = recio.Loader(source, job.batch_size, **options)
    return lambda: native_batches(loader)
