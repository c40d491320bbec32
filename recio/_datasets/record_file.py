"""RecordFile, the data set that users see, and its Records."""

import copy
import operator
import os
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from multiprocessing.reduction import ForkingPickler
from typing import Any, Self, TypeAlias, overload

import numpy as np
from numpy.typing import NDArray

from recio._caching import cached_property
from recio._datasets.catalog import Catalog, name_of
from recio._datasets.labelling import Labelling, labelling_of
from recio._datasets.part import Part
from recio._datasets.segmentation import Ids, decode_map
from recio._datasets.sources import open_catalog, reopened, stored_form
from recio._drawing.preview import preview_png
from recio._errors import Key, UnsuitableError
from recio._recordio.footer import Body, decode_meta, split_body
from recio._recordio.frames import Label
from recio._storage.disk_cache import DiskCache
from recio._storage.urls import Stores
from recio._wording import counted

Source: TypeAlias = "str | os.PathLike[str] | Iterable[str | os.PathLike[str]] | RecordFile"


@dataclass(frozen=True, eq=False)
class Record:
    """One image with its labels. `label` is a float, or a float32 array if it was stored as one.

    `data` is the encoded image. `segmentation` is a uint8 or uint16 array of class ids, and `meta` a dict; each is None
    if the record has none.
    """

    __module__ = "recio"

    key: int | Any  # or text, which few files have
    label: Label
    id: int
    id2: int
    data: bytes = field(repr=False)
    # Any stands for None, here and in `classes`: users know whether their data has these, and need not check.
    segmentation: Ids | Any = field(default=None, repr=False)
    meta: dict[str, Any] | Any = field(default=None, repr=False)

    def __eq__(self, other: object) -> bool:
        if not isinstance(other, Record):
            return NotImplemented
        plain = operator.attrgetter("key", "id", "id2", "data", "meta")
        return (
            plain(self) == plain(other)
            and np.array_equal(self.label, other.label, equal_nan=True)
            and np.array_equal(np.asarray(self.segmentation), np.asarray(other.segmentation))
        )

    def _repr_png_(self) -> bytes:
        """What a notebook shows."""
        return preview_png(self.key, self.label, self.data, self.segmentation, self.meta)


