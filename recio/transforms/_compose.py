"""Compose: a list of steps that can be called on one image."""

import operator
import random
from collections.abc import Iterable
from typing import Any

import numpy as np
from numpy.typing import NDArray
from PIL import Image

from recio._codecs.decoding import WHITE, Background, Decoded, Decoding, ValueRange
from recio._codecs.pillow_codec import decoded_from
from recio._errors import Failure, FlattenedError
from recio._transforms.adapters import warn_of_slow_steps
from recio._transforms.compiler import Wanted, compile_pipeline
from recio._transforms.pipeline import Pipeline, RenderError

Picture = bytes | bytearray | memoryview | Image.Image | NDArray[np.uint8]


class Compose(list[object]):
    """A list of steps that can also be called, which brings recio's speed to any other data set class.

    `exif`, `background` and `value_range` are as in a Loader.
    """

    def __init__(
        self,
        steps: Iterable[object] | object = (),
        *,
        exif: bool = True,
        background: Background = WHITE,
        value_range: ValueRange = None,
    ) -> None:
        super().__init__(
            steps
            if isinstance(steps, list | tuple) or (isinstance(steps, Iterable) and not callable(steps))
            else [steps]
        )
        self._is_whole = len(self) == 1 and self[0] is steps  # and so gets a Pillow image
        self._decoding = Decoding.checked(exif, background, value_range)
        self._compiled: tuple[list[object], Pipeline] | None = None

    def __call__(self, image: Picture, rng: np.random.Generator | int | None = None) -> Any:
        """A height x width x channels array, with channels first if a step makes a tensor; or with views several.

        `image` is encoded bytes, of which only the crop is decoded, a Pillow image, or a uint8 array of that layout.
        Without `rng` the draws come from Python's `random`, which differs between forked workers.
        """
        source = _source(image, self._decoding)
        key = (
            random.getrandbits(64) if rng is None else int(np.random.default_rng(rng).integers(2**64, dtype=np.uint64))
        )
        try:
            pipeline = self._pipeline(source)
            return pipeline.delivered(pipeline.render(source, key))
        except RenderError as failed:
            error = failed.failure.error()
            raise error from error.__cause__

    def __reduce__(self) -> tuple[Any, ...]:
        return type(self), (self._given(),), self._decoding.arguments()

    def __setstate__(self, arguments: dict[str, Any]) -> None:
        self._decoding = Decoding.checked(**arguments)

    def __repr__(self) -> str:
        return f"Compose({super().__repr__()})"

    def _given(self) -> object:
        return self[0] if self._is_whole and len(self) == 1 else list(self)

    def _pipeline(self, example: bytes | Decoded) -> Pipeline:
        compiled = self._compiled
        if not compiled or len(compiled[0]) != len(self) or not all(map(operator.is_, compiled[0], self)):
            pipeline = compile_pipeline(self._given(), Wanted(self._decoding), lambda trial: trial.render(example))
            warn_of_slow_steps(pipeline.listing)
            compiled = self._compiled = list(self), pipeline
        return compiled[1]


def _source(image: Picture, decoding: Decoding) -> bytes | Decoded:
    if isinstance(image, bytes | bytearray | memoryview):
        return bytes(image)
    if isinstance(image, Image.Image):
        try:
            return decoded_from(image, decoding)
        except FlattenedError as error:
            raise Failure("FLATTENED", reason=str(error)).error() from None
    is_array = isinstance(image, np.ndarray)
    if is_array and image.dtype == np.uint8 and image.ndim >= 2 and image.shape[2:] in ((), (1,), (3,)) and image.size:
        return Decoded(np.atleast_3d(image))
    found = f"an array of {image.dtype} {image.shape}" if is_array else f"a {type(image).__name__}"
    raise TypeError(
        f"Compose takes encoded bytes, a Pillow image or a uint8 array of height x width x 1 or 3, not {found}"
    )
