"""NDArray, which is a NumPy array with MXNet's methods, and the functions on it that data code uses."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, DTypeLike

from recio.mx._elements import element
from recio.mx._errors import MXNetError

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

    def slice_axis(self, axis: int, begin: int, end: int | None) -> "NDArray":
        return slice_axis(self, axis, begin, end)

    def one_hot(self, depth: int, on_value: float = 1, off_value: float = 0, dtype: DTypeLike = "float32") -> "NDArray":
        return one_hot(self, depth, on_value, off_value, dtype)

    def __getitem__(self, key: Any) -> Any:
        item = super().__getitem__(_as_index(key))
        if self.ndim == 1 and self.dtype.kind in "fiu" and isinstance(item, np.number) and not isinstance(key, tuple):
            return element(item, self, int(key))
        return item

    def __setitem__(self, key: Any, value: Any) -> None:
        super().__setitem__(_as_index(key), value)


def _as_index(key: Any) -> Any:
    """MXNet takes its float arrays as indices too, because labels and `arange` are float32."""
    if isinstance(key, tuple):
        return tuple(map(_as_index, key))
    return np.asarray(key, np.intp) if isinstance(key, NDArray) and key.dtype.kind == "f" else key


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


def arange(
    start: float,
    stop: float | None = None,
    step: float = 1.0,
    repeat: int = 1,
    infer_range: object = None,
    ctx: object = None,
    dtype: DTypeLike = "float32",
) -> NDArray:
    """Evenly spaced values, each `repeat` times."""
    first, end = (0, start) if stop is None else (start, stop)
    return array(np.arange(first, end, step).repeat(repeat), ctx, dtype)


def one_hot(
    indices: ArrayLike, depth: int, on_value: float = 1, off_value: float = 0, dtype: DTypeLike = "float32"
) -> NDArray:
    """A last axis of `depth` values for each index. An index outside it turns none on."""
    is_on = np.asarray(indices).astype(np.intp)[..., None] == np.arange(depth)
    return array(np.where(is_on, on_value, off_value), dtype=dtype)


def slice_axis(data: ArrayLike, axis: int, begin: int, end: int | None) -> NDArray:
    """A copy of `begin:end` along one axis. Unlike a Python slice, it must lie within the axis and not be empty."""
    values = np.asarray(data)
    size = values.shape[axis]
    first, last = (bound + size if bound < 0 else bound for bound in (begin, size if end is None else end))
    if not 0 <= first < last <= size:
        raise MXNetError(f"{begin}:{end} is empty, or reaches beyond axis {axis} of the shape {values.shape}.")
    return wrap(values.take(np.arange(first, last), axis))


def sum(data: ArrayLike, axis: Shape | None = None, keepdims: bool = False, exclude: bool = False) -> NDArray:
    """The sum along `axis`, or with `exclude` along the others. It keeps the type, and a total has the shape (1,)."""
    values = np.asarray(data)
    axes = np.arange(values.ndim)
    if axis is not None and np.size(axis):
        named = axes[np.ravel(axis)]
        axes = np.setdiff1d(axes, named) if exclude else named
    # NumPy adds floats pairwise only along the last axis, and drifts along the others.
    total = values.sum(tuple(axes), np.float64 if values.dtype.kind == "f" else None, keepdims=bool(keepdims))
    return wrap(np.atleast_1d(total).astype(values.dtype))


def split_data(data: ArrayLike, num_slice: int, batch_axis: int = 0, even_split: bool = True) -> list[NDArray]:
    """A batch in `num_slice` pieces. Without `even_split`, the first ones may have one more sample."""
    values = np.asarray(data)
    if even_split and values.shape[batch_axis] % num_slice:
        raise ValueError(
            f"{values.shape[batch_axis]} samples do not make {num_slice} equal pieces. "
            "Change the batch size, or pass even_split=False."
        )
    return [wrap(piece) for piece in np.array_split(values, num_slice, batch_axis)]


def split_and_load(
    data: ArrayLike, ctx_list: Sequence[object], batch_axis: int = 0, even_split: bool = True
) -> list[NDArray]:
    """A piece of the batch for each context, all of which must be CPUs."""
    pieces = split_data(data if isinstance(data, NDArray) else array(data), len(ctx_list), batch_axis, even_split)
    return [piece.as_in_context(context) for piece, context in zip(pieces, ctx_list, strict=True)]


def waitall() -> None:
    """NumPy computes at once, so there is nothing to wait for."""
