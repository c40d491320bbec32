"""CreateDetAugmenter, which lists ImageDetIter's steps, and CreateMultiRandCropAugmenter."""

from collections.abc import Sequence
from typing import Any

from recio.mx import _det_augmenter_classes as D
from recio.mx._augmenter_classes import ForceResizeAug, ResizeAug
from recio.mx._create_augmenter import color_steps
from recio.mx._det_augmenter_classes import DetStep, Range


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
) -> list[DetStep]:
    steps: list[DetStep] = []
    if resize > 0:
        steps.append(D.DetBorrowAug(ResizeAug(resize, inter_method)))
    if rand_crop > 0:
        crop = (aspect_ratio_range, (area_range[0], min(area_range[1], 1)), min_eject_coverage, max_attempts)
        steps.append(_crop_sometimes(rand_crop, min_object_covered, *crop))
    if rand_mirror:
        steps.append(D.DetHorizontalFlipAug(0.5))
    if rand_pad > 0:
        pad = D.DetRandomPadAug(aspect_ratio_range, (1, area_range[1]), max_attempts, pad_val)
        steps.append(D.DetRandomSelectAug(pad, 1 - rand_pad))
    stretch = ForceResizeAug((data_shape[2], data_shape[1]), inter_method)
    colors = color_steps(mean, std, brightness, contrast, saturation, hue, pca_noise, rand_gray)
    return steps + [D.DetBorrowAug(step) for step in (stretch, *colors)]


def CreateMultiRandCropAugmenter(
    min_object_covered: float | list[float] = 0.1,
    aspect_ratio_range: Range | list[Range] = (0.75, 1.33),
    area_range: Range | list[Range] = (0.05, 1.0),
    min_eject_coverage: float | list[float] = 0.3,
    max_attempts: int | list[int] = 50,
    skip_prob: float = 0,
) -> D.DetRandomSelectAug:
    """A random choice among crops. A list gives each crop its own value; anything else holds for all of them."""
    given = (min_object_covered, aspect_ratio_range, area_range, min_eject_coverage, max_attempts)
    columns: list[list[Any]] = [each if isinstance(each, list) else [each] for each in given]
    count = max(map(len, columns))
    if any(len(column) not in (1, count) for column in columns):
        raise AssertionError(f"each list must have 1 or {count} values, not {list(map(len, columns))}")
    crops = [D.DetRandomCropAug(*(column[row % len(column)] for column in columns)) for row in range(count)]
    return D.DetRandomSelectAug(crops, skip_prob)


def _crop_sometimes(probability: float, least_covered: Any, *others: Any) -> DetStep:
    if isinstance(least_covered, Sequence):
        return D.DetRandomSelectAug([D.DetRandomCropAug(each, *others) for each in least_covered], 1 - probability)
    return D.DetRandomSelectAug(D.DetRandomCropAug(least_covered, *others), 1 - probability)
