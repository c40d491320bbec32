"""A transform list and an output format, compiled for the C core."""

from __future__ import annotations

import threading
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import DTypeLike, NDArray

from recio import _native
from recio._arguments import one_of
from recio._errors import Failure, RecioError
from recio._imaging.fallback import UndecodableError, decode_with_pillow
from recio.transforms import Normalize
from recio.transforms._native_steps import Kind, NativeStep, NativeTransform

_ELEMENT_TYPES = ("uint8", "float32", "float16", "bfloat16")
_per_thread = threading.local()


class RenderError(Exception):
    """The caller knows where the image came from, and makes the user's error of this."""

    def __init__(self, failure: Failure) -> None:
        self.failure = failure


@dataclass(frozen=True)
class Pipeline:
    steps: tuple[NativeStep, ...] = ()
    color: str = "rgb"
    layout: str = "NHWC"
    element_type: str = "uint8"
    scale: tuple[float, ...] = (1.0, 1.0, 1.0)
    bias: tuple[float, ...] = (0.0, 0.0, 0.0)
    exif: bool = False

    def __post_init__(self) -> None:
        one_of("color", self.color, ("rgb", "bgr", "gray"))
        one_of("layout", self.layout, ("NCHW", "NHWC"))

    @property
    def channels(self) -> int:
        return 1 if self.color == "gray" else 3

    @property
    def dtype(self) -> np.dtype[Any]:
        if self.element_type != "bfloat16":
            plain: np.dtype[Any] = np.dtype(self.element_type)
            return plain
        try:
            import ml_dtypes
        except ImportError:
            raise RecioError('dtype="bfloat16" needs the ml_dtypes package: pip install ml_dtypes') from None
        return np.dtype(ml_dtypes.bfloat16)

    @property
    def fixed_size(self) -> tuple[int, int] | None:
        """Width and height, if they do not depend on the image."""
        sizing = [step for step in self.steps if step.kind not in (Kind.FLIP_HORIZONTAL, Kind.FLIP_VERTICAL)]
        if not sizing or sizing[-1].kind in (Kind.RESIZE_SHORTER, Kind.PAD):
            return None
        return sizing[-1].width, sizing[-1].height

    def shape(self, width: int, height: int) -> tuple[int, int, int]:
        return (height, width, self.channels) if self.layout == "NHWC" else (self.channels, height, width)

    def native(self) -> _native.Pipeline:
        element_type = _ELEMENT_TYPES.index(self.element_type)
        bgr, interleaved = self.color == "bgr", self.layout == "NHWC"
        return _native.new_pipeline(
            self.steps, self.channels, bgr, interleaved, element_type, self.scale, self.bias, self.exif
        )

    def render(self, data: bytes) -> tuple[NDArray[Any], int, int]:
        """One image, on the calling thread, with its width and height."""
        if not data:
            raise RenderError(Failure("EMPTY_IMAGE"))
        try:
            pixels, width, height = _render(self.native(), data)
        except _native.Failure as failure:
            raise RenderError(Failure(*failure.args)) from None
        except UndecodableError as reason:
            raise RenderError(Failure("UNDECODABLE", reason=str(reason))) from None
        return np.frombuffer(pixels, self.dtype).reshape(self.shape(width, height)), width, height


def thread_workspace() -> _native.Workspace:
    if not hasattr(_per_thread, "workspace"):
        _per_thread.workspace = _native.new_workspace()
    workspace: _native.Workspace = _per_thread.workspace
    return workspace


def _render(pipeline: _native.Pipeline, data: bytes) -> tuple[bytearray, int, int]:
    try:
        return _native.render_jpeg(thread_workspace(), pipeline, data)
    except _native.Failure as failure:
        if failure.args[0] != "DECLINED":
            raise
    return _native.render_decoded(thread_workspace(), pipeline, decode_with_pillow(data))


def compile_pipeline(
    transform: Iterable[object], color: str, layout: str, dtype: DTypeLike | None, exif: bool
) -> Pipeline:
    given = list(transform) if isinstance(transform, Iterable) else [transform]
    normalize = given[-1] if given and isinstance(given[-1], Normalize) else None
    steps = [step for each in (given[:-1] if normalize else given) for step in _native_steps(each)]
    if len(steps) > _native.MAX_STEPS:
        raise ValueError(f"transform has {len(steps)} steps, more than the limit of {_native.MAX_STEPS}")
    if color == "bgr":  # `fill` is in the output's order, and channels are swapped last
        steps = [step._replace(fill=step.fill[::-1]) for step in steps]

    default = "float32" if normalize else "uint8"
    name = default if dtype is None else dtype if isinstance(dtype, str) else np.dtype(dtype).name
    element_type = one_of("dtype", name, _ELEMENT_TYPES)
    if normalize is None:
        return Pipeline(tuple(steps), color, layout, element_type, exif=exif)
    if element_type == "uint8":
        raise ValueError('Normalize gives fractions, which dtype="uint8" cannot hold. Leave dtype out.')
    mean, std = _by_channel(normalize.mean, color), _by_channel(normalize.std, color)
    return Pipeline(tuple(steps), color, layout, element_type, tuple(1 / (255 * std)), tuple(-mean / std), exif)


def _native_steps(step: object) -> list[NativeStep]:
    if isinstance(step, NativeTransform):
        return step._native_steps()
    if isinstance(step, Normalize):
        raise ValueError("Normalize must be the last step of transform")
    if type(step).__module__.startswith("torchvision"):
        raise TypeError(
            f"transform holds torchvision's {type(step).__name__}. Pass a list of steps from recio.transforms, "
            "which have the same names and arguments; ToTensor is not needed."
        )
    raise TypeError(f"transform must be a list of steps from recio.transforms, but holds {step!r}")


def _by_channel(values: Sequence[float], color: str) -> NDArray[np.float64]:
    if color == "gray" and len(values) > 1:
        raise ValueError('color="gray" has one channel, so Normalize needs one mean and one std')
    return np.broadcast_to(np.array(values), 3)
