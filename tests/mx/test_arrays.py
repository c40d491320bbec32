"""mx.nd and mx.gluon.utils. tests/mxnet compares the results with MXNet's."""

import numbers
import pickle

import numpy as np
import pytest

from recio import mx
from recio.mx import ndarray as nd


def test_a_batch_is_filled_row_by_row():
    images, labels = nd.empty((2, 3)), nd.empty((2,))
    for row in (0, np.int64(-1)):
        images[row][:] = nd.array([1, 2, 3])
        labels[row][:] = 7 + row
    assert (images.tolist(), labels.tolist()) == ([[1, 2, 3]] * 2, [7, 6])
    assert (labels[1].asscalar(), labels[1].asnumpy().tolist()) == (6, [6])


@pytest.mark.parametrize("dtype", [np.float32, np.float64, np.uint8, np.int64])
def test_an_element_is_still_a_numpy_scalar(dtype):
    vector = nd.array([3, 4], dtype=dtype)
    first = vector[0]
    vector[0] = 9
    assert (isinstance(first, dtype), isinstance(first, numbers.Real), np.iterable(first)) == (True, True, False)
    assert ({3: "found"}[first], f"{first:.1f}", repr(first)) == ("found", "3.0", repr(dtype(3)))
    assert (np.array(list(vector)).dtype, type(pickle.loads(pickle.dumps(first)))) == (dtype, dtype)


def test_float_arrays_are_indices():
    smooth, labels = nd.zeros((2, 3)), nd.array([2, 0])
    smooth[nd.arange(2), labels] = 1
    assert smooth.tolist() == labels.one_hot(3).tolist() == [[0, 0, 1], [1, 0, 0]]
    assert nd.arange(10, 13)[labels].tolist() == [12, 10]


def test_slice_axis_copies_and_keeps_within_the_axis():
    data = nd.arange(6).reshape(2, 3)
    part = nd.slice_axis(data, axis=1, begin=-2, end=None)
    data[:] = 0
    assert part.tolist() == [[1, 2], [4, 5]]
    for begin, end in ((0, 4), (-4, 2), (2, 2)):
        with pytest.raises(mx.MXNetError, match=r"axis 1 of the shape \(2, 3\)"):
            data.slice_axis(1, begin, end)


def test_sum():
    data = nd.arange(6).reshape(2, 3)
    assert (nd.sum(data).tolist(), nd.sum(data, axis=1, keepdims=True).tolist()) == ([15], [[3], [12]])
    assert (nd.sum(data, -1, exclude=True).tolist(), nd.sum(data).dtype) == ([3, 5, 7], np.float32)


def test_split_and_load():
    contexts = [mx.cpu(0), mx.cpu(1)]
    pieces = mx.gluon.utils.split_and_load(nd.arange(3), contexts, even_split=False)
    assert [piece.asnumpy().tolist() for piece in pieces] == [[0, 1], [2]]
    with pytest.raises(ValueError, match="even_split=False"):
        mx.gluon.utils.split_and_load(nd.arange(3), contexts)
    with pytest.raises(ValueError, match='device="cuda"'):
        mx.gluon.utils.split_and_load(nd.arange(3), ["gpu(0)"])
