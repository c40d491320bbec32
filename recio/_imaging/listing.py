"""Steps as text, for messages and for `Loader.describe`."""

import textwrap
from collections.abc import Iterable, Iterator

from recio._imaging.pipeline import Listed
from recio._steps.wrappers import PIL

_WIDTH = 104


def label(step: object) -> str:
    """One line that names a step, with its arguments if it shows them."""
    if isinstance(step, PIL):
        return f"PIL({label(step.fn)})"
    text = repr(step)
    if text.startswith("<"):
        return str(getattr(step, "__name__", type(step).__name__))
    return textwrap.shorten(text, _WIDTH, placeholder=" ...)") if " " in text[:_WIDTH] else text[:_WIDTH]


def lines(listing: Iterable[Listed], is_on_gpu: bool) -> Iterator[str]:
    for text, place, depth in listing:
        if place == "output":
            place = "GPU" if is_on_gpu else "C"
        yield f"  {place:<8}{'  ' * depth}{text}"
