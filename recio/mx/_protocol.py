"""MXNet's iterator protocol."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from typing import Any, Self

import numpy as np


class DataDesc(tuple[str, tuple[int, ...]]):
    """A (name, shape) pair. `dtype` and `layout` are attributes only."""

    __module__ = "recio.mx.io"
    dtype: Any
    layout: str

    def __new__(cls, name: str, shape: tuple[int, ...], dtype: Any = np.float32, layout: str = "NCHW") -> Self:
        description = super().__new__(cls, (name, shape))
        description.dtype, description.layout = dtype, layout
        return description

    def __getnewargs__(self) -> tuple[Any, ...]:
        return self.name, self.shape

    def __repr__(self) -> str:
        return f"DataDesc[{self.name},{self.shape},{self.dtype},{self.layout}]"

    @property
    def name(self) -> str:
        return self[0]

    @property
    def shape(self) -> tuple[int, ...]:
        return self[1]

    @staticmethod
    def get_batch_axis(layout: str | None) -> int:
        return 0 if layout is None else layout.find("N")

    @staticmethod
    def get_list(shapes: Iterable[tuple[str, Any]], types: Iterable[tuple[str, Any]] | None) -> list["DataDesc"]:
        by_name = None if types is None else dict(types)
        return [DataDesc(name, shape, np.float32 if by_name is None else by_name[name]) for name, shape in shapes]


@dataclass(eq=False, repr=False)
class DataBatch:
    """`data` and `label` are lists of arrays. The last `pad` samples are filler."""

    data: Sequence[Any] | None
    label: Sequence[Any] | None = None
    pad: int | None = None
    index: Any = None
    bucket_key: Any = None
    provide_data: Any = None
    provide_label: Any = None

    def __repr__(self) -> str:
        data, label = ([array.shape for array in arrays] if arrays else None for arrays in (self.data, self.label))
        return f"DataBatch: data shapes: {data} label shapes: {label}"


class DataIter:
    """A second loop over it is empty until `reset`. Subclasses override `next`, or `iter_next` and the getters."""

    __module__ = "recio.mx.io"

    def __init__(self, batch_size: int = 0) -> None:
        self.batch_size = batch_size

    def __iter__(self) -> Self:
        return self

    def __next__(self) -> Any:
        return self.next()

    def next(self) -> Any:
        if not self.iter_next():
            raise StopIteration
        return DataBatch(self.getdata(), self.getlabel(), self.getpad(), self.getindex())

    def reset(self) -> None:
        """Starts the next epoch."""

    def iter_next(self) -> bool:
        return False

    def getdata(self) -> Any:
        return None

    def getlabel(self) -> Any:
        return None

    def getindex(self) -> Any:
        return None

    def getpad(self) -> Any:
        return None
