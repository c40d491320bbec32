"""ImageDetRecordIter's steps."""

import math
from typing import Any

import numpy as np
from numpy.typing import NDArray

from recio._codecs.decoding import UndecodableError
from recio._recordio.detection_labels import parse_objects
from recio.mx import _opencv
from recio.mx._decoding import with_alpha
from recio.mx._objects import NO_DETECTION_LABEL, Objects, Window, areas, mirrored, overlaps, seen_through, with_area
from recio.mx._opencv import Image
from recio.mx._record_iter_steps import Draws
from recio.mx._settings import Settings, by_channel

_SMALLEST_PAD_SCALE = 1.05


class DetectionMaker:
    def __init__(
        self, settings: Settings, mean_image: NDArray[np.float32] | None, listed: dict[int, NDArray[np.float32]] | None
    ) -> None:
        self._settings, self._listed = settings, listed
        self.channels, self._height, self._width = settings.data_shape
        mean = by_channel(settings, "mean")
        self._mean = (
            mean if (mean > 0).any() else np.float32(0) if mean_image is None else mean_image.transpose(1, 2, 0)
        )

    def __call__(
        self, image: Image, key: int, data: bytes, labels: NDArray[np.float32], id: int
    ) -> tuple[NDArray[Any], NDArray[np.float32]]:
        s, draws = self._settings, Draws(key, self._settings.inter_method)
        if self._listed is not None:
            if id not in self._listed:
                raise UndecodableError(f"path_imglist has no line for its id {id}")
            labels = self._listed[id]
        if (objects := parse_objects(labels)) is None:
            raise UndecodableError(NO_DETECTION_LABEL)
        if s.label_width > 0 and len(labels) != s.label_width:
            raise UndecodableError(f"it has {len(labels)} label values, and label_width is {s.label_width}")
        image, objects = with_alpha(data) if self.channels == 4 else image, with_area(objects)
        if s.resize > 0:
            image = draws.resize(image, *_opencv.shorter_side_to(image, s.resize))
        image = self._recolor(image, draws)
        if draws.between(0, 1) < s.rand_mirror_prob:
            image, objects = image[:, ::-1], mirrored(objects)
        if draws.between(0, 1) < s.rand_pad_prob:
            image, objects = self._pad(image, objects, draws)
        if draws.between(0, 1) < s.rand_crop_prob:
            image, objects = self._crop(image, objects, draws)
        image = self._fit(image, draws)

        sample = np.zeros((self._height, self._width, self.channels), np.float32)
        sample[: image.shape[0], : image.shape[1]] = image
        std = by_channel(s, "std")
        sample = (sample - self._mean) / np.where(std > 0, std, np.float32(1)) * np.float32(s.scale)
        values = [*labels[: int(labels[0])], *objects.ravel()]
        return sample.transpose(2, 0, 1), np.array([self.channels, *image.shape[:2], len(values), *values], np.float32)

    def _recolor(self, image: Image, draws: Draws) -> Image:
        hue, lightness, saturation, contrast = (
            draws.around_zero(getattr(self._settings, f"max_random_{name}"))
            * (draws.between(0, 1) < getattr(self._settings, f"random_{name}_prob"))
            for name in ("hue", "illumination", "saturation", "contrast")
        )
        if int(hue) or int(lightness) or int(saturation):
            image = _opencv.shift_hls(image, int(hue), int(lightness), int(saturation))
        return np.rint(image * np.float32(1 + contrast)).clip(0, 255).astype(np.uint8) if contrast else image

    def _pad(self, image: Image, objects: Objects, draws: Draws) -> tuple[Image, Objects]:
        scale = draws.between(1, self._settings.max_pad_scale)
        if scale < _SMALLEST_PAD_SCALE:
            return image, objects
        height, width = image.shape[:2]
        down, across = int((scale - 1) * height), int((scale - 1) * width)
        top, left = draws.up_to(down), draws.up_to(across)
        image = np.pad(
            image, ((top, down - top), (left, across - left), (0, 0)), constant_values=self._settings.fill_value
        )
        return image, seen_through(
            objects, (-left / width, -top / height, 1 + (across - left) / width, 1 + (down - top) / height)
        )

    def _crop(self, image: Image, objects: Objects, draws: Draws) -> tuple[Image, Objects]:
        height, width = image.shape[:2]
        for sampler in draws.generator.permutation(self._settings.num_crop_sampler).tolist():
            for _ in range(self._of_sampler("max_crop_trials", sampler)):
                scale = draws.between(*self._range("scales", sampler))
                lowest, highest = (ratio * height / width for ratio in self._range("aspect_ratios", sampler))
                root = math.sqrt(draws.between(max(lowest, scale**2), min(highest, 1 / max(scale**2, 1e-12))))
                across, down = (
                    min(max(int(share * side), 1), side)
                    for share, side in ((scale * root, width), (scale / root, height))
                )
                left, top = draws.up_to(width - across), draws.up_to(height - down)
                window = (left / width, top / height, (left + across) / width, (top + down) / height)
                if (survivors := self._survivors(objects, window, sampler)) is not None:
                    return image[top : top + down, left : left + across], seen_through(survivors, window)
        return image, objects

    def _survivors(self, objects: Objects, window: Window, sampler: int) -> Objects | None:
        if not len(objects):
            return objects
        shared, own, of_window = overlaps(objects, window), areas(objects[:, 1:5]), areas(np.array(window))
        measures = {
            "overlaps": shared / (own + of_window - shared),
            "sample_coverages": shared / of_window,
            "object_coverages": shared / own,
        }
        suits = np.ones(len(objects), bool)
        for name, values in measures.items():
            lowest, highest = self._range(name, sampler)
            suits &= (values >= lowest) & (values.clip(max=1) <= highest)
        centers = (objects[:, 1:3] + objects[:, 3:5]) / 2
        if self._settings.crop_emit_mode == "center":
            survives = ((centers >= window[:2]) & (centers < window[2:])).all(axis=1)
        else:
            survives = shared / own > self._settings.emit_overlap_thresh
        return objects[survives] if suits.any() and survives.any() else None

    def _fit(self, image: Image, draws: Draws) -> Image:
        if self._settings.resize_mode == "force":
            return draws.resize(image, self._width, self._height)
        height, width = np.array(image.shape[:2], np.float32)
        factor = min(np.float32(self._height) / height, np.float32(self._width) / width)
        if self._settings.resize_mode == "shrink" and factor >= 1:
            return image
        return draws.resize(image, max(int(factor * width), 1), max(int(factor * height), 1))

    def _of_sampler(self, name: str, sampler: int) -> Any:
        values = getattr(self._settings, name)
        return values[sampler % len(values)]

    def _range(self, name: str, sampler: int) -> tuple[float, float]:
        return self._of_sampler(f"min_crop_{name}", sampler), self._of_sampler(f"max_crop_{name}", sampler)
