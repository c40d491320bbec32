"""MXNet's data API under MXNet's names: `from recio import mx`. docs/mxnet.md lists what is here."""

from recio.mx import base, gluon, image, io, ndarray, random, recordio
from recio.mx import image as img
from recio.mx import ndarray as nd
from recio.mx._missing import explain_missing as _explain_missing
from recio.mx.base import MXNetError
from recio.mx.ndarray import cpu

__all__ = ["MXNetError", "base", "cpu", "gluon", "image", "img", "io", "nd", "ndarray", "random", "recordio"]
__getattr__ = _explain_missing("mx")
