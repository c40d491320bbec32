"""Making a new JPEG or PNG of an image, and moving its map and boxes with it."""

import math
from collections.abc import Sequence
from dataclasses import replace
from fractions import Fraction
from typing import Any

import numpy as np
from numpy.typing import NDArray

from recio._arguments import one_of, whole_number
from recio._codecs.decoding import Decoded, Decoding
from recio._data.boxes import clipped
from recio._data.headers import Header, upright_map
from recio._data.pairs import encode_png
from recio._data.segmentation import Ids
from recio._errors import Failure
from recio._transforms import core
from recio._transforms.compiler import Wanted, compile_pipeline
from recio._transforms.output import Output
from recio._transforms.pipeline import Pipeline, RenderError
from recio.transforms import CenterCrop, Resize

_DEFAULT_QUALITY = 95
_MAX_JPEG_SIDE = 65500


class Reencoder:
    def __init__(
        self, resize: int | None, quality: int | None, center_crop: bool, encoding: str | None, decoding: Decoding
    ) -> None:
        self._is_png = one_of("encoding", encoding, (None, "jpg", "png")) == "png"
        if self._is_png and quality is not None:
            raise ValueError("a PNG is lossless, so leave quality out")
        self._quality = _DEFAULT_QUALITY if quality is None else whole_number("quality", quality, 1, 100)
        self._center_crop, self._side = center_crop, resize
        steps: list[object] = []
        if resize is not None:
            side = whole_number("resize", resize, 1, _MAX_JPEG_SIDE)
            steps = [Resize(side), CenterCrop(side)] if center_crop else [Resize(side)]
        self._pipeline = compile_pipeline(steps, Wanted(decoding, "bgr"))
        self._as_stored = Pipeline(decoding=replace(decoding, exif=False))

    def reencode(self, data: bytes) -> bytes:
        import cv2

        [pixels] = self._pipeline.render(data)
        height, width, _ = pixels.shape
        if self._center_crop:
            side = min(width, height)
            pixels = pixels[(height - side) // 2 :, (width - side) // 2 :][:side, :side]
        if max(pixels.shape) > _MAX_JPEG_SIDE:
            raise RenderError(Failure("UNDECODABLE", reason=f"at {width}x{height} it is too long to encode"))
        if self._is_png:
            return cv2.imencode(".png", pixels)[1].tobytes()
        return cv2.imencode(".jpg", pixels, [cv2.IMWRITE_JPEG_QUALITY, self._quality])[1].tobytes()

    def reencode_pair(self, data: bytes, image: Header) -> bytes:
        """A second picture, turned, resized and cut as its image is, at its own scale. If it changes, a PNG."""
        if not (self._side or self._center_crop or image.orientation != 1):
            return data
        pixels = upright_map(self._as_stored.render(data)[0], image.orientation)
        scale = Fraction(pixels.shape[1], image.upright_size[0])
        (width, left, across), (height, top, down) = self._spans(image.upright_size)
        # Where its own scale would cut pixels, the next whole one keeps the two in one ratio.
        if any((scale * length).denominator > 1 for length in (width, left, across, height, top, down)):
            scale = Fraction(math.ceil(scale))
        size, cut = (int(scale * width), int(scale * height)), [int(scale * each) for each in (across, down, left, top)]
        steps = core.Resize(*size, "bilinear", True), core.Crop(*cut)
        return encode_png(Pipeline((Output(steps),)).render(Decoded(pixels))[0])

    def resample(self, ids: Ids) -> Ids:
        """The map of an upright image, cut and resized as `reencode` does that."""
        for axis, (resized, start, kept) in enumerate(self._spans(ids.shape)):
            ids = ids.take((2 * np.arange(start, start + kept) + 1) * ids.shape[axis] // (2 * resized), axis)
        return ids

    def crop(self, objects: NDArray[Any], size: tuple[int, int]) -> NDArray[Any]:
        """Those of an upright image of this width and height that `reencode` keeps in view."""
        if not self._center_crop:
            return objects
        resized, start, kept = np.tile(np.transpose(self._spans(size)), 2)
        return clipped(np.column_stack([objects[:, 0], (objects[:, 1:5] * resized - start) / kept, objects[:, 5:]]))

    def _spans(self, lengths: Sequence[int]) -> list[tuple[int, int, int]]:
        """For each side: its new length, and the start and length of what is kept of that."""
        side = self._side or min(lengths)
        resized = [length * side // min(lengths) for length in lengths]
        starts = [round((each - side) / 2) if self._side else (each - side) // 2 for each in resized]
        return [
            (each, start, side) if self._center_crop else (each, 0, each)
            for each, start in zip(resized, starts, strict=True)
        ]
