"""ImageRecordIter's steps on OpenCV, for the settings that the C core does not cover."""

import functools
import math
from typing import Any

import numpy as np
from numpy.typing import NDArray

from recio._codecs.decoding import UndecodableError
from recio.mx import _opencv
from recio.mx._decoding import with_alpha
from recio.mx._opencv import Image
from recio.mx._settings import Settings, by_channel

GRAY_WEIGHTS = np.array([0.299, 0.587, 0.114], np.float32)
# The principal components of ImageNet's colours.
PCA_STRENGTHS = np.array([55.46, 4.794, 1.148])
PCA_DIRECTIONS = np.array([[-0.5675, 0.7192, 0.4009], [-0.5808, -0.0045, -0.8140], [-0.5836, -0.6948, 0.4203]])
CROP_ATTEMPTS = 10


def aspect_range(settings: Settings) -> tuple[float, float]:
    if settings.min_aspect_ratio is None:
        return 1 - settings.max_aspect_ratio, 1 + settings.max_aspect_ratio
    return settings.min_aspect_ratio, settings.max_aspect_ratio


def warps(s: Settings) -> bool:
    turns = s.max_rotate_angle or s.rotate not in (-1, 0) or s.rotate_list or s.max_shear_ratio
    scales = (s.min_random_scale, s.max_random_scale, s.min_img_size) != (1, 1, 0) or s.max_img_size < 1e10
    return bool(turns or scales or (aspect_range(s) != (1, 1) and not s.random_resized_crop))


def crops_by_area(s: Settings) -> bool:
    return bool(s.random_resized_crop and (s.min_random_area, s.max_random_area, *aspect_range(s)) != (1, 1, 1, 1))


class Draws:
    """One sample's random choices, and the resizing that depends on them."""

    def __init__(self, key: int, method: int) -> None:
        self.generator = np.random.default_rng(key)
        self._method = method

    def between(self, low: float, high: float) -> float:
        return low + (high - low) * self.generator.random()

    def around_zero(self, spread: float) -> float:
        return self.between(-spread, spread)

    def up_to(self, highest: int) -> int:
        return int(self.generator.integers(highest + 1))

    def method(self, image: Image, width: int, height: int) -> int:
        return _opencv.choose_method(self._method, image, width, height, self.up_to)

    def resize(self, image: Image, width: int, height: int) -> Image:
        return _opencv.resize(image, width, height, self.method(image, width, height))


