"""mx.gluon.data."""

from recio.mx import _replacements
from recio.mx._datasets import Dataset, RecordFileDataset
from recio.mx._missing import explain_missing as _explain_missing
from recio.mx.gluon.data import vision

__all__ = ["Dataset", "RecordFileDataset", "vision"]
__getattr__ = _explain_missing("mx.gluon.data", _replacements.DATA)
