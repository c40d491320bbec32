"""A pipeline is all that happens to one image: decoding, an optional stage in Python, and its outputs.

csrc/batch/sample.c runs it, for a loader's workers and for `Pipeline.render` alike, and calls back into Callbacks.
"""

import threading
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, Protocol

import numpy as np
from numpy.typing import NDArray

from recio import _native
from recio._caching import cached_property
from recio._errors import Failure
from recio._imaging.output import Output
from recio._imaging.pillow_codec import Decoded, UndecodableError, decode_with_pillow

_NO_PYTHON_STAGE, _PYTHON_TRANSFORMS, _PYTHON_FINISHES = range(3)  # `enum python_stage` of csrc/batch/sample.h
_per_thread = threading.local()

Pixels = NDArray[np.uint8]  # height x width x channels
_Drawn = tuple[_native.Memory, int, int]  # pixels, width, height


class RenderError(Exception):
    """A failure of one image. The caller knows where that came from, and makes the user's error of this."""

    def __init__(self, failure: Failure) -> None:
        self.failure = failure


class SampleMaker(Protocol):
    """A function that finishes a sample in Python, from the decoded image and its record."""

    def __call__(
        self, image: Pixels, key: int, data: bytes, labels: NDArray[np.float32], id: int
    ) -> tuple[NDArray[Any], NDArray[np.float32]]:
        """The output and the labels. It raises UndecodableError for a bad record."""


@dataclass(frozen=True)
class Pipeline:
    """With `callables` or a `maker`, `head` is what they get. The outputs' steps come after the callables."""

    outputs: tuple[Output, ...] = (Output(),)
    exif: bool = False
    head: Output | None = None
    callables: Callable[[Pixels, int], Pixels] | None = None  # takes the sample's random key
    maker: SampleMaker | None = None
    fallback: Callable[..., Decoded] | None = None  # instead of decode_with_pillow
    takes_luma: bool = False

    def __getstate__(self) -> dict[str, Any]:
        return {name: value for name, value in vars(self).items() if name != "native"}

    @cached_property
    def native(self) -> _native.Pipeline:
        stage = _PYTHON_FINISHES if self.maker else _PYTHON_TRANSFORMS if self.callables else _NO_PYTHON_STAGE
        outputs = tuple(None if self.maker else output.for_core() for output in self.outputs)
        return _native.Pipeline(outputs, self.head and self.head.for_core(), stage, self.exif, self.takes_luma)

    def render(self, image: bytes | Decoded, key: int = 0) -> list[NDArray[Any]]:
        """The outputs of one image, made on the calling thread."""
        workspace = thread_workspace()
        try:
            drawn = workspace.render(self.native, _SingleImageCallbacks(self, workspace, key), image, key)
        except _native.Failure as failure:
            raise _render_error(*failure.args) from None
        return [
            np.ndarray(output.shape(width, height), output.storage, memory)
            for output, (memory, width, height) in zip(self.outputs, drawn, strict=True)
        ]


WHOLE_IMAGE = Pipeline()


class Callbacks:
    """What the core calls on one thread. A text in place of a result says why the record is bad."""

    def __init__(self, pipeline: Pipeline, workspace: _native.Workspace, has_stopped: Callable[[], bool]) -> None:
        self._pipeline, self._workspace, self._has_stopped = pipeline, workspace, has_stopped

    def decode(self, data: bytes) -> Decoded | str:
        try:
            return (self._pipeline.fallback or decode_with_pillow)(data, self._reserve)
        except UndecodableError as reason:  # not raised further, as its traceback holds the image
            return str(reason)

    def transform(self, head: _Drawn, key: int) -> tuple[Decoded, int]:
        """The callables' result, and the random key for the steps after them."""
        assert self._pipeline.callables
        return as_decoded(self._pipeline.callables(_pixels(*head), key)), key

    def finish(self, head: _Drawn, key: int, data: bytes, labels: bytes, id: int) -> tuple[Any, bytes] | str:
        assert self._pipeline.maker
        try:
            self._reserve(0)
            sample, made = self._pipeline.maker(_pixels(*head), key, data, np.frombuffer(labels, np.float32), id)
        except UndecodableError as reason:
            return str(reason)
        return (np.ascontiguousarray(sample),), made.tobytes()

    def _reserve(self, size: int) -> None:
        self._workspace.reserve(size)
        if self._has_stopped():  # large images may have been waiting in line
            raise UndecodableError("the loader has stopped")


class _SingleImageCallbacks(Callbacks):
    """Here the stages' keys derive from the image's. Seeded runs of ImageDataset depend on that."""

    def __init__(self, pipeline: Pipeline, workspace: _native.Workspace, key: int) -> None:
        super().__init__(pipeline, workspace, has_stopped=bool)
        self._key = key

    def transform(self, head: _Drawn, key: int) -> tuple[Decoded, int]:
        return super().transform(head, _native.random_key(self._key, 0))[0], _native.random_key(self._key, 1)


def as_decoded(pixels: Pixels) -> Decoded:
    height, width, channels = pixels.shape
    return Decoded(np.ascontiguousarray(pixels), width, height, channels, orientation=1)


def thread_workspace() -> _native.Workspace:
    if not hasattr(_per_thread, "workspace"):
        use_workspace(_native.Workspace())
    workspace: _native.Workspace = _per_thread.workspace
    return workspace


def use_workspace(workspace: _native.Workspace) -> None:
    """A worker lends its own to the images that its callables render, so they count against its allowance."""
    _per_thread.workspace = workspace


def _pixels(memory: _native.Memory, width: int, height: int) -> Pixels:
    return np.frombuffer(memory, np.uint8).reshape(height, width, -1)


def _render_error(name: str, first: int, second: int, explanation: str | BaseException | None) -> BaseException:
    """Callers take a RenderError for the fault of the image or of a user's step, so nothing else becomes one."""
    if isinstance(explanation, BaseException) and not (
        name == "CALLABLE_FAILED" and isinstance(explanation, Exception)
    ):
        return explanation
    return MemoryError() if name == "NO_MEMORY" else RenderError(Failure.from_core(name, first, second, explanation))
