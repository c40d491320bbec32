"""Checks that a loader does a workload's work, against references made with Pillow alone.

It runs in the peers' environments, on the small data sets of `datasets.build_checks`.
"""

import dataclasses
import math
from collections import Counter
from collections.abc import Callable, Iterator
from pathlib import Path

import numpy as np
from PIL import Image, ImageOps

from benchmarks import probes
from benchmarks.probes import View
from benchmarks.workloads import AREAS, BATCH_SIZE, CROP, MEAN, STD, VAL_RESIZE, Epochs, Job

_RATIOS = 3 / 4, 4 / 3
# Errors are in levels of 255: the worst mean of any block of pixels, and of any channel's signed error.
# They admit FFCV, whose fast IDCT darkens blue by 1.4 levels and whose area filter enlarges with errors of over 4.
_BLOCK = 8
_BLOCK_ERROR, _CHANNEL_BIAS, _PHOTOGRAPH_ERROR = 5.5, 2, 10
_THUMBNAIL, _TINY_THUMBNAIL = 14, 16
_EDGE_PIXELS = 2  # loaders round a window's edges differently
# A correct loader fails a statistical test about once in ten million. The slack admits other samplers' roundings.
SIGMAS, _SLACK = 5.3, 0.01
_SIMULATED_CROPS = 20_000


class WrongPixelsError(Exception):
    """A loader's output is not what its workload asks for."""


def find_fault(open_loader: Callable[[Job], Epochs], job: Job) -> str | None:
    """The first thing that is wrong with a loader's output, if any. `job.data` is the folder of `build_checks`."""
    try:
        for check, each in zip((_check_probes, _check_photographs), jobs(job), strict=False):
            check(_images(open_loader(each), each), each)
    except WrongPixelsError as error:
        return str(error)
    return None


def jobs(job: Job) -> list[Job]:
    """What the check loads. A random crop of a photograph cannot be located, so training has only probes."""
    folders = ["probes"] if job.recipe == "train" else ["probes", "photographs"]
    return [dataclasses.replace(job, data=job.data / folder) for folder in folders]


def _images(epoch: Epochs, job: Job) -> Iterator[np.ndarray]:
    count = 0
    for batch in epoch():
        yield from unbatch(batch, job.side, job.normalized)
        count += BATCH_SIZE
    if count != len(job.files()):
        raise WrongPixelsError(f"an epoch has {count} images, not {len(job.files())}")


def unbatch(batch: object, side: int, normalized: bool) -> Iterator[np.ndarray]:
    """A batch's images as float32 RGB, rows first, in levels of 255. It must have the right shape and type."""
    planar, interleaved = (BATCH_SIZE, 3, side, side), (BATCH_SIZE, side, side, 3)
    dtype, shapes = ("float32", [planar]) if normalized else ("uint8", [planar, interleaved])
    array = as_array(batch)
    if array.dtype != dtype or array.shape not in shapes:
        raise WrongPixelsError(f"a batch is {array.dtype} {array.shape}, not {dtype} {shapes[0]}")
    for image in array:
        if normalized:
            image = (image * np.float32(STD)[:, None, None] + np.float32(MEAN)[:, None, None]) * 255
            if not np.isfinite(image).all():
                raise WrongPixelsError("an image holds NaN or infinity")
        yield np.ascontiguousarray(image.transpose(1, 2, 0) if array.shape == planar else image, np.float32)


def as_array(batch: object) -> np.ndarray:
    for method in ("as_array", "asnumpy", "numpy"):  # DALI, MXNet, torch
        if hasattr(batch, method):
            return getattr(batch, method)()
    return np.asarray(batch)


def _decode(path: Path) -> Image.Image:
    with Image.open(path) as image:
        return image.convert("RGB")


def _fixed_box(job: Job, width: int, height: int) -> tuple[float, float, float, float]:
    """What a workload without a random crop shows of an image."""
    if job.recipe == "flip":
        return 0, 0, width, height
    side = min(width, height) * CROP / VAL_RESIZE
    return (width - side) / 2, (height - side) / 2, (width + side) / 2, (height + side) / 2


