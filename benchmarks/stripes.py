"""The image of the recipes' check, and what an augmented view of it tells about the steps that made it.

It has diagonal stripes, light and dark, of one hue. Their slope shows a flip and their number shows the crop's area,
whatever happened to the colours. Their mean shows a change of colour, whatever the crop or the blur.
"""

import colorsys
from pathlib import Path
from typing import NamedTuple

import numpy as np
from PIL import Image

SIZE = 640, 480  # no crop of `multi-crop` is enlarged, which would look like blur
PERIOD = 48  # along either axis
_COLORS = np.array([(250, 225, 200), (120, 85, 50)])
_MEAN = _COLORS.mean(axis=0)
_COLOR_LEVELS = 4  # more than rounding and a part of a stripe move the mean
HUE_TURNS = 0.03  # more than clipping the light stripes moves the hue
_FLAT_SHARE = 0.3  # of a side: longer than any stripe, and shorter than the corner that a rotation fills
_SHARP_STEP = 0.4  # of the stripes' contrast, from one pixel to the next
BLUR_SIGMA = 0.72  # the least that flattens an edge to that step: 0.6 to 0.8, depending on the resize before it


class Signs(NamedTuple):
    """What a view shows."""

    area: float  # the crop's share of the image
    flipped: bool
    recolored: bool
    hue_shifted: bool
    gray: bool
    solarized: bool
    blurred: bool
    filled: bool  # a rotation, shear or translation has left part of an edge flat
    erased: bool  # with noise, which goes beyond black and white


def draw(path: Path) -> Path:
    x, y = np.meshgrid(*map(np.arange, SIZE))
    pixels = _COLORS[(x + y) % PERIOD * 2 // PERIOD].astype(np.uint8)
    Image.fromarray(pixels).save(path, quality=98, subsampling="4:4:4")
    return path


def read(view: np.ndarray) -> Signs:
    """`view` is float32 RGB, rows first, in levels of 255."""
    mean, green, highest = view.mean(axis=0).mean(axis=0), view[..., 1], view.max()
    across, down = _count_stripes(green)
    area = abs(across * down) * PERIOD**2 / (SIZE[0] * SIZE[1])
    turns = colorsys.rgb_to_hsv(*np.maximum(mean, 1))[0] - colorsys.rgb_to_hsv(*_MEAN)[0]
    return Signs(
        area=min(area, 1),  # where colour steps have wiped out the stripes, the strongest wave is noise
        flipped=down < 0,
        recolored=np.abs(mean - _MEAN).max() > _COLOR_LEVELS,
        hue_shifted=abs((turns + 0.5) % 1 - 0.5) > HUE_TURNS,
        gray=np.ptp(mean) < 0.01,
        solarized=highest < 128.5,
        blurred=np.abs(np.diff(green)).max(axis=1).mean() < _SHARP_STEP * np.ptp(green, axis=1).mean(),
        filled=any(_is_partly_flat(edge) for edge in (green[0], green[-1], green[:, 0], green[:, -1])),
        erased=highest > 256 or view.min() < -1,
    )


def _count_stripes(plane: np.ndarray) -> tuple[int, int]:
    """The periods of the strongest wave, across and down. The second is negative in a mirror image."""
    spectrum = np.abs(np.fft.rfft2(plane - plane.mean()))
    down, across = np.unravel_index(spectrum.argmax(), spectrum.shape)
    return across, down if down < len(plane) / 2 else down - len(plane)


def _is_partly_flat(edge: np.ndarray) -> bool:
    changes = np.flatnonzero(np.diff(edge, prepend=np.inf, append=np.inf))
    return np.diff(changes).max() > _FLAT_SHARE * len(edge)
