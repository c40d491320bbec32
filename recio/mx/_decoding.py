"""Decoding as OpenCV does it for MXNet, where that differs from Pillow: CMYK, gray and alpha."""

import functools
from collections.abc import Callable
from dataclasses import replace

import numpy as np

from recio._codecs.decoding import AS_OPENCV, AS_OPENCV_GRAY, Decoded, Decoding, UndecodableError
from recio._codecs.pillow_codec import CMYK_JPEG, describe_image
from recio._transforms.output import Output, Pixels
from recio._transforms.pipeline import Pipeline, RenderError, SampleMaker, decode_in_python

_COLORS = {1: "gray", 3: "rgb", 4: "rgba"}


@functools.cache
def decoding_pipeline(channels: int, exif: bool) -> Pipeline:
    decoding = Decoding(exif, convention=AS_OPENCV_GRAY if channels == 1 else AS_OPENCV)
    return Pipeline(
        (Output(color=_COLORS[channels]),), decoding, fallback=functools.partial(_decode_declined, channels)
    )


def making_pipeline(maker: SampleMaker, channels: int, element_type: str) -> Pipeline:
    """For samples that Python finishes. Their maker gets gray or RGB, and may call `with_alpha`."""
    decoding = decoding_pipeline(min(channels, 3), exif=True)
    output = Output(color=_COLORS[channels], layout="NCHW", element_type=element_type, head=decoding.outputs[0])
    return replace(decoding, maker=maker, outputs=(output,))


def decode_rgb(data: bytes, channels: int, exif: bool) -> Pixels:
    """Gray or RGB. Raises UndecodableError."""
    try:
        return decoding_pipeline(channels, exif).render(data)[0]
    except RenderError as error:
        raise UndecodableError(str(error.failure.error()).rstrip(".")) from None


def _decode_declined(channels: int, data: bytes, decoding: Decoding, reserve: Callable[[int], None]) -> Decoded:
    # Pillow goes first even so, because OpenCV takes a truncated image without a word.
    decoded = decode_in_python(data, decoding, reserve)
    if decoded.pixels.shape[2] == 1 or (channels == 3 and describe_image(data)[3] != CMYK_JPEG):
        return decoded
    import cv2

    mode = cv2.IMREAD_GRAYSCALE if channels == 1 else cv2.IMREAD_COLOR
    pixels = cv2.imdecode(np.frombuffer(data, np.uint8), mode | cv2.IMREAD_IGNORE_ORIENTATION)
    if pixels is None or pixels.shape[:2] != decoded.pixels.shape[:2]:
        return decoded
    return decoded._replace(pixels=np.atleast_3d(np.asarray(pixels, np.uint8))[..., ::-1])


def with_alpha(data: bytes) -> Pixels:
    """The RGBA pixels of an image that is known to decode."""
    import cv2

    pixels = cv2.imdecode(np.frombuffer(data, np.uint8), cv2.IMREAD_UNCHANGED)
    if pixels is None or pixels.shape[2:] != (4,):
        raise UndecodableError("data_shape asks for 4 channels, but the image has no alpha channel")
    return np.ascontiguousarray((pixels // 256 if pixels.itemsize == 2 else pixels)[..., [2, 1, 0, 3]], np.uint8)
