"""What indexing a vector gives. In MXNet that is a view of shape (1,), which scripts fill: `labels[i][:] = 3`."""

import functools
from typing import Any

import numpy as np
from numpy.typing import NDArray


class _Element:
    """The part of such a view that a NumPy scalar lacks. Assigning changes the vector, and not this scalar."""

    _vector: NDArray[Any]
    _index: int

    def __setitem__(self, key: Any, value: Any) -> None:
        self._vector[self._index, None][key] = value

    def asnumpy(self) -> NDArray[Any]:
        return np.array([self], self._vector.dtype)

    def asscalar(self) -> Any:
        return self.asnumpy()[0]


def element(value: np.number[Any], vector: NDArray[Any], index: int) -> Any:
    """A NumPy scalar that knows its place. A real view would not do as a dict key, in a format or as a Number."""
    result = _element_type(value.dtype)(value)
    result._vector, result._index = vector, index
    return result


@functools.cache
def _element_type(dtype: np.dtype[Any]) -> type:
    # NumPy finds a subclass's dtype through its first base.
    return type(dtype.name, (dtype.type, _Element), {"__repr__": lambda self: repr(self.asscalar())})
