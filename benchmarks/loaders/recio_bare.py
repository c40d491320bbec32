"""recio on a .rec and .idx as MXNet leaves them."""

from benchmarks.loaders import recio_rix
from benchmarks.workloads import Epochs, Job

versions = recio_rix.versions


def open_loader(job: Job) -> Epochs:
    return recio_rix.open_loader(job, job.bare_rec)
