"""recio's ImageRecordIter, without a .rix."""

from benchmarks.loaders import recio_rix
from benchmarks.loaders.record_iter import open_record_iter
from benchmarks.workloads import Epochs, Job
from recio import mx

versions = recio_rix.versions


def open_loader(job: Job) -> Epochs:
    return open_record_iter(mx, job, job.bare_rec)
