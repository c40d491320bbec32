"""Tile, one sample as a sheet shows it, and how its image is scaled and tinted."""

import colorsys
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray
from PIL import Image

from recio._errors import UnsuitableError

TILE_SIDE = 160  # and the least width of a caption
IGNORED_ID = 255

Pixels = NDArray[np.uint8]  # height x width x RGB


@dataclass(frozen=True)
class Tile:
    views: Sequence[Image.Image]  # side by side; usually one
    lines: Sequence[str]
    objects: NDArray[Any] | None = None
    ids: Sequence[int] = ()  # those of its map, for the legend
    problem: str = ""  # written over the image


def failed_tile(key: object, problem: str) -> Tile:
    return Tile([Image.new("RGB", (TILE_SIDE, TILE_SIDE), "#fbd5d5")], [f"key {key}"], problem=problem)


def color_of(number: float) -> tuple[int, ...]:
    """Steps of the golden ratio keep the hues of nearby numbers far apart."""
    return tuple(round(255 * part) for part in colorsys.hsv_to_rgb(number * 0.618 % 1, 0.9, 0.8))


def is_ignored(id: int) -> bool:
    return id < 0 or id == IGNORED_ID


def tinted(ids: NDArray[Any], pixels: Pixels) -> Pixels:
    """The image with each id's colour mixed in. Ignored pixels get white, and id 0, usually the background, nothing."""
    _check_size(ids, pixels)
    present, places = np.unique(ids, return_inverse=True)
    colors = np.array([(255, 255, 255) if is_ignored(id) else color_of(id) for id in present.tolist()], np.uint8)
    return np.where(ids[..., None] != 0, pixels // 2 + colors[places.reshape(ids.shape)] // 2, pixels)


def natural_zoom(side: int, most: int) -> float:
    """Leaves an image as it is where it can. A small one grows by a whole factor, so that its pixels stay true."""
    return most / side if side > most else max(TILE_SIDE // side, 1)


def scaled(pixels: Pixels, ids: NDArray[Any] | None, zoom: float, *, is_smooth: bool = False) -> Image.Image:
    """The image at this zoom, tinted by its map. Enlarging repeats pixels unless `is_smooth`."""
    image = Image.fromarray(pixels)
    size = max(round(zoom * image.width), 1), max(round(zoom * image.height), 1)
    image = image.resize(size, Image.Resampling.BICUBIC if is_smooth or zoom < 1 else Image.Resampling.NEAREST)
    if ids is None:
        return image
    _check_size(ids, pixels)
    rows, columns = (
        (2 * np.arange(new) + 1) * old // (2 * new) for new, old in zip(size[::-1], ids.shape, strict=True)
    )
    return Image.fromarray(tinted(ids[np.ix_(rows, columns)], np.asarray(image)))


def _check_size(ids: NDArray[Any], pixels: Pixels) -> None:
    if ids.shape != pixels.shape[:2]:
        raise UnsuitableError("the segmentation map has another size than the image. Run `recio check`.")
