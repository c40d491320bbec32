"""A pipeline is all that happens to one image: decoding, and the way to each of its outputs.

csrc/batch/sample.c runs it, for a loader's workers and for `Pipeline.render` alike, and calls back into Callbacks.
"""

import threading
from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Any, Protocol

import numpy as np
from numpy.typing import NDArray

from recio import _native
from recio._caching import cached_property
from recio._codecs.decoding import Decoded, Decoding, UndecodableError
from recio._codecs.pillow_codec import decode_with_pillow
from recio._codecs.webp_codec import LossyWebp, decode_webp, open_lossy_webp
from recio._errors import Failure, FlattenedError
from recio._transforms.annotation import Annotation, Described
from recio._transforms.calls import Sample
from recio._transforms.listing import Listed
from recio._transforms.nesting import mapped
from recio._transforms.output import Output, Pixels
from recio._transforms.programs import Size, lead_of

# `enum python_stage` and SHARED_ROUTE of csrc/batch/sample.h
_NO_PYTHON_STAGE, _PYTHON_TRANSFORMS, _PYTHON_FINISHES, _PYTHON_MAKES = range(4)
_SHARED_ROUTE = -1
_per_thread = threading.local()

_Drawn = tuple[_native.Memory, int, int]  # pixels, width, height
_Finished = tuple[list[NDArray[Any]], Annotation | None]
_Sized = tuple[list[tuple[NDArray[Any], int, int]], Annotation | None]  # each with its width and height
_Transformed = tuple[Decoded, Annotation | None]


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
    outputs: tuple[Output, ...] = (Output(),)
    decoding: Decoding = Decoding()  # noqa: RUF009  (it is frozen)
    nest: Any = 0  # the outputs' places, in the lists and dicts that the user gets
    shared: Output | None = None  # what the outputs start from, in planar bytes
    listing: tuple[Listed, ...] = field(default=(), compare=False)
    maker: SampleMaker | None = None  # gets the output's head
    fallback: Callable[..., Decoded] | None = None  # OpenCV's reading of an image, where it is not Pillow's
    paired: Output | None = None  # the format of a second picture
    buckets: tuple[Size, ...] = ()

    def __getstate__(self) -> dict[str, Any]:
        return {name: value for name, value in vars(self).items() if name not in ("native", "lead")}

    @cached_property
    def native(self) -> _native.Pipeline:
        routes = tuple(map(self._route, self.outputs[:1] if self._has_one_finisher else self.outputs))
        others = (
            self.shared and self._route(self.shared),
            self.paired and self.paired.for_core(),
            self.decoding.for_core(),
        )
        return _native.Pipeline(routes, len(self.outputs), *others, len(self.lead.outputs[0].steps))

    @cached_property
    def lead(self) -> "Pipeline":
        """Its start, as far as that draws nothing. A pixel cache holds what this gives."""
        first = self.shared or self.outputs[0]
        first = first.head or first
        channels = first.source_channels or first.channels
        has_one_start = (self.shared or len(self.outputs) == 1 or self._has_one_finisher) and channels >= first.channels
        output = Output(lead_of(first.steps) if has_one_start else (), "gray" if channels == 1 else "rgb")
        paired = self.paired and Output(color="gray" if self.paired.channels == 1 else "rgb")
        return Pipeline((output,), self.decoding, paired=paired)

    @property
    def calls_users_steps(self) -> bool:
        return any(output and output.python for output in (self.shared, *self.outputs))

    def render(self, image: bytes | Decoded, key: int = 0) -> list[NDArray[Any]]:
        """The outputs of one image, made on the calling thread."""
        return self.render_annotated(image, key, None)[0]

    def render_annotated(
        self, image: bytes | Decoded, key: int, annotation: Annotation | None
    ) -> tuple[list[NDArray[Any]], Annotation | None]:
        workspace = thread_workspace()
        callbacks = _SingleImageCallbacks(self, workspace)
        try:
            drawn, moved = workspace.render(self.native, callbacks, image, key, annotation)
        except _native.Failure as failure:
            raise _render_error(*failure.args) from None
        outputs = [
            callbacks.finished[index] if output.finisher else np.ndarray(output.shape(*size), output.storage, memory)
            for index, (output, (memory, *size)) in enumerate(zip(self.outputs, drawn, strict=True))
        ]
        return outputs, Annotation.from_core(moved)

    def delivered(self, outputs: list[Any]) -> Any:
        return outputs[0] if self.nest == 0 else mapped(outputs.__getitem__, self.nest)

    @property
    def _has_one_finisher(self) -> bool:
        return all(each.finisher and each.finisher is self.outputs[0].finisher for each in self.outputs)

    def _route(self, output: Output) -> tuple[int, object, object]:
        if not output.head:
            return _NO_PYTHON_STAGE, None, output.for_core()
        if self.maker or output.finisher:
            return _PYTHON_MAKES if self.maker else _PYTHON_FINISHES, output.head.for_core(), None
        return _PYTHON_TRANSFORMS, output.head.for_core(), output.for_core()


