"""The form in which a loader gives its labels. The workers build the arrays, in csrc/batch/labels.c."""

from dataclasses import dataclass, field
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray

from recio import _native
from recio._arguments import one_of, whole_number
from recio._data.dataset import Dataset
from recio._data.labelling import has_only_two_levels
from recio._transforms.annotation import NAMES as ANNOTATION_NAMES

_KINDS = ("class", "vector", "boxes", "segmentation", "paired")  # `enum label_kind`
_LEAST_BOX_VALUES = 5
_IGNORED_CLASS = 255  # as in Pascal VOC and Cityscapes


class BadLabelError(Exception):
    """A row whose label does not suit a subclass of LabelFormat."""

    def __init__(self, row: int, problem: str) -> None:
        self.row, self.problem = row, problem


@dataclass(frozen=True)
class LabelFormat:
    kind: str
    width: int | None
    fill: float
    keeps_meta: bool = field(default=False, kw_only=True)
    is_absent: bool = field(default=False, kw_only=True)  # the workers then give the class 0
    shape: tuple[int, ...] | None = field(default=None, kw_only=True)  # of a row, unless it is the kind's

    @classmethod
    def for_data(
        cls, dataset: Dataset, asked: str | None, width: int | None, fill: float | None, keeps_meta: bool
    ) -> Self:
        """From a Loader's arguments."""
        kind, shape = dataset._labelling.settled(asked), None if asked else dataset._labelling.shape
        if fill is None:
            fill = _IGNORED_CLASS if kind == "segmentation" and not has_only_two_levels(dataset._catalog) else 0
        given = {"keeps_meta": keeps_meta, "is_absent": kind == "none"}
        return cls("class" if kind == "none" else kind, width, float(fill), shape=None if width else shape, **given)

    def __post_init__(self) -> None:
        if one_of("labels", self.kind, _KINDS) not in ("vector", "boxes") and self.width is not None:
            raise ValueError(f'label_width needs labels="vector" or "boxes"; with "{self.kind}" all rows have one size')
        if self.kind == "segmentation" and not (self.fill.is_integer() and abs(self.fill) < _native.ID_LIMIT):
            raise ValueError(
                f"label_fill must be a class id for a segmentation, such as 255 or -100, not {self.fill:g}"
            )
        if self.width is not None:
            whole_number("label_width", self.width, 1, _native.MAX_LABELS)

    @property
    def annotation(self) -> str:
        """The kind, if it is one that follows the image's geometry."""
        return self.kind if self.kind in ANNOTATION_NAMES else ""

    @property
    def is_picture(self) -> bool:
        return self.kind in ("segmentation", "paired")

    @property
    def map_fill(self) -> int | None:
        return int(self.fill) if self.kind == "segmentation" else None

    def for_core(self) -> tuple[int, int, float, bool]:
        return _KINDS.index(self.kind), self.width or 0, self.fill, self.keeps_meta

    def array(self, memory: _native.Memory, shape: tuple[int, ...], lengths_and_ids: _native.Memory) -> NDArray[Any]:
        """A batch's `labels`, on the memory that the workers have filled. `shape` is rows, width and a box's values.

        Pictures are not here.
        """
        if self.kind == "class" or self.is_picture:
            return np.ndarray(shape[0], np.int64, memory)
        return np.ndarray(shape[:2] if self.kind == "vector" else shape, np.float32, memory)

    def as_given(self, labels: Any) -> Any:
        """A batch's array, of any framework, in the form that the data set has."""
        if self.is_absent:
            return None
        return labels if self.shape is None or self.is_picture else labels.reshape((len(labels), *self.shape))

    def of_item(self, values: NDArray[np.float32]) -> Any:
        """One row's vector, for a map-style data set. A single value is a scalar."""
        return values.reshape(values.shape * (len(values) > 1) if self.shape is None else self.shape)[()]

    def expected_row_bytes(self, sampled_values: int) -> int:
        """What can be said of a row before the first batch, given the most values that a few records have."""
        if self.kind == "class" or self.is_picture:
            return 8
        return 4 * max((self.width or 0) * (_LEAST_BOX_VALUES if self.kind == "boxes" else 1), sampled_values)
