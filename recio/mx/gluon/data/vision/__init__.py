"""mx.gluon.data.vision."""

from recio.mx import _replacements
from recio.mx._datasets import ImageRecordDataset
from recio.mx._missing import explain_missing as _explain_missing
from recio.mx.gluon.data.vision import transforms

__all__ = ["ImageRecordDataset", "transforms"]
__getattr__ = _explain_missing("mx.gluon.data.vision", _replacements.VISION)
