"""Normalize."""

from collections.abc import Sequence

from recio._transforms.checks import channel_values
from recio._transforms.steps.base import Transform


class Normalize(Transform):
    """(pixel / 255 - mean) / std, with one value for each output channel or one for all.

    `inplace` is accepted for torchvision's sake; there is no copy to save.
    """

    def __init__(self, mean: float | Sequence[float], std: float | Sequence[float], inplace: bool = False) -> None:
        self.mean = channel_values("mean", mean)
        self.std = channel_values("std", std)
        if min(map(abs, self.std)) < 1e-30:
            raise ValueError(f"std must not be 0, but is {std!r}")
        if max(map(abs, self.mean)) > 1:
            raise ValueError(f"mean and std are on the 0 to 1 scale, but mean is {mean!r}. Divide both by 255.")
