"""recio on whole tasks, without a .rix or a .tix."""

from benchmarks.loaders import recio_tasks
from benchmarks.workloads import Epochs, Job

prepare, versions = recio_tasks.prepare, recio_tasks.versions


def open_loader(job: Job) -> Epochs:
    return recio_tasks.open_loader(job, job.bare_rec)
