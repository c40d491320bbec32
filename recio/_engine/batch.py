"""Batch, what a loader yields."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from numpy.typing import NDArray


@dataclass(eq=False, repr=False, slots=True)
class Batch:
    """One step's data. It unpacks and indexes as (images, labels). The last `pad` rows are filler."""

    __module__ = "recio"

    images: Any
    labels: Any
    mask: Any
    """True for real rows."""
    pad: int
    keys: NDArray[Any]
    """Each row's .idx key."""
    indices: NDArray[np.int64]
    """Each row's position in `loader.dataset`."""
    lengths: Any
    """How many label values, or boxes, each row has."""

    def __iter__(self) -> Iterator[Any]:
        return iter((self.images, self.labels))

    def __getitem__(self, index: int | slice) -> Any:
        return (self.images, self.labels)[index]

    def __len__(self) -> int:
        return 2

    def __repr__(self) -> str:
        shapes = f"images {tuple(self.images.shape)} {self.images.dtype}, labels {tuple(self.labels.shape)}"
        return f"<Batch: {shapes}, pad {self.pad}>"

    def trim(self) -> "Batch":
        """The real rows alone, without copying."""
        real = slice(len(self.keys) - self.pad)
        return Batch(
            self.images[real],
            self.labels[real],
            self.mask[real],
            0,
            self.keys[real],
            self.indices[real],
            self.lengths[real],
        )

    def to(self, device: Any, non_blocking: bool = False) -> "Batch":
        """A torch batch with `images`, `labels` and `mask` on `device`. The other fields stay on the host."""
        if not type(self.images).__module__.startswith("torch"):
            raise TypeError('only a batch of torch tensors can move; make the Loader with framework="torch"')
        images, labels, mask = (
            each.to(device, non_blocking=non_blocking) for each in (self.images, self.labels, self.mask)
        )
        return replace(self, images=images, labels=labels, mask=mask)
