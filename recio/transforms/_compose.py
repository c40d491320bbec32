"""Compose: a list of steps that can be called on one image."""

import operator
import random
from collections.abc import Iterable
from typing import Any

import numpy as np
from numpy.typing import NDArray
from PIL import Image

from recio._errors import Failure, FlattenedError
from recio._imaging.compiler import compile_pipeline
from recio._imaging.decoding import WHITE, Background, Decoded, Decoding, ValueRange
from recio._imaging.pillow_codec import decoded_from
from recio._imaging.pipeline import Pipeline, RenderError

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
        super().__init__(steps if isinstance(steps, Iterable) else [steps])
        self._decoding = Decoding.checked(exif, background, value_range)
        self._compiled: tuple[list[object], Pipeline] | None = None

    def __call__(self, image: Picture, rng: np.random.Generator | int | None = None) -> Any:
        """A height x width x channels array, or with Views a list of them.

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
        return type(self), (list(self),), self._decoding.arguments()

    def __setstate__(self, arguments: dict[str, Any]) -> None:
        self._decoding = Decoding.checked(**arguments)

    def __repr__(self) -> str:
        return f"Compose({super().__repr__()})"

    def _pipeline(self, example: bytes | Decoded) -> Pipeline:
        compiled = self._compiled
        if not compiled or len(compiled[0]) != len(self) or not all(map(operator.is_, compiled[0], self)):
            pipeline = compile_pipeline(self, "rgb", "NHWC", None, self._decoding, lambda trial: trial.render(example))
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