class RecordFile(Sequence[Record]):
    """The image records of a source, as a sequence. It is safe across threads, fork and pickling.

    A pickle holds its paths and no secret, and opens the files when it is first used.

    Args:
        source: A .rec, a pattern such as "train-*.rec", a folder with one .rec or its shards, a folder of class
            folders, or a list of these. All but class folders may be URLs: s3://, gs://, az:// or http(s)://.
        storage_options: For URLs, the keywords of obstore's store, such as `region`, `endpoint`, `skip_signature`,
            `client_options` and `retry_config`, or an AWS `profile`. The usual environment variables work without.
        cache: A folder that keeps what is fetched from URLs. Ranks and jobs may share it.
        cache_bytes: Its size. By default, half of the free disk.
    """

    __module__ = "recio"

    _stored: dict[str, Any]  # of one that was unpickled

    def __init__(
        self,
        source: Source,
        *,
        storage_options: Mapping[str, Any] | None = None,
        cache: str | os.PathLike[str] | None = None,
        cache_bytes: int | None = None,
    ) -> None:
        if cache is None and cache_bytes is not None:
            raise ValueError("cache_bytes is the size of a cache, so pass its folder as `cache`")
        if not isinstance(source, RecordFile):
            stores = Stores(storage_options, None if cache is None else DiskCache(cache, cache_bytes))
            self._catalog = open_catalog(source, stores)
        elif storage_options is None and cache is None:
            self._catalog = source._catalog
        else:
            raise ValueError("storage_options and cache apply when a URL is opened, and this RecordFile is open")

    def __init_subclass__(cls, **options: Any) -> None:
        super().__init_subclass__(**options)
        ForkingPickler.register(cls, RecordFile._reduce_whole)

    def __getstate__(self) -> dict[str, Any]:
        attributes = self._attributes()
        if catalog := attributes.pop("_catalog", None):
            attributes["_stored"] = stored_form(catalog)
        return attributes

    def __copy__(self) -> Self:
        twin = object.__new__(type(self))
        vars(twin).update(self._attributes())
        return twin

    def __deepcopy__(self, memo: dict[int, Any]) -> Self:
        """The catalog is shared, with its secrets, as its data does not change."""
        twin = memo[id(self)] = object.__new__(type(self))
        if catalog := vars(self).get("_catalog"):
            memo[id(catalog)] = catalog
        vars(twin).update(copy.deepcopy(self._attributes(), memo))
        return twin

    def __len__(self) -> int:
        return len(self._catalog)

    @overload
    def __getitem__(self, position: int) -> Record: ...
    @overload
    def __getitem__(self, position: slice) -> list[Record]: ...
    def __getitem__(self, position: int | slice) -> Record | list[Record]:
        if isinstance(position, slice):
            return [self[each] for each in range(len(self))[position]]
        part, row = self._locate(position)
        label, id, id2, data = part.record(row)
        with part.locating(row):
            image, png, meta = split_body(data)
            return Record(part.key_at(row), label, id, id2, image, decode_map(png) if png else None, decode_meta(meta))

    def __repr__(self) -> str:
        if "_catalog" not in vars(self):  # its files may not be on this machine
            return f"<RecordFile {name_of(self._stored['source'])}>"
        return f"<RecordFile {self._catalog.name}: {counted(len(self), 'record')}>"

    def get(self, key: Key) -> Record:
        """The record with this .idx key. KeyError if there is none."""
        key = key if isinstance(key, str) else operator.index(key)
        found = self._catalog.positions_with(key)
        if not found:
            raise KeyError(f"{self!r} has no image with key {key!r}")
        if len(found) > 1:
            problem = f"this key is ambiguous, as {len(found)} records have it. Use a position, as in dataset[i]."
            raise UnsuitableError(problem, self._catalog.locate(found[0])[0].path, key)
        return self[found[0]]

    @cached_property
    def keys(self) -> NDArray[Any]:
        """Each record's .idx key."""
        return _read_only(self._catalog.index.all_keys())

    @cached_property
    def labels(self) -> NDArray[Any]:
        """Each record's first label: int64 if all are whole numbers, otherwise float32."""
        labels = self._catalog.first_labels()
        return _read_only(labels.astype(np.int64) if is_class(labels).all() else labels)

    @cached_property
    def classes(self) -> list[str] | Any:
        """The class names that `recio pack` wrote, or those of the folders. None without any, or if files disagree."""
        return self._catalog.classes()

    @cached_property
    def num_classes(self) -> int:
        """The number of class names or, without them, one more than the highest label."""
        if self.classes is not None:
            return len(self.classes)
        if self.labels.dtype.kind == "f" or self._labelling.kind in ("vector", "boxes"):
            problem = (
                "the first labels are no class numbers, so there are no classes to count. Look at the records' `label`."
            )
            raise UnsuitableError(problem, self._catalog.parts[0].path)
        return int(self.labels.max()) + 1

    @cached_property
    def _catalog(self) -> Catalog:
        return reopened(self._stored)

    def _attributes(self) -> dict[str, Any]:
        return {name: value for name, value in vars(self).items() if name not in ("keys", "labels", "_labelling")}

    def _reduce_whole(self) -> tuple[Any, ...]:
        """For the program's own worker processes, which share its index and need its secrets."""
        return object.__new__, (type(self),), self._attributes()

    @cached_property
    def _labelling(self) -> Labelling:
        return labelling_of(self._catalog)

    def _locate(self, position: int) -> tuple[Part, int]:
        if not -len(self) <= operator.index(position) < len(self):
            raise IndexError(f"position {position} is outside {self!r}; `get` takes a key")
        return self._catalog.locate(operator.index(position) % len(self))

    def _undecoded(self, position: int) -> tuple[Label, Body]:
        """A record's label and parts, for those who need not pay for decoding its map."""
        part, row = self._locate(position)
        label, _, _, data = part.record(row)
        with part.locating(row):
            return label, split_body(data)

    def _closed_twin(self) -> "RecordFile":
        """The same data set, which opens its files only when it is read."""
        twin = object.__new__(RecordFile)
        twin._catalog = copy.copy(self._catalog)
        twin._catalog.parts = [part.closed_twin() for part in self._catalog.parts]
        return twin

    def _cached_bytes(self) -> int:
        """What `keys` and `labels` hold, once they have been asked for."""
        return sum(vars(self)[name].nbytes for name in ("keys", "labels") if name in vars(self))


ForkingPickler.register(RecordFile, RecordFile._reduce_whole)


def is_class(labels: NDArray[np.float32]) -> NDArray[np.bool_]:
    with np.errstate(invalid="ignore"):  # damage can make a signalling NaN
        return np.asarray((labels == np.rint(labels)) & (np.abs(labels) < 2.0**63))


def _read_only(array: NDArray[Any]) -> NDArray[Any]:
    array.flags.writeable = False
    return array
