"""MXNet's ImageRecordIter. It limits itself to half of the machine's CPUs."""

import mxnet

from benchmarks.loaders.record_iter import open_record_iter
from benchmarks.workloads import Epochs, Job


def versions() -> str:
    return f"MXNet {mxnet.__version__}"


def open_loader(job: Job) -> Epochs:
    return open_record_iter(mxnet, job, job.bare_rec)
