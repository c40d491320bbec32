"""mx.base."""

from recio.mx._errors import MXNetError
from recio.mx._missing import explain_missing as _explain_missing

__all__ = ["MXNetError"]
__getattr__ = _explain_missing("mx.base")
