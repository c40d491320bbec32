"""mx.gluon."""

from recio.mx._missing import explain_missing as _explain_missing
from recio.mx.gluon import data, utils

__all__ = ["data", "utils"]
__getattr__ = _explain_missing("mx.gluon")
