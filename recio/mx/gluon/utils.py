"""mx.gluon.utils."""

from recio.mx._arrays import split_and_load, split_data
from recio.mx._missing import explain_missing as _explain_missing

__all__ = ["split_and_load", "split_data"]
__getattr__ = _explain_missing("mx.gluon.utils")
