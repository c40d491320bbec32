"""Batch, what a loader yields."""

from collections.abc import Callable, Iterator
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
    meta: list[dict[str, Any]] | None = None
    """With `meta=True`, each row's dict."""

    def __iter__(self) -> Iterator[Any]:
        return iter((self.images, self.labels))

    def __getitem__(self, index: int | slice) -> Any:
        return (self.images, self.labels)[index]

    def __len__(self) -> int:
        return 2

    def __repr__(self) -> str:
        images = self._each_output(lambda array: f"{tuple(array.shape)} {array.dtype}")
        shapes = f"images {images}, labels {tuple(self.labels.shape)}"
        return f"<Batch: {shapes}, pad {self.pad}>"

    def trim(self) -> "Batch":
        """The real rows alone, without copying. There may be none."""
        return self._first_rows(len(self.keys) - self.pad)

    def to(self, device: Any, non_blocking: bool = False) -> "Batch":
        """A torch batch with `images`, `labels` and `mask` on `device`. The other fields stay on the host."""
        if not type(self.mask).__module__.startswith("torch"):
            raise TypeError('only a batch of torch tensors can move; make the Loader with framework="torch"')

        def moved(tensor: Any) -> Any:
            return tensor.to(device, non_blocking=non_blocking)

        return replace(self, images=self._each_output(moved), labels=moved(self.labels), mask=moved(self.mask))

    def _first_rows(self, count: int) -> "Batch":
        """Only filler may be cut off."""
        images, pad = self._each_output(lambda array: array[:count]), self.pad - (len(self.keys) - count)
        labels, mask, keys, indices, lengths = (
            array[:count] for array in (self.labels, self.mask, self.keys, self.indices, self.lengths)
        )
        return Batch(images, labels, mask, pad, keys, indices, lengths, self.meta and self.meta[:count])

    def _each_output(self, function: Callable[[Any], Any]) -> Any:
        """With several outputs, `images` is a list."""
        return list(map(function, self.images)) if isinstance(self.images, list) else function(self.images)
