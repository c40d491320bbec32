"""CreateAugmenter. Its list holds plain callables."""

import math
import random
from collections.abc import Callable, Sequence
from functools import partial
from typing import Any

import numpy as np

from recio.mx import _image_functions as F
from recio.mx._arrays import wrap
from recio.mx._opencv import Image
from recio.mx._record_iter_steps import GRAY_WEIGHTS, PCA_DIRECTIONS, PCA_STRENGTHS

Augmenter = Callable[[Image], Image]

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
    return steps + color_steps(mean, std, brightness, contrast, saturation, hue, pca_noise, rand_gray)


def color_steps(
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
