"""Making a new JPEG or PNG of an image, and moving its map and boxes with it."""

from collections.abc import Sequence

import numpy as np

from recio._arguments import one_of, whole_number
from recio._datasets.segmentation import Ids
from recio._errors import Failure
from recio._imaging.compiler import compile_pipeline
from recio._imaging.decoding import Decoding
from recio._imaging.pipeline import RenderError
from recio.transforms import CenterCrop, Resize

_DEFAULT_QUALITY = 95
_MAX_JPEG_SIDE = 65500
# What each EXIF orientation does to the stored pixels: whether it transposes, and then flips across and down.
_TURNS = {2: (0, 1, 0), 3: (0, 1, 1), 4: (0, 0, 1), 5: (1, 0, 0), 6: (1, 1, 0), 7: (1, 1, 1), 8: (1, 0, 1)}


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
        self._pipeline = compile_pipeline(steps, "bgr", "NHWC", None, decoding)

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

    def resample(self, ids: Ids) -> Ids:
        """The map of an upright image, cut and resized as `reencode` does that."""
        shorter = min(ids.shape)
        side = self._side or shorter
        for axis, length in enumerate(ids.shape):
            resized = length * side // shorter
            places = (2 * np.arange(resized) + 1) * length // (2 * resized)
            if self._center_crop:
                start = round((resized - side) / 2) if self._side else (resized - side) // 2
                places = places[start : start + side]
            ids = ids.take(places, axis)
        return ids


def upright_map(ids: Ids, orientation: int) -> Ids:
    transposes, across, down = _TURNS.get(orientation, (0, 0, 0))
    return (ids.T if transposes else ids)[:: -1 if down else 1, :: -1 if across else 1]


def upright_objects(objects: Sequence[Sequence[float]], orientation: int) -> list[list[float]]:
    """Objects of five values. One that is all -1 stays so."""
    transposes, across, down = _TURNS.get(orientation, (0, 0, 0))
    turned = []
    for number, *box in objects:
        left, top, right, bottom = (box[1], box[0], box[3], box[2]) if transposes else box
        left, right = (1 - right, 1 - left) if across else (left, right)
        top, bottom = (1 - bottom, 1 - top) if down else (top, bottom)
        turned.append([number, *(box if number == -1 else (left, top, right, bottom))])
    return turned
