"""CuPy on the real GPU if there is one, and on the stand-in otherwise. Import this instead of cupy."""

import os

import numpy as np

import recio
from recio import transforms as T
from tests.gpu.stand_in import StandIn, has_gpu

if os.environ.get("RECIO_TEST_NEEDS_GPU") and not has_gpu():
    raise RuntimeError("CUDA finds no GPU")
stand_in = None if has_gpu() else StandIn()

import cupy  # noqa: E402

AUGMENT = [T.RandomResizedCrop((13, 21)), T.Normalize((0.4, 0.5, 0.6), (0.2, 0.3, 0.25))]

_SPIN = (
    'extern "C" __global__ void spin(long long cycles) { long long end = clock64() + cycles; while (clock64() < end); }'
)
_spin = cupy.RawKernel(_SPIN, "spin")


def queue_slow_work():
    _spin((1,), (1,), (np.int64(5_000_000),))


def assert_same_batches(actual, path, batch_size, epochs=1, fetch=cupy.asnumpy, **options):
    """The CPU path is the reference."""
    with recio.Loader(path, batch_size, **options) as loader:
        expected = [batch for _ in range(epochs) for batch in loader]
    assert len(actual) == len(expected)
    for on_gpu, on_cpu in zip(actual, expected, strict=True):
        for name in ("images", "labels", "mask"):
            array, wanted = fetch(getattr(on_gpu, name)), getattr(on_cpu, name)
            assert (array.dtype, array.shape) == (wanted.dtype, wanted.shape)
            assert array.tobytes() == wanted.tobytes(), name
        assert (on_gpu.pad, on_gpu.keys.tolist(), on_gpu.lengths.tolist()) == (
            on_cpu.pad,
            on_cpu.keys.tolist(),
            on_cpu.lengths.tolist(),
        )
