"""CreateAugmenter, which lists ImageIter's steps."""

from collections.abc import Sequence
from typing import Any

from recio.mx import _augmenter_classes as A
from recio.mx._augmenter_classes import Step
from recio.mx._record_iter_steps import PCA_DIRECTIONS, PCA_STRENGTHS

IMAGENET_MEAN, IMAGENET_STD = (123.68, 116.28, 103.53), (58.395, 57.12, 57.375)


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
) -> list[Step]:
    if rand_resize and not rand_crop:
        raise AssertionError("rand_resize needs rand_crop")
    size = data_shape[2], data_shape[1]
    steps: list[Step] = [A.ResizeAug(resize, inter_method)] if resize > 0 else []
    if rand_resize:
        steps.append(A.RandomSizedCropAug(size, 0.08, (3 / 4, 4 / 3), inter_method))
    else:
        steps.append(A.RandomCropAug(size, inter_method) if rand_crop else A.CenterCropAug(size, inter_method))
    if rand_mirror:
        steps.append(A.HorizontalFlipAug(0.5))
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
) -> list[Step]:
    mean, std = IMAGENET_MEAN if mean is True else mean, IMAGENET_STD if std is True else std
    steps: list[tuple[object, Step]] = [
        (True, A.CastAug()),
        (brightness or contrast or saturation, A.ColorJitterAug(brightness, contrast, saturation)),
        (hue, A.HueJitterAug(hue)),
        (pca_noise > 0, A.LightingAug(pca_noise, PCA_STRENGTHS.copy(), PCA_DIRECTIONS.copy())),
        (rand_gray > 0, A.RandomGrayAug(rand_gray)),
        (mean is not None or std is not None, A.ColorNormalizeAug(mean, std)),
    ]
    return [step for wanted, step in steps if wanted]
