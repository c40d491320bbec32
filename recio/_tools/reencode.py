"""Making a new JPEG or PNG of an image."""

from recio._arguments import one_of, whole_number
from recio._errors import Failure
from recio._imaging.compiler import compile_pipeline
from recio._imaging.pipeline import RenderError
from recio.transforms import CenterCrop, Resize

_DEFAULT_QUALITY = 95
_MAX_JPEG_SIDE = 65500


class Reencoder:
    def __init__(self, resize: int | None, quality: int | None, center_crop: bool, encoding: str | None) -> None:
        self._is_png = one_of("encoding", encoding, (None, "jpg", "png")) == "png"
        if self._is_png and quality is not None:
            raise ValueError("a PNG is lossless, so leave quality out")
        self._quality = _DEFAULT_QUALITY if quality is None else whole_number("quality", quality, 1, 100)
        self._center_crop = center_crop
        steps: list[object] = []
        if resize is not None:
            side = whole_number("resize", resize, 1, _MAX_JPEG_SIDE)
            steps = [Resize(side), CenterCrop(side)] if center_crop else [Resize(side)]
        # The new image has no EXIF, so the orientation is applied now or lost.
        self._pipeline = compile_pipeline(steps, "bgr", "NHWC", None, exif=True)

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
