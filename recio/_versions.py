"""Refusing a library that is too old at once, as it would otherwise fail in the middle of a job."""

import re
from types import ModuleType

from recio._errors import RecioError

OLDEST = {"cupy": (14, 2), "transformers": (4, 57), "accelerate": (1, 9)}


def check_version(library: ModuleType) -> None:
    oldest = OLDEST[library.__name__]
    if tuple(map(int, re.findall(r"\d+", library.__version__)[:2])) < oldest:
        raise RecioError(
            f"recio needs {library.__name__} {oldest[0]}.{oldest[1]} or later, and this is {library.__version__}. "
            "Upgrade it with `pip install --upgrade`."
        )
