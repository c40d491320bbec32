"""mx.nd and mx.ndarray: NumPy arrays with the few methods that data code uses."""

from recio.mx._arrays import (
    NDArray,
    arange,
    array,
    cpu,
    empty,
    expand_dims,
    flip,
    one_hot,
    ones,
    slice_axis,
    stack,
    sum,
    transpose,
    waitall,
    zeros,
)
from recio.mx._missing import explain_missing as _explain_missing

__all__ = [
    "NDArray",
    "arange",
    "array",
    "cpu",
    "empty",
    "expand_dims",
    "flip",
    "one_hot",
    "ones",
    "slice_axis",
    "stack",
    "sum",
    "transpose",
    "waitall",
    "zeros",
]
__getattr__ = _explain_missing("mx.nd")
