"""Dataset, the table of records that users see, and its Records."""

import copy
import functools
import operator
import os
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from multiprocessing.reduction import ForkingPickler
from pathlib import Path
from typing import Any, NamedTuple, Self, overload

import numpy as np
from numpy.typing import ArrayLike, NDArray

from recio._caching import cached_property
from recio._data.catalog import Catalog
from recio._data.cells import RowError, TextColumn, as_array, as_cells, plain, restored
from recio._data.entries import given_classes, plain_entries, table_of_entries
from recio._data.joining import joined
from recio._data.labelling import Labelling, labelling_of
from recio._data.labels import whole_labels
from recio._data.segmentation import Ids, decode_map
from recio._drawing.preview import preview_png
from recio._errors import FormatError, Key, StorageError, UnsuitableError
from recio._recordio.footer import Body, decode_meta, split_body
from recio._recordio.frames import Label
from recio._storage.store_errors import MissingError
from recio._storage.urls import Url
from recio._wording import counted, printable

_CACHED = ("_keys", "_labels", "_labelling", "_names", "_sizes")


@dataclass(frozen=True, eq=False)
class Record:
    """One image with its labels. `label` is a float, or a float32 array if it was stored as one.

    `data` is the encoded image. `segmentation` is a uint8 or uint16 array of class ids, and `meta` a dict; each is None
    if the record has none, as is `paired`, its encoded second picture.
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
    paired: bytes | Any = field(default=None, repr=False)

    def __eq__(self, other: object) -> bool:
        if not isinstance(other, Record):
            return NotImplemented
        plain = operator.attrgetter("key", "id", "id2", "data", "meta", "paired")
        return (
            plain(self) == plain(other)
            and np.array_equal(self.label, other.label, equal_nan=True)
            and np.array_equal(np.asarray(self.segmentation), np.asarray(other.segmentation))
        )

    def _repr_png_(self) -> bytes:
        """What a notebook shows."""
        return preview_png(self.key, self.label, self.data, self.segmentation, self.meta)


class Construction(NamedTuple):
    """The public function that makes a data set again, with its arguments. That is what a pickle holds."""

    function: Callable[..., "Dataset"]
    arguments: tuple[Any, ...]
    keywords: Mapping[str, Any] = {}


class Dataset(Sequence[Record]):
    """A table of image records, read in place. `Loader`, `pack` and the other tools take one.

        data = recio.Dataset(frame.path, frame.diagnosis, root="images")
        train = data.subset(frame.fold != 0)

    It is safe across threads and fork. A pickle holds no secret, and opens the files when it is first used. Each of the
    columns below has an entry for each image, by position: it is a list, an array, a Series or an Arrow array.

    Args:
        images: Paths, encoded bytes, or a uint8 array of (N, H, W) or (N, H, W, C).
        labels: Whole numbers or names, which are classes; floats, of any shape; or lists of names, for multi-hot.
        root: Where paths start that are not absolute. By default, in the working folder.
        classes: The names of the classes in their order, or a file with one on each line. By default they are sorted.
        boxes: Rows of class, xmin, ymin, xmax, ymax, in pixels of the upright image.
        segmentation: Maps of class ids: paths, bytes or arrays.
        paired: Second pictures, such as mattes, in one ratio with their images: paths, bytes or arrays.
        meta: A DataFrame, a dict of columns, or a list of dicts.
    """

    __module__ = "recio"

    _call: Construction
    _stored: dict[str, Any]  # of one that was unpickled

    def __init__(
        self,
        images: Any,
        labels: Any = None,
        *,
        root: str | os.PathLike[str] | None = None,
        classes: Iterable[str] | str | os.PathLike[str] | None = None,
        boxes: Any = None,
        segmentation: Any = None,
        paired: Any = None,
        meta: Any = None,
    ) -> None:
        given = {"images": images, "labels": labels, "boxes": boxes, "segmentation": segmentation}
        given |= {"paired": paired, "meta": meta}
        entries, folder, names = plain_entries(given), Path(root or ""), given_classes(classes)
        self._catalog = Catalog([table_of_entries(entries, folder, names)])
        self._call = Construction(Dataset, (), entries | {"root": os.fspath(folder.absolute()), "classes": names})

    def __init_subclass__(cls, **options: Any) -> None:
        super().__init_subclass__(**options)
        ForkingPickler.register(cls, Dataset._reduce_whole)

    def __getstate__(self) -> dict[str, Any]:
        attributes = self._attributes()
        if (catalog := attributes.pop("_catalog", None)) is not None:
            attributes["_stored"] = _stored_form(attributes.pop("_call"), catalog)
        return attributes

    def __copy__(self) -> Self:
        twin = object.__new__(type(self))
        vars(twin).update(self._attributes())
        return twin

    def __deepcopy__(self, memo: dict[int, Any]) -> Self:
        """The catalog is shared, with its secrets, as its data does not change."""
        twin = memo[id(self)] = object.__new__(type(self))
        memo |= {id(vars(self)[name]): vars(self)[name] for name in ("_catalog", "_call") if name in vars(self)}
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
        label, id, id2, data = self._catalog.record(position := self._checked(position))
        with self._catalog.locating(position):
            (image, png, meta, paired), key = split_body(data), self._catalog.key_at(position)
            return Record(
                key, label, id, id2, image, decode_map(png) if png else None, decode_meta(meta), paired or None
            )

    def __add__(self, other: "Dataset") -> "Dataset":
        """One after the other. Classes are matched by name: this one's keep their numbers, and new ones follow."""
        if not isinstance(other, Dataset):
            return NotImplemented
        catalog = joined([self._catalog, other._catalog])
        is_sum = self._call.function is functools.reduce
        terms = [*(self._call.arguments[1] if is_sum else [self]), other]
        return made_by(Construction(functools.reduce, (operator.add, terms)), catalog)

    def __repr__(self) -> str:
        if "_catalog" not in vars(self):  # its files may not be on this machine
            return f"<{type(self).__name__} {printable(self._stored['name'])}>"
        return f"<{type(self).__name__} {printable(self._catalog.name)}: {counted(len(self), 'record')}>"

    def get(self, key: Key) -> Record:
        """The record with this key. KeyError if there is none."""
        key = key if isinstance(key, str) else operator.index(key)
        found = self._catalog.positions_with(key)
        if not found:
            raise KeyError(f"{self!r} has no image with key {key!r}")
        if len(found) > 1:
            problem = f"this key is ambiguous, as {len(found)} records have it. Use a position, as in dataset[i]."
            raise UnsuitableError(problem, self._catalog.locate(found[0])[0].path, key)
        return self[found[0]]

    def subset(self, which: ArrayLike | slice) -> "Dataset":
        """The records at these positions, in their order; or those for which a mask is true."""
        given = np.arange(len(self))[which] if isinstance(which, slice) else np.asarray(which)
        if given.ndim != 1 or (given.size and given.dtype.kind not in "biu"):
            raise TypeError(f"subset takes positions or a mask of booleans, not {given.dtype} of shape {given.shape}")
        if given.dtype == bool and len(given) != len(self):
            raise ValueError(f"the mask has {len(given):,} entries for {self!r}. Give one for each record.")
        positions = np.flatnonzero(given) if given.dtype == bool else given.astype(np.int64)
        if len(positions):
            self._checked(positions.max())
            if self._checked(lowest := positions.min()) != lowest:
                positions %= len(self)
        chosen = made_by(Construction(Dataset.subset, (self, positions)), self._catalog.subset(positions))
        chosen.classes = self.classes
        return chosen

    def with_labels(self, labels: Any, classes: Iterable[str] | str | os.PathLike[str] | None = None) -> "Dataset":
        """The same images, maps, pairs and meta with other labels, of the kinds that `Dataset` takes."""
        cells, names = as_cells("labels", labels), given_classes(classes)
        if not len(cells) == len(self) > 0:
            raise ValueError(f"there are {len(cells):,} labels for {self!r}. Give one for each record.")
        try:
            catalog = self._catalog.with_labels(whole_labels(cells, names), is_by_user=True)
        except RowError as error:
            raise UnsuitableError(f"entry {error.row} of labels {error.problem}.") from None
        return made_by(Construction(Dataset.with_labels, (self, cells, names)), catalog)

    def column(self, name: str) -> NDArray[Any]:
        """One entry of every record's `meta`, as an array, to filter by."""
        values = self._catalog.gathered(lambda part, rows: part.meta_values(name, rows))
        if values and all(value is None for value in values) and name not in (first := self[0].meta or {}):
            raise KeyError(f"the meta of {self!r} has no {name!r}, but {list(first)!r:.300}")
        array = as_array(values)
        return array.view(TextColumn) if array.dtype.kind == "U" else array

    @property
    def keys(self) -> NDArray[Any]:
        """Each record's key, as in an .idx."""
        return self._keys

    @property
    def labels(self) -> NDArray[Any]:
        """Each record's first label: int64 if all are whole numbers, otherwise float32."""
        return self._labels

    @labels.setter
    def labels(self, labels: object) -> None:
        raise AttributeError("a data set's labels cannot change. Use dataset.with_labels(labels), which gives another.")

    @property
    def names(self) -> NDArray[Any]:
        """Each record's path, member name or key, as text."""
        return self._names

    @property
    def sizes(self) -> NDArray[np.int64]:
        """Each upright image's height and width, from its header. Both are 0 if that is no image's."""
        return self._sizes

    @cached_property
    def classes(self) -> list[str] | Any:
        """The names of the classes. None if the source has none."""
        return self._catalog.classes

    @cached_property
    def num_classes(self) -> int:
        """The number of class names or, without them, one more than the highest label."""
        if self.classes is not None:
            return len(self.classes)
        if self.labels.dtype.kind == "f" or self._labelling.kind in ("vector", "boxes", "none"):
            problem = (
                "the first labels are no class numbers, so there are no classes to count. Look at the records' `label`."
            )
            raise UnsuitableError(problem, self._catalog.parts[0].path)
        return int(self.labels.max()) + 1

    @cached_property
    def _keys(self) -> NDArray[Any]:
        return _read_only(self._catalog.keys(np.arange(len(self))))

    @cached_property
    def _labels(self) -> NDArray[Any]:
        labels, new, part = self._catalog.first_labels(), self._catalog.new_labels[0], self._catalog.parts[0]
        were_floats = (new.shape if new else part.label_shape) == ()
        return _read_only(labels.astype(np.int64) if is_class(labels).all() and not were_floats else labels)

    @cached_property
    def _names(self) -> NDArray[Any]:
        return _read_only(as_array(self._catalog.gathered(lambda part, rows: part.names(rows))))

    @cached_property
    def _sizes(self) -> NDArray[np.int64]:
        return _read_only(self._catalog.sizes())

    @cached_property
    def _labelling(self) -> Labelling:
        return labelling_of(self._catalog)

    @cached_property
    def _catalog(self) -> Catalog:
        made = _made_again(self._stored)
        self._call = made._call
        return made._catalog

    def _attributes(self) -> dict[str, Any]:
        return {name: value for name, value in vars(self).items() if name not in _CACHED}

    def _reduce_whole(self) -> tuple[Any, ...]:
        """For the program's own worker processes, which share its index and need its secrets."""
        return object.__new__, (type(self),), self._attributes()

    def _checked(self, position: int) -> int:
        if not -len(self) <= operator.index(position) < len(self):
            raise IndexError(f"position {position} is outside {self!r}; `get` takes a key")
        return operator.index(position) % len(self)

    def _undecoded(self, position: int) -> tuple[Label, Body]:
        """A record's label and parts, for those who need not pay for decoding its map."""
        label, _, _, data = self._catalog.record(position := self._checked(position))
        with self._catalog.locating(position):
            return label, split_body(data)

    def _closed_twin(self) -> "Dataset":
        """The same data set, which opens its files only when it is read. It cannot be pickled."""
        twin = object.__new__(Dataset)
        twin._catalog = self._catalog.closed_twin()
        return twin

    def _cached_bytes(self) -> int:
        """What the arrays hold that have been asked for."""
        return sum(getattr(vars(self).get(name), "nbytes", 0) for name in _CACHED)


