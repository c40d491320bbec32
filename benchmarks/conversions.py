"""The photographs in other formats and sizes."""

import itertools
from collections.abc import Iterable, Iterator
from pathlib import Path

from PIL import Image, ImageOps

from benchmarks.workloads import TINY, VAL_RESIZE

# Each data set's suffix, and Pillow's options. "keep" reuses a JPEG's quantisation and sampling.
_SAVED = {
    "12mp": (".jpg", {"quality": 92}),
    "progressive": (".jpg", {"progressive": True, "quality": "keep"}),
    "png": (".png", {}),
    "png-32": (".png", {}),
    "webp": (".webp", {"quality": 85}),
}
NAMES = tuple(_SAVED)
_MOSAICS, _TILES_A_SIDE, _TILE = 10, 8, (500, 375)


def suffix(name: str) -> str:
    return _SAVED[name][0] if name in _SAVED else ".jpg"


def sources(name: str, photos: list[Path]) -> Iterator[Image.Image]:
    """The photographs at a data set's size."""
    if name == "12mp":
        tiles = (ImageOps.fit(Image.open(path).convert("RGB"), _TILE) for path in itertools.cycle(photos))
        yield from (_mosaic(tiles) for _ in range(_MOSAICS))
        return
    for image in map(Image.open, photos):
        if name == "png":
            yield ImageOps.cover(image.convert("RGB"), (VAL_RESIZE, VAL_RESIZE), Image.Resampling.BILINEAR)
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


def _mosaic(tiles: Iterator[Image.Image]) -> Image.Image:
    mosaic = Image.new("RGB", (_TILES_A_SIDE * _TILE[0], _TILES_A_SIDE * _TILE[1]))
    for row, column in itertools.product(range(_TILES_A_SIDE), repeat=2):
        mosaic.paste(next(tiles), (column * _TILE[0], row * _TILE[1]))
    return mosaic
