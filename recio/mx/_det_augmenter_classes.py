"""mx.image's detection augmenters: callables from an image and its objects to another such pair."""

import math
import random
from collections.abc import Callable, Iterator, Sequence
from typing import Any

import numpy as np

from recio.mx._arrays import flip, wrap
from recio.mx._augmenter_classes import Described, augmenter
from recio.mx._objects import Objects, areas, mirrored, overlaps, seen_through, with_area
from recio.mx._opencv import Image

Sample = tuple[Image, Objects]
DetStep = Callable[[Image, Objects], Sample]
Range = float | Sequence[float]  # the lowest and the highest, or one number for both


class DetAugmenter(Described):
    """The base class of detection augmenters. A subclass defines `__call__`."""

    __module__ = "recio.mx.image"

    def __call__(self, src: Image, label: Objects) -> Sample:
        raise NotImplementedError(f"{type(self).__name__} must define __call__(src, label)")


@augmenter
class DetBorrowAug(DetAugmenter):
    """An image augmenter that moves no object, used for detection."""

    augmenter: Any

    def __call__(self, src: Image, label: Objects) -> Sample:
        return self.augmenter(src), label

    def dumps(self) -> Any:
        return [type(self).__name__.lower(), self.augmenter.dumps()]


class DetRandomSelectAug(DetAugmenter):
    """One of `aug_list` at random, or with probability `skip_prob` none."""

    __module__ = "recio.mx.image"

    def __init__(self, aug_list: DetStep | Sequence[DetStep], skip_prob: float = 0) -> None:
        self.aug_list = list(aug_list) if isinstance(aug_list, Sequence) else [aug_list]
        self.skip_prob = skip_prob
        self._was_given_one = not isinstance(aug_list, Sequence)

    def __call__(self, src: Image, label: Objects) -> Sample:
        if not self.aug_list:
            return src, label
        # A choice among one still uses up random bits, which would change what a seed gives.
        step = self.aug_list[0] if self._was_given_one and len(self.aug_list) == 1 else random.choice(self.aug_list)
        return step(src, label) if random.random() < 1 - self.skip_prob else (src, label)

    def dumps(self) -> Any:
        return self._dump_parts(self.aug_list)


@augmenter
class DetHorizontalFlipAug(DetAugmenter):
    """A mirror image of the picture and its boxes, with probability `p`."""

    p: float

    def __call__(self, src: Image, label: Objects) -> Sample:
        return (flip(src, 1), mirrored(label)) if random.random() < self.p else (src, label)


@augmenter
class DetRandomCropAug(DetAugmenter):
    """A random crop that shows more than `min_object_covered` of each object that it touches.

    Objects of which no more than `min_eject_coverage` is left are dropped. If no attempt succeeds, nothing changes.
    """

    min_object_covered: float = 0.1
    aspect_ratio_range: Range = (0.75, 1.33)
    area_range: Range = (0.05, 1.0)
    min_eject_coverage: float = 0.3
    max_attempts: int = 50

    def __call__(self, src: Image, label: Objects) -> Sample:
        height, width = src.shape[:2]
        least, most = _bounds(self.area_range)
        for across, down in random_sizes(self.aspect_ratio_range, (least, min(most, 1)), self.max_attempts, src):
            left, top = random.randint(0, width - across), random.randint(0, height - down)
            window = (left / width, top / height, (left + across) / width, (top + down) / height)
            covered = overlaps(label, window) / areas(label[:, 1:5])
            kept = covered > self.min_eject_coverage
            if kept.any() and covered[covered > 0].min() > self.min_object_covered:
                return src[top : top + down, left : left + across], with_area(seen_through(label[kept], window))
        return src, label


@augmenter
class DetRandomPadAug(DetAugmenter):
    """The image at a random place on a larger canvas of `pad_val`. If no attempt succeeds, nothing changes."""

    aspect_ratio_range: Range = (0.75, 1.33)
    area_range: Range = (1.0, 3.0)
    max_attempts: int = 50
    pad_val: Any = (128, 128, 128)

    def __call__(self, src: Image, label: Objects) -> Sample:
        height, width = src.shape[:2]
        for across, down in random_sizes(self.aspect_ratio_range, _bounds(self.area_range), self.max_attempts, src):
            if across >= width + 2 and down >= height + 2:
                left, top = random.randint(0, across - width), random.randint(0, down - height)
                canvas = np.full((down, across, src.shape[2]), self.pad_val, src.dtype)
                canvas[top : top + height, left : left + width] = src
                window = (-left / width, -top / height, (across - left) / width, (down - top) / height)
                return wrap(canvas), seen_through(label, window)
        return src, label


def random_sizes(ratios: Range, shares: Sequence[float], attempts: int, image: Image) -> Iterator[tuple[int, int]]:
    """Crops (shares up to 1) fit in the image, and the image fits in canvases. The height is uniform, as in MXNet."""
    height, width = image.shape[:2]
    for _ in range(attempts):
        ratio = random.uniform(*_bounds(ratios))
        lowest, highest = (math.sqrt(share * width * height / ratio) for share in shares)
        if shares[1] <= 1:
            highest = min(highest, height, width / ratio)
        else:
            lowest = max(lowest, height, width / ratio)
        if math.ceil(lowest) <= highest:
            down = random.randint(max(math.ceil(lowest), 1), max(int(highest), 1))
            yield max(round(down * ratio), 1), down


def _bounds(given: Any) -> tuple[float, float]:
    return (given, given) if np.isscalar(given) else (given[0], given[1])  # type: ignore[return-value]
