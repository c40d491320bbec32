"""recio on the augmentation recipes, from a .rec and .idx as MXNet leaves them."""

from benchmarks.loaders import recio_recipes
from benchmarks.workloads import Epochs, Job

prepare, versions = recio_recipes.prepare, recio_recipes.versions


def open_loader(job: Job) -> Epochs:
    return recio_recipes.open_loader(job, job.bare_rec)