# For finding out whether an image decodes. With a range, none is refused for its depth.
WHOLE_IMAGE = Pipeline(decoding=Decoding(value_range=(0, 65535)))


class Callbacks:
    """What the core calls on one thread. A text in place of a result says why the record is bad."""

    def __init__(self, pipeline: Pipeline, workspace: _native.Workspace, has_stopped: Callable[[], bool]) -> None:
        self._pipeline, self._workspace, self._has_stopped = pipeline, workspace, has_stopped
        self._webp: LossyWebp | None = None

    def decode(self, data: bytes) -> Decoded | str:
        try:
            return (self._pipeline.fallback or decode_in_python)(data, self._pipeline.decoding, self._reserve)
        except UndecodableError as reason:  # not raised further, as its traceback holds the image
            return str(reason)

    def open_webp(self, data: bytes) -> tuple[int, int, int] | str | None:
        """Width, height and orientation, if `decode_top` can follow."""
        try:
            self._webp = webp = open_lossy_webp(data, self._pipeline.decoding)
        except UndecodableError as reason:
            return str(reason)
        return webp and (webp.width, webp.height, webp.orientation)

    def decode_top(self, rows: int) -> Decoded | str:
        webp, self._webp = self._webp, None
        assert webp
        try:
            return webp.decode_top(rows, self._reserve) or decode_with_pillow(
                webp.data, self._pipeline.decoding, self._reserve
            )
        except UndecodableError as reason:
            return str(reason)

    def transform(self, route: int, head: _Drawn, key: int, annotation: Described | None) -> _Transformed:
        output = self._pipeline.shared if route == _SHARED_ROUTE else self._pipeline.outputs[route]
        assert output
        assert output.python
        sample = Sample(key, Annotation.from_core(annotation))
        return Decoded(output.python(_pixels(*head), sample)), sample.annotation

    def finish(self, route: int, head: _Drawn, key: int, annotation: Described | None) -> _Sized:
        arrays, moved = self._finish(route, head, key, annotation)
        outputs = [each for each in self._pipeline.outputs if each.finisher is self._pipeline.outputs[route].finisher]
        sizes = [each.size_of(array.shape) for each, array in zip(outputs, arrays, strict=False)]
        found = [(array.shape, array.dtype.name) for array in arrays]
        if len(arrays) != len(outputs) or found != [
            (each.shape(*size), each.storage.name) for each, size in zip(outputs, sizes, strict=True)
        ]:
            first = [(each.finished_shape, each.storage.name) for each in outputs]
            raise ValueError(f"the steps gave {found}, and for the first image {first}. Fix the shape and the type")
        return [(array, *size) for array, size in zip(arrays, sizes, strict=True)], moved

    def make(self, head: _Drawn, key: int, data: bytes, labels: bytes, id: int) -> tuple[Any, bytes] | str:
        assert self._pipeline.maker
        try:
            self._reserve(0)
            sample, made = self._pipeline.maker(_pixels(*head), key, data, np.frombuffer(labels, np.float32), id)
        except UndecodableError as reason:
            return str(reason)
        return np.ascontiguousarray(sample), made.tobytes()

    def _finish(self, route: int, head: _Drawn, key: int, annotation: Described | None) -> _Finished:
        output, sample = self._pipeline.outputs[route], Sample(key, Annotation.from_core(annotation))
        assert output.python
        assert output.finisher
        return [array for array, _ in output.finisher(output.python(_pixels(*head), sample), sample)], sample.annotation

    def _reserve(self, size: int) -> None:
        self._workspace.reserve(size)
        if self._has_stopped():  # large images may have been waiting in line
            raise UndecodableError("the loader has stopped")


class _SingleImageCallbacks(Callbacks):
    """The callbacks of `Pipeline.render`, which keep what Python finishes, as that may have any shape."""

    def __init__(self, pipeline: Pipeline, workspace: _native.Workspace) -> None:
        super().__init__(pipeline, workspace, has_stopped=bool)
        self.finished: dict[int, NDArray[Any]] = {}

    def finish(self, route: int, head: _Drawn, key: int, annotation: Described | None) -> _Sized:
        arrays, moved = self._finish(route, head, key, annotation)
        self.finished |= enumerate(arrays, route)
        return [(array, 0, 0) for array in arrays], moved


def decode_in_python(data: bytes, decoding: Decoding, reserve: Callable[[int], None]) -> Decoded:
    return decode_webp(data, decoding, reserve) or decode_with_pillow(data, decoding, reserve)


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
    is_failure = isinstance(explanation, Exception if name == "CALLABLE_FAILED" else FlattenedError)
    if isinstance(explanation, BaseException) and not is_failure:
        return explanation
    return MemoryError() if name == "NO_MEMORY" else RenderError(Failure.from_core(name, first, second, explanation))
