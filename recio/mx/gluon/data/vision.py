"""mx.gluon.data.vision."""

from recio.mx._datasets import ImageRecordDataset
from recio.mx._missing import explain_missing as _explain_missing

__all__ = ["ImageRecordDataset"]
__getattr__ = _explain_missing("mx.gluon.data.vision")
