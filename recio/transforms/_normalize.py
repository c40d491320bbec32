"""Normalize."""

from collections.abc import Sequence

import numpy as np

from recio.transforms._native_steps import Transform


class Normalize(Transform):
    """(pixel / 255 - mean) / std, with one value for each output channel or one for all.

    `inplace` is accepted for torchvision's sake; there is no copy to save.
    """

    def __init__(self, mean: float | Sequence[float], std: float | Sequence[float], inplace: bool = False) -> None:
        self.mean = _channel_values("mean", mean)
        self.std = _channel_values("std", std)
        if min(map(abs, self.std)) < 1e-30:
            raise ValueError(f"std must not be 0, but is {std!r}")
        if max(map(abs, self.mean)) > 1:
            raise ValueError(f"mean and std are on the 0 to 1 scale, but mean is {mean!r}. Divide both by 255.")


def _channel_values(name: str, given: float | Sequence[float]) -> tuple[float, ...]:
    values = np.asarray(given, np.float64).ravel()
    if len(values) not in (1, 3) or not np.isfinite(values).all():
        raise ValueError(f"{name} must be 1 or 3 finite numbers, not {given!r}")
    return tuple(values.tolist())
