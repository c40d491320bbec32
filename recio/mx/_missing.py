"""What happens when a script asks for a part of MXNet that recio does not have."""

import difflib
import dis
import sys
import warnings
from collections.abc import Callable, Collection, Mapping
from typing import Any

_ONLY_DATA = (
    ", which offers only MXNet's data loading. To train with MXNet, keep `import mxnet` and use "
    'recio.mx.io.ImageRecordIter(..., framework="mxnet").'
)


def explain_missing(module: str, replacements: Mapping[str, str] | None = None) -> Callable[[str], Any]:
    """A module's `__getattr__`. `replacements` says what to use for the names that have a counterpart."""

    def __getattr__(name: str) -> Any:
        advice = f". Use {replacements[name]}." if replacements and name in replacements else _ONLY_DATA
        # `from module import name` would replace an AttributeError, and the advice with it, by its own ImportError.
        caller = sys._getframe().f_back
        is_import = caller is not None and dis.opname[caller.f_code.co_code[caller.f_lasti]] == "IMPORT_FROM"
        raise (ImportError if is_import else AttributeError)(f"{module}.{name} is not part of recio.mx{advice}")

    return __getattr__


def warn_unknown(function: str, name: str, known: Collection[str]) -> None:
    hint = "".join(f" Did you mean {nearest}?" for nearest in difflib.get_close_matches(name, known, 1, 0.5))
    warnings.warn(f"{function} has no argument {name}, so it is ignored.{hint}", stacklevel=5)
