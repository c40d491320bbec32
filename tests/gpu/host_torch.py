"""Real PyTorch tensors from the stand-in, whose device memory is host memory."""

import contextlib
import ctypes
import math
import types
from unittest import mock

import torch

from tests.gpu.bed import cupy, stand_in


def _empty(shape, dtype, device):
    size = math.prod(shape) * dtype.itemsize
    memory = cupy.cuda.alloc(size)
    buffer = (ctypes.c_char * size).from_address(memory.ptr)
    buffer.owner = memory
    return torch.frombuffer(buffer, dtype=dtype).view(shape)


@contextlib.contextmanager
def torch_device():
    """Gives the device of the tensors that a loader with device="cuda" delivers meanwhile."""
    if not stand_in:
        yield "cuda"
        return
    cuda = types.SimpleNamespace(
        is_available=lambda: True,
        current_device=lambda: 0,
        current_stream=lambda device: types.SimpleNamespace(cuda_stream=0),
    )
    as_recio_sees_it = types.SimpleNamespace(**{**vars(torch), "cuda": cuda, "empty": _empty})
    stand_in.schedule("eager")  # the CPU waits for no stream
    try:
        with mock.patch("recio._cuda.user_arrays.import_framework", return_value=as_recio_sees_it):
            yield "cpu"
    finally:
        stand_in.schedule("lazy")
