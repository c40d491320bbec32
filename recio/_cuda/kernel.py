"""Compiling and launching finish.cu."""

from pathlib import Path
from typing import Any

import numpy as np

from recio._errors import RecioError
from recio._transforms.output import ELEMENT_TYPES, Output
from recio._transforms.programs import Size

SOURCE = Path(__file__).with_name("finish.cu")
OPTIONS = ("--fmad=false",)
SETTINGS = np.dtype([("numbers", "i4", 6), ("scale", "f4", 3), ("bias", "f4", 3)])

_BLOCK_THREADS = 256
# Each thread works out its place once and then strides over the rows, so few grid rows are enough.
_GRID_ROWS = 32


class FinishKernel:
    """The kernel, set up for one output."""

    def __init__(self, cupy: Any, output: Output, size: Size) -> None:
        self._blocks = -(-size[0] * size[1] * output.channels // _BLOCK_THREADS)
        self._settings = np.zeros(1, SETTINGS)
        element_type, erasures = ELEMENT_TYPES.index(output.element_type), output.most_erasures
        self._settings["numbers"] = *size, output.channels, output.layout == "NHWC", element_type, erasures
        self._settings["scale"], self._settings["bias"] = output.scale, output.bias
        self._kernel = _compiled(cupy, "recio_finish")

    def launch(self, stream: Any, out: int, source: int, erasures: int, rows: int) -> None:
        """Queues it on the stream. Python's own numbers would be passed as 64 bits, unchecked."""
        arguments = np.uint64(out), np.uint64(source), np.uint64(erasures), np.int32(rows), self._settings
        self._kernel((self._blocks, min(rows, _GRID_ROWS)), (_BLOCK_THREADS,), arguments, stream=stream)


class WidenKernel:
    """Makes int64 of a batch's int32 segmentation maps."""

    def __init__(self, cupy: Any, size: Size) -> None:
        self._pixels = size[0] * size[1]
        self._kernel = _compiled(cupy, "recio_widen")

    def launch(self, stream: Any, out: int, source: int, rows: int) -> None:
        grid = -(-self._pixels // _BLOCK_THREADS), min(rows, _GRID_ROWS)
        arguments = np.uint64(out), np.uint64(source), np.uint32(self._pixels), np.int32(rows)
        self._kernel(grid, (_BLOCK_THREADS,), arguments, stream=stream)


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
