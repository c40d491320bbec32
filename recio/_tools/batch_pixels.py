"""From a batch's arrays, of any framework and format, back to RGB bytes on the host."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from recio._transforms.output import Output

_CHANNEL_COUNTS = (3, 1, 4)  # the likeliest first


def on_host(array: Any) -> NDArray[Any]:
    """A NumPy array of it, in which any floats are float32."""
    if hasattr(array, "detach"):  # torch, whose bfloat16 NumPy cannot take
        array = array.detach().cpu()
        array = (array.float() if array.is_floating_point() else array).numpy()
    elif hasattr(array, "get"):  # CuPy, which refuses implicit copies
        array = array.get()
    found = np.asarray(array)
    return found if found.dtype.kind in "biu" else found.astype(np.float32)


def rgb_views(images: Any, output: Output | None, rows: int) -> list[NDArray[np.uint8]]:
    """The first rows of one output, as rows x height x width x RGB. Five axes, as from TenCrop, give several views."""
    values = on_host(images[:rows])
    if values.ndim not in (3, 4, 5) or not values.size:
        raise _no_images(images)
    if values.ndim == 3:
        values, output = values[:, None], None
    if output is not None and not _fits(output, values.shape[1:]):
        output = None
    if (output.layout if output else _layout_of(images, values.shape[-3:])) == "NCHW":
        values = np.moveaxis(values, -3, -1)
    levels = _levels(values[..., :3], output)
    if output and (output.finisher or output).color == "bgr":
        levels = levels[..., ::-1]
    pixels = np.broadcast_to(levels, (*levels.shape[:-1], 3))
    return list(pixels.swapaxes(0, 1)) if pixels.ndim == 5 else [pixels]


def _fits(output: Output, shape: tuple[int, ...]) -> bool:
    """Whether the channels are still where the loader put them. A change of size does no harm."""
    channels = shape[-3 if output.layout == "NCHW" else -1]
    if output.finisher:
        return shape == output.shape(*output.size_of(shape)) and channels in _CHANNEL_COUNTS
    return channels == output.channels


def _layout_of(images: Any, shape: tuple[int, ...]) -> str:
    for channels in _CHANNEL_COUNTS:
        if channels in (shape[0], shape[-1]):
            return "NCHW" if shape[0] == channels else "NHWC"
    raise _no_images(images)


def _levels(values: NDArray[Any], output: Output | None) -> NDArray[np.uint8]:
    """The channels are last. Floats in place of a loader's bytes are the user's work, so their scale is unknown."""
    if values.dtype.kind in "iu" and 0 <= values.min() <= values.max() <= 255:
        return values.astype(np.uint8)
    if output and not output.finisher and output.element_type != "uint8":
        channels = values.shape[-1]
        gain, offset = 1 / np.array(output.scale[:channels]), -np.array(output.bias[:channels])
    else:
        finite = values[np.isfinite(values)]
        lowest, highest = (float(finite.min()), float(finite.max())) if finite.size else (0, 0)
        gain = np.array([255 / (highest - lowest or 1)])
        offset = -lowest * gain
    # Row by row, as the temporaries take eight bytes a value.
    return np.stack([np.rint(np.nan_to_num(row * gain + offset).clip(0, 255)).astype(np.uint8) for row in values])


def _no_images(images: Any) -> ValueError:
    return ValueError(
        f"the batch's images have the shape {tuple(images.shape)}. Give NCHW or NHWC, with 1, 3 or 4 channels."
    )