def _check_probes(images: Iterator[np.ndarray], job: Job) -> None:
    sources = [_decode(path) for path in job.files()[: probes.COUNT]]
    views = []
    for image in images:
        view = probes.locate(job.dataset, image)
        source = sources[view.probe]
        _check_window(view, job, *source.size)
        _compare(image[:, ::-1] if view.flipped else image, source, view, job)
        views.append(view)
    _check_order([view.probe for view in views], job)
    _check_flips([view.flipped for view in views], job)
    if job.recipe == "train":
        _check_random_crops(views, [source.size for source in sources])


def _check_window(view: View, job: Job, width: int, height: int) -> None:
    box = left, top, right, bottom = view[1:5]
    across, down = right - left, bottom - top
    slack = _EDGE_PIXELS * max(1, min(width, height) / VAL_RESIZE)
    if job.recipe == "train":
        allowed = (
            min(left, top, width - right, height - bottom) >= -slack
            and min(across, down) > slack
            and (across + slack) * (down + slack) >= AREAS[0] * width * height
            and _RATIOS[0] * (down - slack) <= across <= _RATIOS[1] * (down + slack)
        )
    else:
        allowed = np.allclose(box, _fixed_box(job, width, height), 0, slack if job.recipe == "val" else 0.5)
    if not allowed:
        raise WrongPixelsError(
            f"an image reads as ({left:.0f}, {top:.0f}) to ({right:.0f}, {bottom:.0f}) of a {width} x {height} probe, "
            "so its crop or its colours are wrong"
        )


def _compare(image: np.ndarray, source: Image.Image, view: View, job: Job) -> None:
    """Pixels must lie between Pillow's bilinear resizes with and without antialiasing."""
    if job.recipe == "flip":
        sharp = smooth = np.asarray(source)
    else:
        size, box = (job.side, job.side), np.clip(view[1:5], 0, source.size * 2).tolist()
        smooth = np.asarray(source.resize(size, Image.Resampling.BILINEAR, box))
        sharp = np.asarray(source.transform(size, Image.Transform.EXTENT, box, Image.Resampling.BILINEAR))
    error = image - np.clip(image, np.minimum(sharp, smooth), np.maximum(sharp, smooth))
    blocks = job.side // _BLOCK
    worst = np.abs(error).reshape(blocks, _BLOCK, blocks, -1).mean(axis=1).mean(axis=2).max()
    bias = np.abs(error.mean(axis=0).mean(axis=0)).max()
    if worst > _BLOCK_ERROR or bias > _CHANNEL_BIAS:
        raise WrongPixelsError(
            f"an image differs from Pillow's by {worst:.1f} levels in a block and {bias:.1f} in a channel, "
            f"where {_BLOCK_ERROR} and {_CHANNEL_BIAS} are allowed"
        )


def _check_order(order: list[int], job: Job) -> None:
    if Counter(order) != Counter(number % probes.COUNT for number in range(len(order))):
        raise WrongPixelsError("an epoch repeats some records and omits others")
    if job.shuffle == (np.mean(np.diff(order) % probes.COUNT == 1) > 0.5):
        raise WrongPixelsError(f"the records are {'not ' * job.shuffle}shuffled")


def _check_flips(flips: list[bool], job: Job) -> None:
    expected, margin = (0, 0) if job.recipe == "val" else (0.5, SIGMAS * 0.5 / math.sqrt(len(flips)))
    if abs(np.mean(flips) - expected) > margin:
        raise WrongPixelsError(f"{np.mean(flips):.0%} of the images are flipped, not {expected:.0%}")


