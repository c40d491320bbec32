"""Compiling and launching finish.cu."""

import math
from pathlib import Path
from typing import Any

import numpy as np

from recio._errors import RecioError
from recio._transforms.output import ELEMENT_TYPES, Output

SOURCE = Path(__file__).with_name("finish.cu")
OPTIONS = ("--fmad=false",)
SETTINGS = np.dtype([("numbers", "i4", 6), ("scale", "f4", 3), ("bias", "f4", 3)])

_BLOCK_THREADS = 256
# Each thread works out its place once and then strides over the rows, so few grid rows are enough.
_GRID_ROWS = 32


class FinishKernel:
    """The kernel, set up for one output."""

    def __init__(self, cupy: Any, output: Output) -> None:
        self._output, self._kernel = output, _compiled(cupy, "recio_finish")
        self._settings = np.zeros(1, SETTINGS)
        element_type, erasures = ELEMENT_TYPES.index(output.element_type), output.most_erasures
        self._settings["numbers"] = 0, 0, output.channels, output.layout == "NHWC", element_type, erasures
        self._settings["scale"], self._settings["bias"] = output.scale, output.bias

    def launch(self, stream: Any, out: int, source: int, erasures: int, shape: tuple[int, ...]) -> None:
        """Queues it on the stream. Python's own numbers would be passed as 64 bits, unchecked."""
        settings = self._settings.copy()
        settings["numbers"][0, :2] = self._output.size_of(shape)
        arguments = np.uint64(out), np.uint64(source), np.uint64(erasures), np.int32(shape[0]), settings
        self._kernel(_grid(shape), (_BLOCK_THREADS,), arguments, stream=stream)


class WidenKernel:
    """Makes int64 of int32 segmentation maps."""

    def __init__(self, cupy: Any) -> None:
        self._kernel = _compiled(cupy, "recio_widen")

    def launch(self, stream: Any, out: int, source: int, erasures: int, shape: tuple[int, ...]) -> None:
        arguments = np.uint64(out), np.uint64(source), np.uint32(math.prod(shape[1:])), np.int32(shape[0])
        self._kernel(_grid(shape), (_BLOCK_THREADS,), arguments, stream=stream)


def _grid(shape: tuple[int, ...]) -> tuple[int, int]:
    return -(-math.prod(shape[1:]) // _BLOCK_THREADS), min(shape[0], _GRID_ROWS)


def _compiled(cupy: Any, name: str) -> Any:
    kernel = cupy.RawKernel(SOURCE.read_text(), name, OPTIONS)
    try:
        kernel.compile()
    except Exception as error:  # a missing library or header surfaces in many ways
        raise RecioError(
            f"CuPy cannot compile the kernel that normalises ({error}). Install recio with its extra cuda12 or "
            "cuda13, which brings the compiler."
        ) from error
    return kernel
