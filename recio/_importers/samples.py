"""What every kind of source gives `recio pack`."""

from abc import ABC, abstractmethod
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any, Generic, NamedTuple, TypeVar

import numpy as np
from numpy.typing import NDArray

from recio._errors import LocatedError
from recio._steps.programs import Size

Item = TypeVar("Item")


class Sample(NamedTuple):
    """One record to be."""

    key: int
    labels: Sequence[float]
    image: bytes
    segmentation: bytes | None = None  # an encoded image of class ids
    meta: dict[str, Any] | None = None
    boxed_size: Size | None = None  # of the picture on which its boxes were drawn, where the source tells


class Source(ABC, Generic[Item]):
    """Rows whose labels are known, and whose images are read on demand."""

    classes: list[str] | None
    first_labels: NDArray[np.float64]  # one for each row
    has_boxes = False

    @abstractmethod
    def items(self, rows: NDArray[np.int64], scratch: Path) -> Iterator[Item]:
        """The part of reading that goes in order. `scratch` is a folder with room for the output."""

    @abstractmethod
    def sample(self, item: Item) -> Sample:
        """The part of reading that any thread may do."""

    @abstractmethod
    def blame(self, item: Item, error: LocatedError) -> LocatedError:
        """The error, with the item's place in the source."""
