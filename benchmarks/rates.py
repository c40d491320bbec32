"""Checks that a loader does a recipe's work: each augmentation must show in as many views as its definition says.

It runs in the peers' environments, on the data sets of `datasets.build_stripes`.
"""

import math
from collections.abc import Callable, Iterator
from typing import NamedTuple

import numpy as np

from benchmarks import pixels, stripes, workloads
from benchmarks.pixels import WrongPixelsError
from benchmarks.workloads import AREAS, CROPS, TIMM_OPTIONS, Crop, Epochs, Job

_SLACK = 0.03  # for views that are misread, such as those where two operations cancel


class _Policy(NamedTuple):
    """The chances that one of a policy's two draws moves the pixels or changes their colours, and that of erasing."""

    warp: float
    recolor: float
    erase: float


# Sharpness keeps the mean colour, as do torchvision's Identity and its Posterize to 7 bits. timm skips half its draws.
_POLICIES = {
    "randaugment": _Policy(5 / 14, 6 / 14, 0),
    "timm-recipe": _Policy(5 / 15 / 2, 9 / 15 / 2, TIMM_OPTIONS["re_prob"]),
}


class _Rate(NamedTuple):
    """A sign's value in each view where it can be read, and the mean and standard deviation that it should have."""

    name: str
    found: np.ndarray
    mean: float
    deviation: float


def find_fault(open_loader: Callable[[Job], Epochs], job: Job) -> str | None:
    """The first thing that is wrong with a loader's output, if any."""
    try:
        views = _read_views(open_loader(job), job)
    except WrongPixelsError as error:
        return str(error)
    for name, found, mean, deviation in _rates(views, job):
        if not len(found):
            return f"no view shows the {name}"
        if abs(found.mean() - mean) > pixels.SIGMAS * deviation / math.sqrt(len(found)) + _SLACK:
            return f"the {name} is {found.mean():.2f}, not {mean:.2f}"
    return None


def jobs(job: Job) -> list[Job]:
    """What the check loads."""
    return [job]


def _read_views(epoch: Epochs, job: Job) -> list[list[stripes.Signs]]:
    """For each of the recipe's views, the signs of an epoch's images."""
    views = [[] for _ in job.sides]
    for batch in epoch():
        arrays = batch if isinstance(batch, list | tuple) else [batch]
        if len(arrays) != len(views):
            raise WrongPixelsError(f"a batch has {len(arrays)} views, not {len(views)}")
        for signs, array, side in zip(views, arrays, job.sides, strict=True):
            signs += map(stripes.read, pixels.unbatch(array, side, job.normalized))
    if len(views[0]) != len(job.files()):
        raise WrongPixelsError(f"an epoch has {len(views[0])} images, not {len(job.files())}")
    return views


def _rates(views: list[list[stripes.Signs]], job: Job) -> Iterator[_Rate]:
    if job.workload in _POLICIES:
        yield from _policy_rates(_table(views[0]), _POLICIES[job.workload])
        return
    for crop in dict.fromkeys(CROPS):  # views with the same steps are pooled
        alike = [signs for view, each in zip(views, CROPS, strict=True) if each == crop for signs in view]
        for rate in _crop_rates(_table(alike), crop):
            yield rate._replace(name=f"{rate.name} among those like view {CROPS.index(crop) + 1}")


def _table(signs: list[stripes.Signs]) -> np.recarray:
    return np.rec.fromrecords(signs, names=stripes.Signs._fields)


def _policy_rates(views: np.recarray, policy: _Policy) -> Iterator[_Rate]:
    yield _share("erased", views.erased, policy.erase)
    views = views[~views.erased]
    yield _share("warped", views.filled, 1 - (1 - policy.warp) ** 2)
    views = views[~views.filled]
    yield _share("recoloured", views.recolored, 1 - (1 - policy.recolor / (1 - policy.warp)) ** 2)
    yield from _geometry_rates(views, AREAS)


def _crop_rates(views: np.recarray, crop: Crop) -> Iterator[_Rate]:
    yield _share("gray", views.gray, workloads.GRAY_CHANCE)
    yield _share("solarized", views.solarized, crop.solarize_chance)
    views = views[~views.solarized]
    yield from _geometry_rates(views, crop.areas)
    least, most = workloads.BLUR_SIGMAS
    yield _share("blurred", views.blurred, crop.blur_chance * (most - stripes.BLUR_SIGMA) / (most - least))
    views = views[~views.gray]
    yield _share("recoloured", views.recolored, workloads.JITTER_CHANCE)
    *_, hue = workloads.JITTER
    yield _share("hue-shifted", views.hue_shifted, workloads.JITTER_CHANCE * (1 - stripes.HUE_TURNS / hue))


def _geometry_rates(views: np.recarray, areas: tuple[float, float]) -> Iterator[_Rate]:
    yield _share("flipped", views.flipped, 0.5)
    boxes, _ = pixels.simulate_crops([stripes.SIZE], areas)
    shares = (boxes[:, 2:] - boxes[:, :2]).prod(axis=1) / math.prod(stripes.SIZE)
    yield _Rate("mean area of the crops", views.area, shares.mean(), shares.std())


def _share(kind: str, found: np.ndarray, chance: float) -> _Rate:
    return _Rate(f"share of {kind} views", found, chance, math.sqrt(chance * (1 - chance)))
