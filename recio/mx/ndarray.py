"""mx.nd and mx.ndarray: NumPy arrays with the few methods that data code uses."""

from recio.mx._arrays import NDArray, array, cpu, empty, expand_dims, flip, ones, stack, transpose, waitall, zeros
from recio.mx._missing import explain_missing as _explain_missing

__all__ = ["NDArray", "array", "cpu", "empty", "expand_dims", "flip", "ones", "stack", "transpose", "waitall", "zeros"]
__getattr__ = _explain_missing("mx.nd")
