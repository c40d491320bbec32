"""Compiling and launching finish.cu."""

from pathlib import Path
from typing import Any

import numpy as np

from recio import _native
from recio._engine.config import Config
from recio._errors import RecioError
from recio._imaging.pipeline import ELEMENT_TYPES

SOURCE = Path(__file__).with_name("finish.cu")
OPTIONS = ("--fmad=false",)
SETTINGS = np.dtype(
    [("numbers", "i4", 6), ("scale", "f4", 3), ("bias", "f4", 3), ("erased", "f4", (_native.MAX_ERASURES, 3))]
)

_BLOCK_THREADS = 256
# Each thread works out its place once and then strides over the rows, so few grid rows are enough.
_GRID_ROWS = 32


class FinishKernel:
    def __init__(self, cupy: Any, config: Config) -> None:
        pipeline, erasures = config.pipeline, config.pipeline.output_erasures
        self._blocks = -(-config.size[0] * config.size[1] * pipeline.channels // _BLOCK_THREADS)
        self._settings = np.zeros(1, SETTINGS)
        element_type = ELEMENT_TYPES.index(pipeline.element_type)
        self._settings["numbers"] = (
            *config.size,
            pipeline.channels,
            pipeline.layout == "NHWC",
            element_type,
            len(erasures),
        )
        self._settings["scale"], self._settings["bias"] = pipeline.scale, pipeline.bias
        for number, step in enumerate(erasures):
            self._settings["erased"][0, number] = step.values[:3]
        self._kernel = cupy.RawKernel(SOURCE.read_text(), "recio_finish", OPTIONS)
        try:
            self._kernel.compile()
        except Exception as error:  # a missing library or header surfaces in many ways
            raise RecioError(
                f"CuPy cannot compile the kernel that normalises ({error}). Install recio with its extra cuda12 or "
                "cuda13, which brings the compiler."
            ) from error

    def launch(self, out: int, source: int, erasures: int, rows: int) -> None:
        """On CuPy's current stream. Python's own numbers would be passed as 64 bits, unchecked."""
        arguments = np.uint64(out), np.uint64(source), np.uint64(erasures), np.int32(rows), self._settings
        self._kernel((self._blocks, min(rows, _GRID_ROWS)), (_BLOCK_THREADS,), arguments)