class ClassificationMaker:
    def __init__(self, settings: Settings, mean_image: NDArray[np.float32] | None) -> None:
        self._settings = settings
        self.channels, self._height, self._width = settings.data_shape
        self._mean = by_channel(settings, "mean") if mean_image is None else mean_image.transpose(1, 2, 0)

    def __call__(
        self, image: Image, key: int, data: bytes, labels: NDArray[np.float32], id: int
    ) -> tuple[NDArray[Any], NDArray[np.float32]]:
        s, draws = self._settings, Draws(key, self._settings.inter_method)
        image = with_alpha(data) if self.channels == 4 else image
        if s.resize > 0:
            image = draws.resize(image, *_opencv.shorter_side_to(image, s.resize))
        if warps(s):
            image = self._warp(image, draws)
        if s.pad:
            image = np.pad(image, ((s.pad, s.pad), (s.pad, s.pad), (0, 0)), constant_values=s.fill_value)
        image = self._recolor(self._crop(image, draws), draws)
        normalize = functools.partial(self._normalize, draws=draws)
        normalized = normalize(image) if self._mean.ndim > 1 else _opencv.table_of(normalize)
        mirrors = s.mirror or (s.rand_mirror and draws.up_to(1))
        if self._mean.ndim > 1:
            return normalized.transpose(2, 0, 1)[..., :: -1 if mirrors else 1], labels
        return _opencv.by_level(_opencv.mirrored(image) if mirrors else image, normalized), labels

    def _warp(self, image: Image, draws: Draws) -> Any:
        s, single = self._settings, np.float32
        shear, angle = (
            single(draws.around_zero(s.max_shear_ratio)),
            draws.up_to(2 * s.max_rotate_angle) - s.max_rotate_angle,
        )
        angle = (
            s.rotate_list[draws.up_to(len(s.rotate_list) - 1)]
            if s.rotate_list
            else angle
            if s.rotate in (-1, 0)
            else s.rotate
        )
        zoom = single(draws.between(s.min_random_scale, s.max_random_scale))
        aspect = single(1 if s.random_resized_crop else draws.between(*aspect_range(s)))
        cos, sin = single(math.cos(angle / 180 * math.pi)), single(math.sin(angle / 180 * math.pi))
        across = single(2) * zoom / (single(1) + aspect)
        down = aspect * across
        turn = np.array(
            [[across * cos - shear * sin * down, across * sin + shear * cos * down], [-sin * down, cos * down]]
        )
        size = np.array(image.shape[1::-1], single)
        canvas = np.maximum(single(s.min_img_size), np.minimum(single(s.max_img_size), zoom * size))
        matrix = np.column_stack([turn, (canvas - (turn * size).sum(axis=1)) / single(2)])
        width, height = np.maximum(canvas.astype(int), 1).tolist()
        return _opencv.warp(image, matrix, width, height, draws.method(image, width, height), s.fill_value)

    def _crop(self, image: Image, draws: Draws) -> Image:
        s, target = self._settings, (self._width, self._height)

        def cut(image: Image, width: int, height: int, at_random: bool) -> Image:
            y, x = (
                draws.up_to(spare) if at_random else spare // 2
                for spare in (image.shape[0] - height, image.shape[1] - width)
            )
            return image[y : y + height, x : x + width]

        for _ in range(CROP_ATTEMPTS if crops_by_area(s) else 0):
            area = image.shape[0] * image.shape[1] * draws.between(s.min_random_area, s.max_random_area)
            ratio = draws.between(*aspect_range(s)) ** (1 if draws.up_to(1) else -1)
            width, height = round(math.sqrt(area * ratio)), round(math.sqrt(area / ratio))
            if 1 <= width <= image.shape[1] and 1 <= height <= image.shape[0]:
                return draws.resize(cut(image, width, height, True), *target)
        if s.max_crop_size > 0:
            if min(image.shape[:2]) < s.max_crop_size:
                raise UndecodableError(f"the {image.shape[1]}x{image.shape[0]} image is smaller than max_crop_size")
            side = s.min_crop_size + draws.up_to(s.max_crop_size - s.min_crop_size)
            return draws.resize(cut(image, side, side, s.rand_crop), *target)
        method, single = draws.method(image, *target), np.float32
        if image.shape[0] < self._height:
            width = int(single(self._height) / single(image.shape[0]) * single(image.shape[1]))
            image = _opencv.resize(image, width, self._height, method)
        if image.shape[1] < self._width:
            height = int(single(self._width) / single(image.shape[1]) * single(image.shape[0]))
            image = _opencv.resize(image, self._width, height, method)
        return cut(image, *target, s.rand_crop)

    def _recolor(self, image: Image, draws: Draws) -> Image:
        s = self._settings
        colors, alpha = image[..., :3], image[..., 3:]
        for name in draws.generator.permutation(["brightness", "contrast", "saturation"]):
            if strength := getattr(s, name):
                factor = 1 + draws.around_zero(strength)
                gray = colors if self.channels == 1 else np.rint(colors @ GRAY_WEIGHTS)[..., None]
                base = 0 if name == "brightness" else gray.mean() if name == "contrast" else gray
                colors = np.rint(np.float32(factor) * colors + (1 - factor) * base).clip(0, 255).astype(np.uint8)
        if s.random_h or s.random_l or s.random_s:
            shifts = (
                int(most * (2 * (draws.between(0, 1) + draws.between(0, 4)) / 5 - 1))
                for most in (s.random_h, s.random_l, s.random_s)
            )
            colors = _opencv.shift_hls(colors, *shifts)
        if s.pca_noise:
            light = PCA_DIRECTIONS @ (draws.generator.normal(0, s.pca_noise, 3) * PCA_STRENGTHS)
            colors = (colors + light[: self.channels]).clip(0, 255).astype(np.uint8)
        return np.dstack([colors, alpha]) if alpha.size else colors

    def _normalize(self, image: Image, draws: Draws) -> Image:
        s = self._settings
        if s.dtype != "float32":
            rounded_mean = np.trunc(self._mean + np.copysign(0.5, self._mean))
            return image if s.dtype == "uint8" else (image - rounded_mean).clip(-128, 127).astype(np.int8)
        contrast = np.float32(1 + draws.around_zero(s.max_random_contrast)) * np.float32(s.scale)
        light = np.float32(draws.around_zero(s.max_random_illumination)) * np.float32(s.scale)
        std = by_channel(s, "std")
        return np.asarray((image - self._mean) * (contrast / std) + light / std)
