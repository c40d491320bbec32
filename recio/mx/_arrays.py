from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, DTypeLike

_CPU = "cpu(0)"

Shape = int | Sequence[int]


class NDArray(np.ndarray[Any, np.dtype[Any]]):
    __module__ = "recio.mx.ndarray"
    context = ctx = _CPU

    def asnumpy(self) -> np.ndarray[Any, np.dtype[Any]]:
        """A copy, as in MXNet."""
        return np.array(self, order="C")

    def asscalar(self) -> Any:
        return np.asarray(self).reshape(())[()]

    def wait_to_read(self) -> None:
        """NumPy computes at once, so there is nothing to wait for."""

    def as_in_context(self, context: object) -> "NDArray":
        _require_cpu(context)
        return self

    def transpose(self, *positional: Any, axes: Any = None) -> "NDArray":
        return wrap(np.asarray(self).transpose(*positional or (axes,)))

    def flip(self, axis: Shape) -> "NDArray":
        return flip(self, axis)

    def expand_dims(self, axis: int) -> "NDArray":
        return expand_dims(self, axis)


def wrap(values: ArrayLike) -> NDArray:
    return np.asarray(values).view(NDArray)


def cpu(device_id: int = 0) -> str:
    return _CPU


def _require_cpu(context: object) -> None:
    if context is not None and not str(context).startswith("cpu"):
        raise ValueError(f'recio.mx arrays stay on the CPU, not on {context}. Pass device="cuda" to the iterator.')


def array(source_array: ArrayLike, ctx: object = None, dtype: DTypeLike | None = None) -> NDArray:
    """float32 unless told otherwise or given an NDArray."""
    _require_cpu(ctx)
    return wrap(
        np.array(source_array, dtype or (None if isinstance(source_array, NDArray) else np.float32), order="C", ndmin=1)
    )


def zeros(shape: Shape, ctx: object = None, dtype: DTypeLike | None = None) -> NDArray:
    _require_cpu(ctx)
    return wrap(np.zeros(shape, dtype or np.float32))


empty = zeros


def ones(shape: Shape, ctx: object = None, dtype: DTypeLike | None = None) -> NDArray:
    _require_cpu(ctx)
    return wrap(np.ones(shape, dtype or np.float32))


def transpose(data: ArrayLike, axes: Sequence[int] | None = None) -> NDArray:
    return wrap(np.asarray(data).transpose(axes or None).copy())


def flip(data: ArrayLike, axis: Shape) -> NDArray:
    return wrap(np.flip(np.asarray(data), axis if isinstance(axis, int) else tuple(axis)).copy())


def expand_dims(data: ArrayLike, axis: int) -> NDArray:
    return wrap(np.expand_dims(data, axis))


def stack(*data: ArrayLike, axis: int = 0) -> NDArray:
    return wrap(np.stack(data, axis))


def waitall() -> None:
    """NumPy computes at once, so there is nothing to wait for."""
