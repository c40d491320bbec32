"""Progress bars, for those who can see them: on a terminal and in a notebook, but not in a log file."""

import sys
import warnings
from collections.abc import Iterable
from typing import Any, NoReturn, TypeVar, overload

from tqdm import TqdmWarning, tqdm

Item = TypeVar("Item")

_BRIEF_SECONDS = 1


@overload
def progress_bar(items: Iterable[Item], *, unit: str, quiet: bool, **options: Any) -> "tqdm[Item]": ...
@overload
def progress_bar(*, unit: str, quiet: bool, total: int, **options: Any) -> "tqdm[NoReturn]": ...
def progress_bar(items: Iterable[Item] | None = None, *, unit: str, quiet: bool, **options: Any) -> Any:
    """A tqdm with these options. In a notebook it is a widget if ipywidgets is installed, and otherwise text."""
    kind: Any = tqdm
    options |= {"unit": f" {unit}", "disable": quiet or None}
    if not quiet and _is_in_notebook():
        with warnings.catch_warnings():
            warnings.simplefilter("ignore", TqdmWarning)  # of the lack of ipywidgets, which text makes up for
            from tqdm import auto
        # A notebook's streams are no terminals, and it shows stderr as an error.
        kind, options = auto.tqdm, options | {"disable": False, "file": sys.stdout}
        if not options.get("leave", True):  # a saved notebook keeps even a bar that has removed itself
            options["delay"] = _BRIEF_SECONDS
    return kind(items, **options)


def _is_in_notebook() -> bool:
    get_shell = getattr(sys.modules.get("IPython"), "get_ipython", None)
    return get_shell is not None and hasattr(get_shell(), "kernel")
