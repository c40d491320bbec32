"""Checks of users' arguments."""

import numbers
from collections.abc import Collection, Sequence
from typing import TypeVar

import numpy as np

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


def whole_numbers(
    name: str, value: int | Sequence[int], counts: Sequence[int], lowest: int, highest: int
) -> tuple[int, ...]:
    values = list(value) if isinstance(value, Sequence | np.ndarray) else [value]
    if len(values) not in counts:
        raise ValueError(f"{name} must be {' or '.join(map(str, counts))} numbers, not {value!r}")
    return tuple(whole_number(name, each, lowest, highest) for each in values)


def color(name: str, value: int | Sequence[int]) -> tuple[int, ...]:
    return (whole_numbers(name, value, (1, 3), 0, 255) * 3)[:3]
