"""A compiled transform list with its output format, and running it on one image."""

from __future__ import annotations

import functools
import threading
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, Protocol

import numpy as np
from numpy.typing import NDArray

from recio import _native
from recio._arguments import one_of
from recio._errors import Failure, RecioError
from recio._imaging.pillow_codec import Decoded, UndecodableError, decode_with_pillow
from recio.transforms._native_steps import Kind, NativeStep

ELEMENT_TYPES = ("uint8", "float32", "float16", "bfloat16")
_per_thread = threading.local()

Pixels = NDArray[np.uint8]  # height x width x channels


class RenderError(Exception):
    """The caller knows where the image came from, and makes the user's error of this."""

    def __init__(self, failure: Failure) -> None:
        self.failure = failure


class SampleMaker(Protocol):
    """Makes whole samples in Python, on the worker threads, in place of a pipeline's steps."""

    channels: int

    def __call__(
        self, data: bytes, labels: NDArray[np.float32], id: int, key: int
    ) -> tuple[NDArray[Any], NDArray[np.float32]]:
        """The finished sample and its labels."""


@dataclass(frozen=True)
class Pipeline:
    """With users' callables, `head` runs before them and `steps` after."""

    steps: tuple[NativeStep, ...] = ()
    color: str = "rgb"
    layout: str = "NHWC"
    element_type: str = "uint8"
    scale: tuple[float, ...] = (1.0, 1.0, 1.0)
    bias: tuple[float, ...] = (0.0, 0.0, 0.0)
    exif: bool = False
    head: Pipeline | None = None
    callables: Callable[[Pixels, int], Pixels] | None = None  # takes the sample's random key
    fallback: Callable[..., Decoded] | None = None  # instead of decode_with_pillow
    takes_luma: bool = False
    maker: SampleMaker | None = None

    def __post_init__(self) -> None:
        one_of("color", self.color, ("rgb", "bgr", "gray"))
        one_of("layout", self.layout, ("NCHW", "NHWC"))

    @property
    def channels(self) -> int:
        return self.maker.channels if self.maker else 1 if self.color == "gray" else 3

    @property
    def storage(self) -> np.dtype[Any]:
        """NumPy has no bfloat16 of its own."""
        return np.dtype("int16" if self.element_type == "bfloat16" else self.element_type)

    @property
    def output_erasures(self) -> list[NativeStep]:
        return [step for step in self.steps if step.kind == Kind.ERASE_OUTPUT]

    @property
    def fixed_size(self) -> tuple[int, int] | None:
        """Width and height, if they depend neither on the image nor on chance."""
        size, optional_steps = None, 0
        for step in self.steps:
            if step.kind.changes_size:
                fixes = not optional_steps and step.kind not in (Kind.RESIZE_SHORTER, Kind.PAD, Kind.PAD_IF_NEEDED)
                size = (step.width, step.height) if fixes else None
            optional_steps = max(optional_steps - 1, step.width if step.kind == Kind.APPLY else 0)
        return size

    def shape(self, width: int, height: int) -> tuple[int, int, int]:
        return (height, width, self.channels) if self.layout == "NHWC" else (self.channels, height, width)

    def native(self) -> _native.Pipeline:
        element_type = ELEMENT_TYPES.index(self.element_type)
        bgr, interleaved = self.color == "bgr", self.layout == "NHWC"
        return _new_native(
            self.steps, self.channels, bgr, interleaved, element_type, self.scale, self.bias, self.exif, self.takes_luma
        )

    def render(self, image: bytes | Decoded, key: int = 0) -> NDArray[Any]:
        """One image, on the calling thread."""
        if self.head and self.callables:
            pixels = self.head.render(image, key)
            try:
                image = as_decoded(self.callables(pixels, _native.random_key(key, 0)))
            except Exception as error:
                raise RenderError(callable_failure(error)) from None
            key = _native.random_key(key, 1)
        if not image:
            raise RenderError(Failure("EMPTY_IMAGE"))
        try:
            data, width, height = _render(self.native(), image, key, self.fallback or decode_with_pillow)
        except _native.Failure as failure:
            if failure.args[0] == "NO_MEMORY":  # callers take a RenderError for the image's fault
                raise MemoryError from None
            raise RenderError(Failure(*failure.args)) from None
        except UndecodableError as reason:
            raise RenderError(Failure("UNDECODABLE", reason=str(reason))) from None
        return np.frombuffer(data, self.storage).reshape(self.shape(width, height))


_new_native = functools.lru_cache(maxsize=16)(_native.new_pipeline)


def as_decoded(pixels: Pixels) -> Decoded:
    height, width, channels = pixels.shape
    return Decoded(pixels.tobytes(), width, height, channels, orientation=1)


def callable_failure(error: BaseException) -> Failure:
    try:
        reason = f"{error!a:.300}"
    except Exception:
        reason = type(error).__name__
    return Failure("CALLABLE_FAILED", reason=reason, cause=error)


def numpy_dtype(element_type: str) -> np.dtype[Any]:
    if element_type == "bfloat16":
        try:
            import ml_dtypes  # noqa: F401  (it teaches NumPy the name)
        except ImportError:
            raise RecioError('dtype="bfloat16" needs the ml_dtypes package: pip install ml_dtypes') from None
    dtype: np.dtype[Any] = np.dtype(element_type)
    return dtype


def thread_workspace() -> _native.Workspace:
    if not hasattr(_per_thread, "workspace"):
        _per_thread.workspace = _native.new_workspace()
    workspace: _native.Workspace = _per_thread.workspace
    return workspace


def _render(
    pipeline: _native.Pipeline, image: bytes | Decoded, key: int, fallback: Callable[..., Decoded]
) -> tuple[bytearray, int, int]:
    if not isinstance(image, Decoded):
        try:
            return _native.render_jpeg(thread_workspace(), pipeline, image, key)
        except _native.Failure as failure:
            if failure.args[0] != "DECLINED":
                raise
        image = fallback(image)
    return _native.render_decoded(thread_workspace(), pipeline, image, key)
