"""Images whose pixels say where they came from, so that a loader's crop can be read from its output.

Blue's level names the probe. Red rises from left to right and green from top to bottom, which places a crop roughly.
Long and short waves along both axes, the same in every channel, place it exactly and show any loss of detail.
"""

import math
from pathlib import Path
from typing import NamedTuple

import numpy as np
from PIL import Image

from benchmarks.workloads import FACE, TINY, VAL_RESIZE

_SIZES = [(500, 375), (375, 500), (500, 333), (333, 500), (451, 449), (640, 427), (211, 263), (500, 281), (397, 301)]
_SIZES += [(1280, 960)]  # large enough for a decoder to reduce it in the IDCT
_ENCODINGS = [{"subsampling": "4:2:0"}, {"subsampling": "4:4:4"}, {"subsampling": "4:2:2"}, {"progressive": True}]
COUNT = len(_SIZES)
_LOW, _SPAN = 48, 160  # the ramps' levels, which leave room for the waves
# Each wave's period, in shortest periods, and amplitude. A fast IDCT shifts the ramps by more than half a short wave.
_WAVES = {5: 6, 1: 18}
_WAVES_ON_SHORT_SIDE, _SHORTEST_PERIOD = 40, 6


class View(NamedTuple):
    """The part of a probe that an output shows, in the probe's pixels."""

    probe: int
    left: float
    top: float
    right: float
    bottom: float
    flipped: bool


def size(dataset: str, probe: int) -> tuple[int, int]:
    width, height = _SIZES[probe]
    scale = VAL_RESIZE / min(width, height)
    shrunk = round(width * scale), round(height * scale)
    return {"256": shrunk, "png": shrunk, "faces": (FACE, FACE), "png-32": (TINY, TINY)}.get(dataset, (width, height))


def draw(dataset: str, folder: Path) -> list[Path]:
    """Writes every probe at the data set's sizes."""
    paths = [folder / f"{probe}.jpg" for probe in range(COUNT)]
    for probe, path in enumerate(paths):
        width, height = size(dataset, probe)
        x, y = np.meshgrid(np.arange(width) + 0.5, np.arange(height) + 0.5)
        frequency = _frequency(width, height)
        waves = sum(level * np.sin(frequency / period * axis) for period, level in _WAVES.items() for axis in (x, y))
        ramps = np.dstack([x / width, y / height, np.full_like(x, probe / (COUNT - 1))])
        pixels = (_LOW + _SPAN * ramps + waves[..., None]).round().astype(np.uint8)
        Image.fromarray(pixels).save(path, quality=95, **_ENCODINGS[probe % len(_ENCODINGS)])
    return paths


def locate(dataset: str, image: np.ndarray) -> View:
    """The view that best explains an RGB image. Only a comparison of pixels shows whether it is the right one."""
    height, width, _ = image.shape
    columns = image.mean(axis=0)
    rows = np.full(width, 1 / width, image.dtype) @ image
    probe = int(np.clip(round((rows[:, 2].mean() - _LOW) / _SPAN * (COUNT - 1)), 0, COUNT - 1))
    width, height = size(dataset, probe)
    # Subtracting blue removes the waves from a ramp.
    level, frequency = probe / (COUNT - 1), _frequency(width, height)
    left, right = _edges(width * ((columns[:, 0] - columns[:, 2]) / _SPAN + level), columns[:, 2], frequency)
    top, bottom = _edges(height * ((rows[:, 1] - rows[:, 2]) / _SPAN + level), rows[:, 2], frequency)
    return View(probe, min(left, right), top, max(left, right), bottom, left > right)


def _frequency(width: int, height: int) -> float:
    return 2 * math.pi / max(_SHORTEST_PERIOD, min(width, height) / _WAVES_ON_SHORT_SIDE)


def _edges(positions: np.ndarray, waves: np.ndarray, frequency: float) -> tuple[float, float]:
    """Where an axis starts and ends: a line through rough positions, then moved until the waves' phase agrees."""
    along = (np.arange(len(positions)) + 0.5) / len(positions) - 0.5
    length, centre = np.polyfit(along, positions, 1)
    for wave in (0, 1, 1):  # long, then short twice
        frequencies = frequency / np.array(list(_WAVES))
        phases = np.outer(centre + length * along, frequencies)
        sines, cosines = np.sin(phases), np.cos(phases)
        terms = np.column_stack([sines, cosines, along[:, None] * sines, along[:, None] * cosines, np.ones_like(along)])
        a, b, da, db = np.linalg.lstsq(terms, waves, rcond=None)[0][wave : -1 : len(_WAVES)]
        centre += math.atan2(b, a) / frequencies[wave]
        length += (a * db - b * da) / max(a * a + b * b, 1) / frequencies[wave]
    return float(centre - length / 2), float(centre + length / 2)