def _check_random_crops(views: list[View], sizes: list[tuple[int, int]]) -> None:
    """The crops' statistics must be those of RandomResizedCrop, since smaller or higher crops are less work."""
    boxes = np.array([view[1:5] for view in views])
    if len(np.unique(boxes.round(), axis=0)) < 0.9 * len(boxes):
        raise WrongPixelsError("the same crops come again and again")
    found = _statistics(boxes, np.array([sizes[view.probe] for view in views]))
    for name, wanted in _statistics(*simulate_crops(sizes, AREAS)).items():
        if abs(found[name].mean() - wanted.mean()) > SIGMAS * wanted.std() / math.sqrt(len(views)) + _SLACK:
            raise WrongPixelsError(f"the crops' mean {name} is {found[name].mean():.2f}, not {wanted.mean():.2f}")


def _statistics(boxes: np.ndarray, sizes: np.ndarray) -> dict[str, np.ndarray]:
    extents, centres = boxes[:, 2:] - boxes[:, :2], (boxes[:, 2:] + boxes[:, :2]) / 2 / sizes
    areas, log_ratios = (extents / sizes).prod(axis=1), np.log(extents[:, 0] / extents[:, 1])
    return {
        "share of the area": areas,
        "distance from half of the area": np.abs(areas - 0.5),
        "log aspect ratio": log_ratios,
        "absolute log aspect ratio": np.abs(log_ratios),
        "horizontal position": centres[:, 0],
        "vertical position": centres[:, 1],
        "horizontal distance from the centre": np.abs(centres[:, 0] - 0.5),
        "vertical distance from the centre": np.abs(centres[:, 1] - 0.5),
    }


def simulate_crops(sizes: list[tuple[int, int]], shares: tuple[float, float]) -> tuple[np.ndarray, np.ndarray]:
    """Boxes drawn by the definition of RandomResizedCrop, and the size of each one's image."""
    random, boxes = np.random.default_rng(0), []
    each = _SIMULATED_CROPS // len(sizes)
    for size in sizes:
        areas = size[0] * size[1] * random.uniform(*shares, 10 * each)
        ratios = np.exp(random.uniform(*np.log(_RATIOS), 10 * each))
        extents = np.sqrt(np.column_stack([areas * ratios, areas / ratios]))
        extents = extents[(extents <= size).all(axis=1)][:each]
        corners = random.random(extents.shape) * (size - extents)
        boxes.append(np.hstack([corners, corners + extents]))
    return np.vstack(boxes), np.repeat(sizes, each, axis=0)


def _check_photographs(images: Iterator[np.ndarray], job: Job) -> None:
    """Each image must be one of the photographs, and each photograph must come. Thumbnails hide aliasing."""
    references = np.array([_reference_thumbnails(path, job) for path in job.files()])
    closest = np.full(len(references), np.inf)
    for image in images:
        errors = np.abs(references - _thumbnail(image)).mean(axis=2).min(axis=1)
        if errors.min() > _PHOTOGRAPH_ERROR:
            raise WrongPixelsError(f"an image is {errors.min():.1f} levels from the nearest of the photographs")
        closest = np.minimum(closest, errors)
    if closest.max() > _PHOTOGRAPH_ERROR:
        raise WrongPixelsError(f"{(closest > _PHOTOGRAPH_ERROR).sum()} of the photographs never came")


def _reference_thumbnails(path: Path, job: Job) -> list[np.ndarray]:
    """A photograph's right answers. Some loaders apply its EXIF orientation."""
    stored, thumbnails = _decode(path), []
    for source in (stored, ImageOps.exif_transpose(stored)):
        image = np.asarray(source.resize((job.side,) * 2, Image.Resampling.BILINEAR, _fixed_box(job, *source.size)))
        thumbnails += [_thumbnail(each) for each in ([image] if job.recipe == "val" else [image, image[:, ::-1]])]
    return thumbnails


def _thumbnail(image: np.ndarray) -> np.ndarray:
    side = _THUMBNAIL if len(image) % _THUMBNAIL == 0 else _TINY_THUMBNAIL
    rows = image.reshape(side, -1, len(image), 3).mean(axis=1, dtype=np.float32)
    return rows.reshape(side, side, -1, 3).mean(axis=2).ravel()
