"""From the label values of a batch's records to its label array."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from recio._format.record_file import is_class


@dataclass(frozen=True)
class LabelFormat:
    kind: str
    width: int | None
    fill: float

    def assemble(
        self,
        firsts: NDArray[np.float32],
        lengths: NDArray[np.int64],
        vectors: dict[int, NDArray[np.float32]],
        error_at: Callable[[int, str], Exception],
    ) -> NDArray[Any]:
        """`vectors` has the rows with more than one value."""
        if self.kind == "class":
            for row in np.flatnonzero(~is_class(firsts)).tolist():
                raise error_at(row, f'the label {firsts[row]!s} is not a class number. Pass labels="vector".')
            return firsts.astype(np.int64)
        longest = int(lengths.argmax())
        width = self.width or int(lengths[longest])
        if lengths[longest] > width:
            problem = f"the label has {lengths[longest]} values, more than label_width={width}. Raise label_width."
            raise error_at(longest, problem)
        labels = np.full((len(firsts), width), self.fill, np.float32)
        labels[:, 0] = firsts
        for row, values in vectors.items():
            labels[row, : len(values)] = values
        return labels
