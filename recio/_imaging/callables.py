"""The part of a transform list from its first callable to its last, which runs in Python."""

import bisect
import inspect
import itertools
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any, Protocol

import numpy as np

from recio import _native
from recio._caching import cached_property
from recio._imaging.annotation import Annotation
from recio._imaging.decoding import Decoded
from recio._imaging.output import Pixels
from recio._imaging.pipeline import Pipeline, RenderError


class Sample:
    """What goes through the stages beside the pixels: the randomness, and any boxes or map."""

    def __init__(self, key: int, annotation: Annotation | None) -> None:
        self._key, self.annotation = key, annotation

    def next_key(self) -> int:
        self._key = _native.random_key(self._key, 0)
        return self._key

    @cached_property
    def generator(self) -> np.random.Generator:
        """Made on first use, as that takes longer than a small image."""
        return np.random.default_rng(self.next_key())


class Stage(Protocol):
    def run(self, pixels: Pixels, sample: Sample) -> Pixels: ...


def parameters_of(function: Callable[..., Any]) -> Mapping[str, inspect.Parameter]:
    try:
        return inspect.signature(function).parameters
    except ValueError:  # many built-in functions have no signature
        return {}


class UserStage:
    annotation_name = ""  # the parameter that gets the boxes or the map, if it has one

    def __init__(self, function: Callable[..., Any], annotation_name: str = "") -> None:
        """`annotation_name` is "boxes" or "segmentation" where the image has them."""
        parameters = parameters_of(function)
        self._function = function
        self._keeps_size = bool(annotation_name)
        self._takes_rng = "rng" in parameters
        if annotation_name in parameters:
            self.annotation_name = annotation_name
            self._may_ignore_annotation = parameters[annotation_name].default is not inspect.Parameter.empty

    def run(self, pixels: Pixels, sample: Sample) -> Pixels:
        pixels = np.require(pixels, requirements=["C", "W"])
        options: dict[str, Any] = {"rng": sample.generator} if self._takes_rng else {}
        if not (annotation := sample.annotation) or not self.annotation_name:
            return self._of_same_size(self._function(pixels, **options), pixels)
        result = self._function(pixels, **options, **{self.annotation_name: annotation.values})
        if isinstance(result, tuple | list) and len(result) == 2:
            image = _checked_image(result[0], pixels)
            sample.annotation = annotation.with_result(result[1], image.shape)
            return image
        if self._may_ignore_annotation:
            return self._of_same_size(result, pixels)
        name = self.annotation_name
        raise TypeError(f"a callable that takes `{name}` must return (image, {name}), not a {type(result).__name__}")

    def _of_same_size(self, result: object, pixels: Pixels) -> Pixels:
        image = _checked_image(result, pixels)
        if self._keeps_size and image.shape[:2] != pixels.shape[:2]:
            raise ValueError(
                "labels cannot follow a callable that changes the size. Have it take `boxes` or `segmentation` and "
                "return (image, that), or use recio's crops and resizes"
            )
        return image


def _checked_image(result: object, before: Pixels) -> Pixels:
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
    return result if result.shape[2] >= before.shape[2] else result.repeat(3, axis=2)


@dataclass(frozen=True)
class NativeStage:
    pipeline: Pipeline

    def run(self, pixels: Pixels, sample: Sample) -> Pixels:
        try:
            [image], sample.annotation = self.pipeline.render_annotated(
                Decoded(pixels), sample.next_key(), sample.annotation
            )
        except RenderError as error:
            raise error.failure.error() from None
        return image


@dataclass(frozen=True)
class Stages:
    stages: Sequence[Stage]
    probability: float = 1.0

    def __call__(self, pixels: Pixels, key: int, annotation: Annotation | None) -> tuple[Pixels, Annotation | None]:
        return self.run(pixels, sample := Sample(key, annotation)), sample.annotation

    def run(self, pixels: Pixels, sample: Sample) -> Pixels:
        if sample.next_key() < self.probability * 2**64:
            for stage in self.stages:
                pixels = stage.run(pixels, sample)
        return pixels


@dataclass(frozen=True)
class ChosenStage:
    alternatives: Sequence[Stages]
    weights: Sequence[float]

    def run(self, pixels: Pixels, sample: Sample) -> Pixels:
        ends = list(itertools.accumulate(self.weights))
        drawn = (sample.next_key() >> 11) / 2**53 * ends[-1]
        return self.alternatives[bisect.bisect(ends, drawn, hi=len(ends) - 1)].run(pixels, sample)
