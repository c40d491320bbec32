"""CreateDetAugmenter. Its list holds plain callables."""

import math
import random
from collections.abc import Callable, Iterator, Sequence
from functools import partial
from typing import Any

import numpy as np

from recio.mx import _image_functions as F
from recio.mx._arrays import wrap
from recio.mx._image_iter_steps import Augmenter, color_steps
from recio.mx._objects import Objects, areas, mirrored, overlaps, seen_through, with_area
from recio.mx._opencv import Image

DetAugmenter = Callable[[Image, Objects], tuple[Image, Objects]]


def CreateDetAugmenter(
    data_shape: Sequence[int],
    resize: int = 0,
    rand_crop: float = 0,
    rand_pad: float = 0,
    rand_gray: float = 0,
    rand_mirror: bool = False,
    mean: Any = None,
    std: Any = None,
    brightness: float = 0,
    contrast: float = 0,
    saturation: float = 0,
    pca_noise: float = 0,
    hue: float = 0,
    inter_method: int = 2,
    min_object_covered: float = 0.1,
    aspect_ratio_range: Sequence[float] = (0.75, 1.33),
    area_range: Sequence[float] = (0.05, 3.0),
    min_eject_coverage: float = 0.3,
    max_attempts: int = 50,
    pad_val: Any = (127, 127, 127),
) -> list[DetAugmenter]:
    steps: list[DetAugmenter] = []
    if resize > 0:
        steps.append(partial(_image_only, partial(F.resize_short, size=resize, interp=inter_method)))
    if rand_crop > 0:
        sizes = partial(_random_sizes, aspect_ratio_range, (area_range[0], min(area_range[1], 1)), max_attempts)
        steps.append(partial(_crop_objects, rand_crop, sizes, min_object_covered, min_eject_coverage))
    if rand_mirror:
        steps.append(_mirror_objects_half)
    if rand_pad > 0:
        sizes = partial(_random_sizes, aspect_ratio_range, (1, area_range[1]), max_attempts)
        steps.append(partial(_pad_objects, rand_pad, sizes, pad_val))
    stretch: Augmenter = partial(F.imresize, w=data_shape[2], h=data_shape[1], interp=inter_method)
    colors = color_steps(mean, std, brightness, contrast, saturation, hue, pca_noise, rand_gray)
    return steps + [partial(_image_only, step) for step in (stretch, *colors)]


def _image_only(step: Augmenter, image: Image, objects: Objects) -> tuple[Image, Objects]:
    return step(image), objects


def _mirror_objects_half(image: Image, objects: Objects) -> tuple[Image, Objects]:
    return (image[:, ::-1], mirrored(objects)) if random.random() < 0.5 else (image, objects)


def _random_sizes(
    ratios: Sequence[float], shares: Sequence[float], attempts: int, image: Image
) -> Iterator[tuple[int, int]]:
    """Crops (shares up to 1) fit in the image, and the image fits in canvases. The height is uniform, as in MXNet."""
    height, width = image.shape[:2]
    for _ in range(attempts):
        ratio = random.uniform(*ratios)
        lowest, highest = (math.sqrt(share * width * height / ratio) for share in shares)
        if shares[1] <= 1:
            highest = min(highest, height, width / ratio)
        else:
            lowest = max(lowest, height, width / ratio)
        if math.ceil(lowest) <= highest:
            down = random.randint(max(math.ceil(lowest), 1), max(int(highest), 1))
            yield max(round(down * ratio), 1), down


def _crop_objects(
    probability: float,
    sizes: Callable[[Image], Iterator[tuple[int, int]]],
    least_covered: Any,
    least_kept: float,
    image: Image,
    objects: Objects,
) -> tuple[Image, Objects]:
    height, width = image.shape[:2]
    least_covered = random.choice(least_covered) if isinstance(least_covered, Sequence) else least_covered
    for across, down in sizes(image) if random.random() < probability else ():
        left, top = random.randint(0, width - across), random.randint(0, height - down)
        window = (left / width, top / height, (left + across) / width, (top + down) / height)
        covered = overlaps(objects, window) / areas(objects[:, 1:5])
        if (covered > least_kept).any() and covered[covered > 0].min() > least_covered:
            return image[top : top + down, left : left + across], with_area(
                seen_through(objects[covered > least_kept], window)
            )
    return image, objects


def _pad_objects(
    probability: float, sizes: Callable[[Image], Iterator[tuple[int, int]]], fill: Any, image: Image, objects: Objects
) -> tuple[Image, Objects]:
    height, width = image.shape[:2]
    for across, down in sizes(image) if random.random() < probability else ():
        if across >= width + 2 and down >= height + 2:
            left, top = random.randint(0, across - width), random.randint(0, down - height)
            canvas = np.full((down, across, image.shape[2]), fill, image.dtype)
            canvas[top : top + height, left : left + width] = image
            return wrap(canvas), seen_through(
                objects, (-left / width, -top / height, (across - left) / width, (down - top) / height)
            )
    return image, objects
