"""What happens when a script asks for a part of MXNet that recio does not have."""

import difflib
import warnings
from collections.abc import Callable, Collection
from typing import Any


def explain_missing(module: str) -> Callable[[str], Any]:
    def __getattr__(name: str) -> Any:
        raise AttributeError(
            f"{module}.{name} is not part of recio.mx, which offers only MXNet's data loading. To train with MXNet, "
            'keep `import mxnet` and use recio.mx.io.ImageRecordIter(..., framework="mxnet").'
        )

    return __getattr__


def warn_unknown(function: str, name: str, known: Collection[str]) -> None:
    hint = "".join(f" Did you mean {nearest}?" for nearest in difflib.get_close_matches(name, known, 1, 0.5))
    warnings.warn(f"{function} has no argument {name}, so it is ignored.{hint}", stacklevel=5)
