"""CreateAugmenter and CreateDetAugmenter. Their lists hold plain callables."""

import math
import random
from collections.abc import Callable, Iterator, Sequence
from functools import partial
from typing import Any

import numpy as np

from recio.mx import _image_functions as F
from recio.mx._arrays import wrap
from recio.mx._augment import GRAY_WEIGHTS, PCA_DIRECTIONS, PCA_STRENGTHS
from recio.mx._detection import Objects, areas, mirrored, overlaps, seen_through, with_area
from recio.mx._opencv import Image

Augmenter = Callable[[Image], Image]
DetAugmenter = Callable[[Image, Objects], tuple[Image, Objects]]

IMAGENET_MEAN, IMAGENET_STD = (123.68, 116.28, 103.53), (58.395, 57.12, 57.375)
_TO_YIQ = np.array([[0.299, 0.587, 0.114], [0.596, -0.274, -0.321], [0.211, -0.523, 0.311]])


def CreateAugmenter(
    data_shape: Sequence[int],
    resize: int = 0,
    rand_crop: bool = False,
    rand_resize: bool = False,
    rand_mirror: bool = False,
    mean: Any = None,
    std: Any = None,
    brightness: float = 0,
    contrast: float = 0,
    saturation: float = 0,
    hue: float = 0,
    pca_noise: float = 0,
    rand_gray: float = 0,
    inter_method: int = 2,
) -> list[Augmenter]:
    if rand_resize and not rand_crop:
        raise AssertionError("rand_resize needs rand_crop")
    crop: Callable[..., F.Cropped] = F.random_crop if rand_crop else F.center_crop
    if rand_resize:
        crop = partial(F.random_size_crop, area=0.08, ratio=(3 / 4, 4 / 3))
    steps: list[Augmenter] = [partial(F.resize_short, size=resize, interp=inter_method)] if resize > 0 else []
    steps.append(partial(_cropped, crop, (data_shape[2], data_shape[1]), inter_method))
    steps += [_mirror_half] if rand_mirror else []
    return steps + _color_steps(mean, std, brightness, contrast, saturation, hue, pca_noise, rand_gray)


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
    colors = _color_steps(mean, std, brightness, contrast, saturation, hue, pca_noise, rand_gray)
    return steps + [partial(_image_only, step) for step in (stretch, *colors)]


def _color_steps(
    mean: Any,
    std: Any,
    brightness: float,
    contrast: float,
    saturation: float,
    hue: float,
    pca_noise: float,
    rand_gray: float,
) -> list[Augmenter]:
    mean, std = IMAGENET_MEAN if mean is True else mean, IMAGENET_STD if std is True else std
    steps: list[tuple[object, Augmenter]] = [
        (True, _as_float),
        (brightness or contrast or saturation, partial(_jitter, brightness, contrast, saturation)),
        (hue, partial(_turn_hue, hue)),
        (pca_noise > 0, partial(_light, pca_noise)),
        (rand_gray > 0, partial(_gray_sometimes, rand_gray)),
        (mean is not None or std is not None, partial(F.color_normalize, mean=mean, std=std)),
    ]
    return [step for wanted, step in steps if wanted]


def _cropped(crop: Callable[..., F.Cropped], size: F.Size, method: int, image: Image) -> Image:
    return crop(image, size, interp=method)[0]


def _mirror_half(image: Image) -> Image:
    return image[:, ::-1] if random.random() < 0.5 else image


def _as_float(image: Image) -> Image:
    return wrap(image.astype(np.float32))


def _jitter(brightness: float, contrast: float, saturation: float, image: Image) -> Image:
    for kind, strength in random.sample(list(enumerate((brightness, contrast, saturation))), 3):
        if strength:
            factor, gray = 1 + random.uniform(-strength, strength), (image @ GRAY_WEIGHTS)[..., None]
            image = factor * image + (1 - factor) * (0, float(gray.mean()), gray)[kind]
    return image


def _turn_hue(strength: float, image: Image) -> Image:
    angle = math.pi * random.uniform(-strength, strength)
    turn = np.array([[1, 0, 0], [0, math.cos(angle), -math.sin(angle)], [0, math.sin(angle), math.cos(angle)]])
    return wrap(image @ (np.linalg.inv(_TO_YIQ) @ turn @ _TO_YIQ).T.astype(np.float32))


def _light(deviation: float, image: Image) -> Image:
    return wrap(image + (PCA_DIRECTIONS @ (np.random.normal(0, deviation, 3) * PCA_STRENGTHS)).astype(np.float32))


def _gray_sometimes(probability: float, image: Image) -> Image:
    return (
        image @ np.array([[0.21] * 3, [0.72] * 3, [0.07] * 3], np.float32) if random.random() < probability else image
    )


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
