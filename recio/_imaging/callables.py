"""The part of a transform list from its first callable to its last, which runs in Python."""

import bisect
import inspect
import itertools
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any, Protocol

import numpy as np

from recio import _native
from recio._caching import cached_property
from recio._imaging.decoded import Decoded
from recio._imaging.output import Pixels
from recio._imaging.pipeline import Pipeline, RenderError


class Chance:
    """A sample's randomness. The generator is made on first use, as that takes longer than a small image."""

    def __init__(self, key: int) -> None:
        self._key = key

    def next_key(self) -> int:
        self._key = _native.random_key(self._key, 0)
        return self._key

    @cached_property
    def generator(self) -> np.random.Generator:
        return np.random.default_rng(self.next_key())


class Stage(Protocol):
    def run(self, pixels: Pixels, chance: Chance) -> Pixels: ...


class UserStage:
    def __init__(self, function: Callable[..., Any], keeps_size: bool) -> None:
        self._function = function
        self._keeps_size = keeps_size
        try:
            self._takes_rng = "rng" in inspect.signature(function).parameters
        except ValueError:  # many built-in functions have no signature
            self._takes_rng = False

    def run(self, pixels: Pixels, chance: Chance) -> Pixels:
        pixels = np.require(pixels, requirements=["C", "W"])
        result = self._function(pixels, rng=chance.generator) if self._takes_rng else self._function(pixels)
        if isinstance(result, np.ndarray) and result.ndim == 2:
            result = result[..., None]
        if (
            not isinstance(result, np.ndarray)
            or result.dtype != np.uint8
            or result.shape[2:] not in ((1,), (3,))
            or not result.size
        ):
            found = f"{result.dtype} {result.shape}" if isinstance(result, np.ndarray) else type(result).__name__
            raise TypeError(f"a callable must return a uint8 array of height x width x 1 or 3 channels, not {found}")
        if self._keeps_size and result.shape[:2] != pixels.shape[:2]:
            raise ValueError("boxes cannot follow a callable that changes the size; use recio's crops and resizes")
        return result if result.shape[2] >= pixels.shape[2] else result.repeat(3, axis=2)


@dataclass(frozen=True)
class NativeStage:
    pipeline: Pipeline

    def run(self, pixels: Pixels, chance: Chance) -> Pixels:
        try:
            return self.pipeline.render(Decoded(pixels), chance.next_key())[0]
        except RenderError as error:
            raise error.failure.error() from None


@dataclass(frozen=True)
class Stages:
    stages: Sequence[Stage]
    probability: float = 1.0

    def __call__(self, pixels: Pixels, key: int) -> Pixels:
        return self.run(pixels, Chance(key))

    def run(self, pixels: Pixels, chance: Chance) -> Pixels:
        if chance.next_key() < self.probability * 2**64:
            for stage in self.stages:
                pixels = stage.run(pixels, chance)
        return pixels


@dataclass(frozen=True)
class ChosenStage:
    alternatives: Sequence[Stages]
    weights: Sequence[float]

    def run(self, pixels: Pixels, chance: Chance) -> Pixels:
        ends = list(itertools.accumulate(self.weights))
        drawn = (chance.next_key() >> 11) / 2**53 * ends[-1]
        return self.alternatives[bisect.bisect(ends, drawn, hi=len(ends) - 1)].run(pixels, chance)
