"""mx.gluon.data.vision.transforms: an empty module, for scripts that import it even when they read a .rec."""

from recio.mx import _replacements
from recio.mx._missing import explain_missing as _explain_missing

__all__: list[str] = []
__getattr__ = _explain_missing("mx.gluon.data.vision.transforms", _replacements.TRANSFORMS)
