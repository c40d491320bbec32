"""Checks of users' arguments."""

import numbers
from collections.abc import Collection
from typing import TypeVar

T = TypeVar("T")


def whole_number(name: str, value: object, lowest: int, highest: int = 2**63 - 1) -> int:
    if isinstance(value, bool) or not isinstance(value, numbers.Integral):
        raise TypeError(f"{name} must be a whole number, not {value!r}")
    if int(value) < lowest:
        raise ValueError(f"{name} must be at least {lowest}, not {value}")
    if int(value) > highest:
        raise ValueError(f"{name} must be at most {highest}, not {value}")
    return int(value)


def one_of(name: str, value: T, choices: Collection[object]) -> T:
    if value not in tuple(choices):
        raise ValueError(f"{name} must be one of {', '.join(map(repr, choices))}, not {value!r}")
    return value