ForkingPickler.register(Dataset, Dataset._reduce_whole)
Dataset.subset.__module__ = Dataset.with_labels.__module__ = "recio"  # the name that a pickle holds


def made_by(call: Construction, catalog: Catalog) -> Dataset:
    dataset = object.__new__(Dataset)
    dataset._call, dataset._catalog = call, catalog
    return dataset


def is_class(labels: NDArray[np.float32]) -> NDArray[np.bool_]:
    with np.errstate(invalid="ignore"):  # damage can make a signalling NaN
        return np.asarray((labels == np.rint(labels)) & (np.abs(labels) < 2.0**63))


def _stored_form(call: Construction, catalog: Catalog) -> dict[str, Any]:
    """The call without secrets, and marks of the content."""
    is_derived = call.function in (functools.reduce, Dataset.subset, Dataset.with_labels)
    stores = [part.path.store for part in catalog.parts if isinstance(part.path, Url) and not is_derived]
    keywords = {name: plain(value) for name, value in call.keywords.items()}
    return {
        "call": (
            call.function,
            tuple(map(plain, call.arguments)),
            keywords | (stores[0].public_arguments() if stores else {}),
        ),
        "name": catalog.name,
        "had_secrets": any(store.has_secrets for store in stores),
        "fingerprint": catalog.fingerprint,
        "pins": [] if is_derived else [part.pin() for part in catalog.parts],
    }


def _made_again(stored: Mapping[str, Any]) -> Dataset:
    function, arguments, keywords = stored["call"]
    try:
        made: Dataset = function(*map(restored, arguments), **{name: restored(each) for name, each in keywords.items()})
    except (StorageError, MissingError) as error:
        if not stored["had_secrets"]:
            raise
        raise StorageError(
            f"{error} This data set was unpickled, and a pickle keeps no password, query or key. Open it again with "
            "those, or put the credentials into the environment."
        ) from None
    for part, pin in zip(made._catalog.parts, stored["pins"], strict=False):
        part.check_pin(pin)
    if made._catalog.fingerprint != stored["fingerprint"]:
        raise FormatError("its records have changed since it was opened and pickled. Open it again.", stored["name"])
    return made


def _read_only(array: NDArray[Any]) -> NDArray[Any]:
    array.flags.writeable = False
    return array
