"""Gluon's data sets. They also work under torch's DataLoader."""

import itertools
import os
from abc import ABC, abstractmethod
from collections.abc import Callable, Iterable, Sequence
from functools import partial
from pathlib import Path
from typing import Any

from recio.mx._errors import MXNetError
from recio.mx._image_functions import imdecode
from recio.mx._payloads import unpack
from recio.mx._record_io import MXIndexedRecordIO


class Dataset(ABC):
    __module__ = "recio.mx.gluon.data"

    @abstractmethod
    def __len__(self) -> int: ...

    @abstractmethod
    def __getitem__(self, idx: int) -> Any: ...

    def transform(self, fn: Callable[..., Any], lazy: bool = True) -> "Dataset":
        view = _View(self, range(len(self)), fn)
        return view if lazy else _View([view[index] for index in range(len(view))], range(len(view)))

    def transform_first(self, fn: Callable[[Any], Any], lazy: bool = True) -> "Dataset":
        return self.transform(partial(_on_first, fn), lazy)

    def filter(self, fn: Callable[[Any], bool]) -> "Dataset":
        return _View(self, [index for index in range(len(self)) if fn(self[index])])

    def take(self, count: int | None) -> "Dataset":
        return _View(self, range(len(self))[:count])

    def sample(self, sampler: Iterable[int]) -> "Dataset":
        return _View(self, list(sampler))

    def shard(self, num_shards: int, index: int) -> "Dataset":
        if not 0 <= index < num_shards:
            raise AssertionError(f"index must be from 0 to num_shards - 1, not {index}")
        size, longer = divmod(len(self), num_shards)
        bounds = [0, *itertools.accumulate(size + (number < longer) for number in range(num_shards))]
        return _View(self, range(bounds[index], bounds[index + 1]))


class _View(Dataset):
    def __init__(self, items: Any, chosen: Sequence[int], function: Callable[..., Any] | None = None) -> None:
        self._items, self._chosen, self._function = items, chosen, function

    def __len__(self) -> int:
        return len(self._chosen)

    def __getitem__(self, idx: int) -> Any:
        item = self._items[self._chosen[idx]]
        return (
            item
            if self._function is None
            else self._function(*item)
            if isinstance(item, tuple)
            else self._function(item)
        )


def _on_first(function: Callable[[Any], Any], first: Any, *rest: Any) -> Any:
    return (function(first), *rest) if rest else function(first)


class RecordFileDataset(Dataset):
    """The payloads of a .rec. Item i is the payload that line i of the .idx points to."""

    __module__ = "recio.mx.gluon.data"

    def __init__(self, filename: str | os.PathLike[str]) -> None:
        self.filename, self.idx_file = os.fspath(filename), str(Path(filename).with_suffix(".idx"))
        self._record = MXIndexedRecordIO(self.idx_file, filename, "r")

    def __len__(self) -> int:
        return len(self._record.keys)

    def __getitem__(self, idx: int) -> Any:
        return self._record.read_idx(self._record.keys[idx])


class ImageRecordDataset(RecordFileDataset):
    """An item is an RGB image and its label, or `transform` of the two."""

    __module__ = "recio.mx.gluon.data.vision"

    def __init__(
        self, filename: str | os.PathLike[str], flag: int = 1, transform: Callable[..., Any] | None = None
    ) -> None:
        super().__init__(filename)
        self._flag, self._transform = flag, transform

    def __getitem__(self, idx: int) -> Any:
        payload, key = super().__getitem__(idx), self._record.keys[idx]
        try:
            header, data = unpack(payload)
            item = imdecode(data, self._flag), header.label
        except MXNetError as error:
            raise MXNetError(
                f"{error} Remove it from the .idx.", Path(self.filename), key, self._record.idx[key]
            ) from None
        return self._transform(*item) if self._transform else item
