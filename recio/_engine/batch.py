"""Batch, what a loader yields."""

import sys
from collections.abc import Callable, Iterator
from dataclasses import dataclass, fields, replace
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from recio._data.dataset import Dataset
from recio._engine.config import Config
from recio._engine.geometry import Geometry
from recio._transforms.finishing import Finisher
from recio._transforms.form import Form
from recio._transforms.nesting import flattened, mapped, mapped_beside
from recio._transforms.output import Output


class Origin(NamedTuple):
    """What a batch's loader knew, for `recio.show`. It holds only where the arrays still fit it."""

    dataset: Dataset | None = None
    outputs: tuple[Output, ...] = ()
    label_kind: str | None = None
    paired: Output | None = None
    is_padded: bool = False

    @classmethod
    def of(cls, dataset: Dataset, config: Config) -> "Origin":
        """It keeps neither open files alive nor the user's callables, which may refer to the loader."""
        outputs = (
            replace(each, head=None, python=None, finisher=_without_steps(each.finisher))
            for each in config.pipeline.outputs
        )
        return cls(
            dataset._closed_twin(),
            tuple(outputs),
            config.labels.kind,
            config.pipeline.paired,
            config.shapes.stack == "pad",
        )


def _without_steps(finisher: Finisher | None) -> Finisher | None:
    return finisher and replace(finisher, form=Form(3), calls=())


class _WithOrigin:
    """The slot for a batch's Origin. It is no field, so frameworks that copy or move a dataclass leave it alone."""

    __slots__ = ("_origin",)

    def _set_origin(self, origin: Origin) -> None:
        self._origin = origin


@dataclass(eq=False, repr=False, slots=True)
class Batch(_WithOrigin):
    """One step's data. It unpacks and indexes as (images, labels).

    `images`, `labels` and `mask` are on the loader's device, in its framework. With views, `images` is a list or dict,
    and without any labels, `labels` is None. The last `pad` rows are filler, for which `mask` is False; `trim()` leaves
    them out. On the host are each row's key in `keys`, its position in `indices`, its number of label values or boxes
    in `lengths`, any dict in `meta`, and its `sizes` and `geometry`. With stack=False, pictures are lists of rows.
    """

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
    meta: list[dict[str, Any]] | Any = None
    """With `meta=True`, each row's dict. Otherwise None."""
    sizes: Any = None
    """Each row's height and width, without any padding. With views, a list or dict of such arrays."""
    geometry: Geometry | Any = None
    """With `geometry=True`, where the pixels came from. With views, a list or dict."""

    def __iter__(self) -> Iterator[Any]:
        return iter((self.images, self.labels))

    def __getitem__(self, index: int | slice) -> Any:
        return (self.images, self.labels)[index]

    def __len__(self) -> int:
        return 2

    def __reduce__(self) -> tuple[Any, ...]:
        return type(self), tuple(getattr(self, each.name) for each in fields(self))

    def __repr__(self) -> str:
        images = self._each_output(lambda rows: f"{_shape_of(rows)} {getattr(rows, 'dtype', '')}")
        shapes = f"images {images}, labels {None if self.labels is None else _shape_of(self.labels)}"
        return f"<Batch: {shapes}, pad {self.pad}>"

    def trim(self) -> "Batch":
        """The real rows alone, without copying. There may be none."""
        return self._first_rows(len(self.keys) - self.pad)

    def targets(self) -> list[dict[str, Any]]:
        """For torchvision's detectors: a dict a row, with `boxes` in pixels and `labels` from 1, as 0 is background."""
        if origin_of(self).label_kind not in ("boxes", None) or getattr(self.labels, "ndim", 0) != 3:
            raise ValueError('targets() needs a batch with labels="boxes"')
        targets, sizes = [], flattened(self.sizes)[0][0].tolist()
        for rows, count, (height, width) in zip(self.labels, self.lengths.tolist(), sizes, strict=True):
            boxes, classes = rows[:count, 1:5], rows[:count, 0] + 1
            if hasattr(rows, "new_tensor"):
                targets.append({"boxes": boxes * rows.new_tensor([width, height] * 2), "labels": classes.long()})
            else:
                arrays = sys.modules["cupy"] if hasattr(rows, "get") else np
                targets.append(
                    {"boxes": boxes * arrays.array([width, height] * 2, "f4"), "labels": classes.astype(int)}
                )
        return targets

    def to(self, device: Any, non_blocking: bool = False) -> "Batch":
        """A torch batch with `images`, `labels` and `mask` on `device`. The other fields stay on the host."""
        if not type(self.mask).__module__.startswith("torch"):
            raise TypeError('only a batch of torch tensors can move; make the Loader with framework="torch"')

        def moved(tensor: Any) -> Any:
            return None if tensor is None else tensor.to(device, non_blocking=non_blocking)

        return self._with(images=mapped(moved, self.images), labels=mapped(moved, self.labels), mask=moved(self.mask))

    def _first_rows(self, count: int) -> "Batch":
        """Only filler may be cut off."""
        images, pad = self._each_output(lambda array: array[:count]), self.pad - (len(self.keys) - count)
        labels, mask, keys, indices, lengths = (
            None if array is None else array[:count]
            for array in (self.labels, self.mask, self.keys, self.indices, self.lengths)
        )
        meta = self.meta and self.meta[:count]
        sizes, geometry = (
            mapped(lambda rows: None if rows is None else rows[:count], each) for each in (self.sizes, self.geometry)
        )
        return self._with(
            images=images,
            labels=labels,
            mask=mask,
            pad=pad,
            keys=keys,
            indices=indices,
            lengths=lengths,
            meta=meta,
            sizes=sizes,
            geometry=geometry,
        )

    def _with(self, **changes: Any) -> "Batch":
        batch = replace(self, **changes)
        batch._set_origin(origin_of(self))
        return batch

    def _each_output(self, function: Callable[[Any], Any]) -> Any:
        """An output is an array, or a list of rows. Only `sizes` tells that from a list of views."""
        return mapped_beside(function, self.images, self.sizes)


def _shape_of(rows: Any) -> object:
    return [tuple(each.shape) for each in rows] if isinstance(rows, list | tuple) else tuple(rows.shape)


def origin_of(batch: Batch) -> Origin:
    return getattr(batch, "_origin", _UNKNOWN)


_UNKNOWN = Origin()
