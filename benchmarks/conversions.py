"""The photographs in other formats and sizes."""

import itertools
from collections.abc import Iterable, Iterator
from pathlib import Path

from PIL import Image, ImageOps

from benchmarks.workloads import CLIP_SIDE, TINY, VAL_RESIZE

# Each data set's suffix, and Pillow's options. "keep" reuses a JPEG's quantisation and sampling.
_SAVED = {
    "12mp": (".jpg", {"quality": 92}),
    "progressive": (".jpg", {"progressive": True, "quality": "keep"}),
    "png": (".png", {}),
    "png-32": (".png", {}),
    "webp": (".webp", {"quality": 85}),
}
NAMES = tuple(_SAVED)
_SAVED |= {"clip": (".jpg", {"quality": 95}), "large": (".jpg", {"quality": 92})}
_LARGE_SIZES = [(1800, 1200), (1050, 1400), (1200, 1200)]
_MOSAICS, _TILE = 10, (500, 375)


def suffix(name: str) -> str:
    return _SAVED[name][0] if name in _SAVED else ".jpg"


def sources(name: str, photos: list[Path]) -> Iterator[Image.Image]:
    """The photographs at a data set's size."""
    if name in ("12mp", "large"):
        tiles = (ImageOps.fit(Image.open(path).convert("RGB"), _TILE) for path in itertools.cycle(photos))
        sizes = _LARGE_SIZES * _MOSAICS if name == "large" else [(4000, 3000)] * _MOSAICS
        yield from (_mosaic(tiles, *size) for size in sizes)
        return
    for image in map(Image.open, photos):
        if name == "png":
            yield ImageOps.cover(image.convert("RGB"), (VAL_RESIZE, VAL_RESIZE), Image.Resampling.BILINEAR)
        elif name == "clip":
            (image := image.convert("RGB")).thumbnail((CLIP_SIDE, CLIP_SIDE))
            yield image
        elif name == "png-32":
            yield ImageOps.fit(image.convert("RGB"), (TINY, TINY), Image.Resampling.BILINEAR)
        elif image.format == "JPEG":
            yield image


def convert(name: str, images: Iterable[Image.Image], folder: Path) -> list[Path]:
    paths = []
    for number, image in enumerate(images):
        paths.append(folder / f"{number}{suffix(name)}")
        image.save(paths[-1], **_SAVED[name][1])
    return paths


def _mosaic(tiles: Iterator[Image.Image], width: int, height: int) -> Image.Image:
    mosaic = Image.new("RGB", (width, height))
    for top, left in itertools.product(range(0, height, _TILE[1]), range(0, width, _TILE[0])):
        mosaic.paste(next(tiles), (left, top))
    return mosaic
