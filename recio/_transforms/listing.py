"""Steps as text, for messages and for `Loader.describe`."""

import textwrap
from collections.abc import Iterable, Iterator
from typing import NamedTuple

from recio._transforms.steps.wrappers import PIL

_WIDTH = 104


class Listed(NamedTuple):
    """A step as the user wrote it, and where it runs."""

    text: str
    place: str  # "C", "Python", "output" for what is done while the output is written, or "" for a heading
    depth: int = 0
    why_slow: str = ""  # of another library's step in Python


def label(step: object) -> str:
    """One line that names a step, with its arguments if it shows them."""
    if isinstance(step, PIL):
        return f"PIL({label(step.fn)})"
    text = repr(step)
    if text.startswith("<"):
        return str(getattr(step, "__name__", type(step).__name__))
    return textwrap.shorten(text, _WIDTH, placeholder=" ...)") if " " in text[:_WIDTH] else text[:_WIDTH]


def lines(listing: Iterable[Listed], is_on_gpu: bool) -> Iterator[str]:
    for text, place, depth, _ in listing:
        if place == "output":
            place = "GPU" if is_on_gpu else "C"
        yield f"  {place:<8}{'  ' * depth}{text}"
