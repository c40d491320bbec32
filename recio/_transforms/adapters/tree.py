"""A transform with the libraries' containers taken off: steps, chances, and last perhaps a fork into views."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any, TypeAlias

from recio._transforms import core
from recio._transforms.calls import Call

Node: TypeAlias = "Call | Chance | Fork | core.Step"
Unfold = Callable[[Call], list[Node]]


@dataclass(frozen=True)
class Chance:
    """One list that may happen, or with `weights` several to draw from."""

    original: Call | None  # which can run in its place
    heading: str
    branches: Sequence[Sequence[Node]]
    probability: float | None = None
    weights: Sequence[float] | None = None
    draws: int = 1
    distinct: bool = False
    keeps_order: bool = False


@dataclass(frozen=True)
class Fork:
    original: Call | None
    shared: Sequence[Node]
    views: Sequence[Sequence[Node]]
    nest: Any  # the views' places, in the lists and dicts that the user gets
