"""The user's arrays on the GPU. They come from the user's own allocator and are filled on the user's own stream,
so they are ordinary arrays of that framework."""

import contextlib
from collections import deque
from typing import Any

from recio._engine.frameworks import host_array, import_framework
from recio._errors import RecioError
from recio._transforms.output import numpy_dtype

_MOST_UNFINISHED_JAX_BATCHES = 3


class CupyArrays:
    def __init__(self, cupy: Any) -> None:
        self._cupy = cupy

    def current_device(self) -> int:
        return int(self._cupy.cuda.runtime.getDevice())

    def check_device(self, device: int) -> None:
        """Raises if the framework cannot use a GPU that CUDA has."""

    def on_host(self, array: Any) -> Any:
        return array

    def stream(self, device: int) -> Any:
        return self._cupy.cuda.get_current_stream(device)

    def empty(self, shape: tuple[int, ...], dtype: str, device: int) -> tuple[Any, int]:
        """The array and its address."""
        array = self._cupy.empty(shape, numpy_dtype(dtype))
        return array, array.data.ptr

    def label_type(self, dtype: str) -> str:
        return dtype

    def finish(self, arrays: list[Any], filled: Any) -> list[Any]:
        """`filled` is an event behind the work that fills them."""
        return arrays

    def release(self) -> None:
        """Lets go of what the batches were made from."""


class TorchArrays(CupyArrays):
    def __init__(self, cupy: Any) -> None:
        super().__init__(cupy)
        self._torch = import_framework("torch")
        if not self._torch.cuda.is_available():
            raise RecioError('this PyTorch cannot use a GPU. Install a CUDA build of it, or pass device="cpu".')

    def current_device(self) -> int:
        return int(self._torch.cuda.current_device())

    def on_host(self, array: Any) -> Any:
        return host_array(array, "torch")

    def stream(self, device: int) -> Any:
        handle = self._torch.cuda.current_stream(device).cuda_stream
        return self._cupy.cuda.Stream.from_external(_ForeignStream(handle)) if handle else self._cupy.cuda.Stream.null

    def empty(self, shape: tuple[int, ...], dtype: str, device: int) -> tuple[Any, int]:
        tensor = self._torch.empty(shape, dtype=getattr(self._torch, dtype), device=f"cuda:{device}")
        return tensor, tensor.data_ptr()


class JaxArrays(CupyArrays):
    """JAX's arrays, each a copy of a CuPy array.

    JAX does not reveal its compute stream, and may let go of imported memory while work on it is only queued. The copy
    is queued behind the user's last step, so instead of waiting for that, its source is kept until it has run.
    """

    def __init__(self, cupy: Any) -> None:
        super().__init__(cupy)
        self._jax = jax = import_framework("jax")
        self._being_copied: deque[tuple[Any, list[Any]]] = deque()  # a result that is ready last, and the sources
        try:
            self._gpus = jax.local_devices(backend="gpu")
        except RuntimeError as error:
            raise RecioError(
                f'this JAX cannot use a GPU ({error}). Install a CUDA build of it, or pass device="cpu".'
            ) from error
        try:
            self._host = jax.local_devices(backend="cpu")[0]
        except RuntimeError:  # JAX_PLATFORMS leaves it out
            self._host = self._gpus[0]

    def current_device(self) -> int:
        """JAX keeps its own, and under SLURM or MPI it uses fewer GPUs than CUDA shows."""
        default = self._jax.config.jax_default_device
        return int((default if default in self._gpus else self._gpus[0]).local_hardware_id)

    def check_device(self, device: int) -> None:
        usable = [f"cuda:{gpu.local_hardware_id}" for gpu in self._gpus]
        if f"cuda:{device}" not in usable:
            raise RecioError(
                f'JAX uses only {", ".join(usable)} in this process, not cuda:{device}. Pass device="cuda".'
            )

    def on_host(self, array: Any) -> Any:
        """Uncommitted, so that a jitted step can take it together with the images."""
        with self._jax.default_device(self._host):
            return host_array(array, "jax")

    def label_type(self, dtype: str) -> str:
        return str(self._jax.dtypes.canonicalize_dtype(dtype))

    def finish(self, arrays: list[Any], filled: Any) -> list[Any]:
        filled.synchronize()
        sources, unfinished = [self._jax.dlpack.from_dlpack(array) for array in arrays], self._being_copied
        # The user may donate and so delete the batch's arrays, so one more copy tells when all have run.
        *copies, last = (self._jax.numpy.array(source, copy=True) for source in [*sources, sources[-1]])
        unfinished.append((last, arrays))
        while unfinished and (len(unfinished) > _MOST_UNFINISHED_JAX_BATCHES or unfinished[0][0].is_ready()):
            unfinished[0][0].block_until_ready()
            unfinished.popleft()
        return copies

    def release(self) -> None:
        with contextlib.suppress(RuntimeError):  # after a device fault, nothing runs any more
            self._jax.block_until_ready([last for last, _ in self._being_copied])
        self._being_copied.clear()


class _ForeignStream:
    def __init__(self, handle: int) -> None:
        self._handle = handle

    def __cuda_stream__(self) -> tuple[int, int]:
        return 0, self._handle


ARRAYS: dict[str | None, type[CupyArrays]] = {None: CupyArrays, "torch": TorchArrays, "jax": JaxArrays}
