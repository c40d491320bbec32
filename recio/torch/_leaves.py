"""The leaves of a torch data set, which are what its Subsets and ConcatDatasets hold, and what recio needs of each."""

import sys
from abc import ABC, abstractmethod
from collections.abc import Callable, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray
from torch.utils.data import ConcatDataset, Subset

from recio import _native
from recio._codecs.decoding import Decoding
from recio._data.boxes import boxes_from
from recio._data.catalog import Catalog
from recio._data.cells import RowError, Texts
from recio._data.columns import Files
from recio._data.dataset import Dataset
from recio._data.table import TablePart
from recio._engine.batch import Batch
from recio._engine.labels import LabelFormat
from recio._errors import FormatError
from recio._image_dataset import ImageDataset
from recio._transforms.compiler import Wanted
from recio._transforms.nesting import flattened, mapped

Positions = NDArray[np.int64]


class Transformed(ImageDataset):
    """A Dataset with a DataLoader's `transform`. Its other attributes are the Dataset's."""

    __module__ = "recio.torch"

    _layout = "NCHW"

    def __getattr__(self, name: str) -> Any:
        return object.__getattribute__(self, name) if name[0] == "_" else getattr(self._records, name)


def with_transform(dataset: Any, transform: object) -> Any:
    """The same tree with items for torch, so that its own DataLoader gives the same. Other classes are refused."""
    if isinstance(dataset, Dataset | Transformed):
        is_as_it_was = isinstance(dataset, Transformed) and transform is None
        return dataset if is_as_it_was else Transformed(getattr(dataset, "_records", dataset), transform)
    if _is_a(dataset, Subset):
        inner = with_transform(dataset.dataset, transform)
        return dataset if inner is dataset.dataset else Subset(inner, dataset.indices)
    if _is_a(dataset, ConcatDataset):
        parts = [with_transform(each, transform) for each in dataset.datasets]
        return (
            dataset
            if all(new is old for new, old in zip(parts, dataset.datasets, strict=True))
            else ConcatDataset(parts)
        )
    _kind_of(dataset)
    if transform is not None:
        raise TypeError(f"`transform` is for a recio.Dataset. Give it to the {type(dataset).__name__} itself.")
    return dataset


def flatten(dataset: Any, leaves: list[Any]) -> tuple[Positions, Positions]:
    """For each index: the number of its leaf, and its index there. New leaves are added to the list."""
    if _is_a(dataset, Subset):
        (numbers, positions), chosen = flatten(dataset.dataset, leaves), np.asarray(dataset.indices, np.int64)
        return numbers[chosen], positions[chosen]
    if _is_a(dataset, ConcatDataset):
        numbers, positions = np.hstack([flatten(each, leaves) for each in dataset.datasets])
        return numbers, positions
    if (number := next((at for at, each in enumerate(leaves) if each is dataset), len(leaves))) == len(leaves):
        leaves.append(dataset)
    return np.full(len(dataset), number), np.arange(len(dataset))


class Leaf(ABC):
    """One data set. Scripts edit those between epochs, so each pass asks anew."""

    labels = LabelFormat("class", None, 0)
    obstacle = ""  # why only its own __getitem__ can give its items
    gives_batch_labels = False  # collated, its targets are a batch's `labels`

    def __init__(self, dataset: Any) -> None:
        self.dataset = dataset
        self._made: tuple[object, Catalog] | None = None

    @staticmethod
    def of(dataset: Any) -> "Leaf":
        return _kind_of(dataset)(dataset)

    @property
    def transform(self) -> object:
        return self.dataset.transform

    @property
    def wanted(self) -> Wanted:
        return Wanted(Decoding(exif=False, background=None))

    @property
    def kind(self) -> tuple[Any, ...]:
        """Leaves of one kind can share their threads."""
        return id(self.transform), self.wanted, self.labels

    @abstractmethod
    def catalog(self) -> Catalog: ...

    def labels_in(self, batch: Batch) -> Sequence[Any]:
        """What each row's `target` needs of the batch."""
        return [None] * len(batch.keys)

    def target(self, position: int, label: Any) -> Any:
        target, change = self._stored_target(position), self.dataset.target_transform
        return target if change is None else change(target)

    def _stored_target(self, position: int) -> Any:
        return self.dataset.targets[position]

    def _unless_unchanged(self, mark: object, make: Callable[[], Catalog]) -> Catalog:
        if not self._made or self._made[0] != mark:
            self._made = mark, make()
        return self._made[1]


class _Folder(Leaf):
    @property
    def obstacle(self) -> str:  # type: ignore[override]
        folder = sys.modules["torchvision.datasets.folder"]
        return (
            "" if self.dataset.loader in (folder.default_loader, folder.pil_loader) else "it has a `loader` of its own"
        )

    def catalog(self) -> Catalog:
        samples = list(self.dataset.samples)
        return self._unless_unchanged(samples, lambda: Dataset([path for path, _ in samples])._catalog)

    def _stored_target(self, position: int) -> Any:
        return self.dataset.samples[position][1]


class _Cifar(Leaf):
    def catalog(self) -> Catalog:
        pixels = np.asarray(self.dataset.data)
        mark = pixels.shape, _native.crc32c(pixels.ravel("K"))
        return self._unless_unchanged(mark, lambda: Dataset(pixels)._catalog)


class _Mnist(_Cifar):
    @property
    def wanted(self) -> Wanted:
        return super().wanted._replace(color="gray")

    def _stored_target(self, position: int) -> Any:
        return int(self.dataset.targets[position])


class _Coco(Leaf):
    """A CocoDetection that `wrap_dataset_for_transforms_v2` has wrapped."""

    labels = LabelFormat("boxes", None, 0)
    _example: Any  # one of its own targets

    @property
    def transform(self) -> object:
        return self.dataset.transforms

    @property
    def wanted(self) -> Wanted:
        return super().wanted._replace(annotation=self.labels.annotation)

    @property
    def obstacle(self) -> str:  # type: ignore[override]
        dataset = self.dataset
        if not self.transform or dataset.transform or dataset.target_transform:
            return "it has no `transforms` for images and targets together"
        with_objects = (at for at, id in enumerate(dataset.ids) if dataset.coco.imgToAnns.get(id))
        self._example = next((dataset[at][1] for at in with_objects), None)
        if not isinstance(self._example, dict) or self._example.keys() - {"image_id"} != {"boxes", "labels"}:
            return "its targets are not just boxes, labels and image_id"
        try:
            self.catalog()
        except (RowError, FormatError):
            return "it has boxes that recio refuses"
        return ""

    def catalog(self) -> Catalog:
        coco, ids, root = self.dataset.coco, self.dataset.ids, Path(self.dataset.root)
        names = [coco.imgs[id]["file_name"] for id in ids]
        objects = [
            (at, each["category_id"], *each["bbox"]) for at, id in enumerate(ids) for each in coco.imgToAnns.get(id, ())
        ]
        rows = np.array(objects, np.float64)

        def make() -> Catalog:
            corners = np.hstack([rows[:, 2:4], rows[:, 2:4] + rows[:, 4:]])
            boxes = boxes_from(len(names), rows[:, 0], rows[:, 1].astype(np.int64), corners, None)
            return Catalog([TablePart(root, Files(root, Texts(names)), boxes=replace(boxes, are_stored=True))])

        return self._unless_unchanged((root, names, rows.tobytes()), make)

    def labels_in(self, batch: Batch) -> Sequence[Any]:
        return list(zip(batch.targets(), flattened(batch.sizes)[0][0].tolist(), strict=True))

    def target(self, position: int, label: Any) -> Any:
        found, size = label
        boxes, kind = found["boxes"], type(self._example["boxes"])
        if hasattr(self._example["boxes"], "canvas_size"):
            boxes = kind(boxes, format="XYXY", canvas_size=tuple(size))
        target = {"image_id": self.dataset.ids[position], "boxes": boxes, "labels": found["labels"] - 1}
        return {name: target[name] for name in self._example}


class _Records(Leaf):
    @property
    def gives_batch_labels(self) -> bool:  # type: ignore[override]
        return self.labels.kind == "class" or self.labels.is_picture

    @property
    def transform(self) -> object:
        return self.dataset._arguments["transform"]

    @property
    def wanted(self) -> Wanted:
        wanted: Wanted = self.dataset._wanted
        return wanted

    @property
    def labels(self) -> LabelFormat:  # type: ignore[override]
        return replace(self.dataset._labels, is_absent=False)  # type: ignore[no-any-return]

    @property
    def kind(self) -> tuple[Any, ...]:
        return super().kind, tuple(self.dataset._records.classes or ()), self.dataset._records._labelling.kind

    def catalog(self) -> Catalog:
        catalog: Catalog = self.dataset._records._catalog
        return catalog

    def labels_in(self, batch: Batch) -> Sequence[Any]:
        if (labels := self.labels).kind == "boxes":
            return list(mapped(np.asarray, batch.targets()))
        if self.gives_batch_labels:
            return list(batch.labels.tolist() if labels.kind == "class" else map(np.asarray, batch.labels))
        rows = zip(batch.labels.numpy(), batch.lengths.tolist(), strict=True)
        return [labels.of_item(row[:length]) for row, length in rows]

    def target(self, position: int, label: Any) -> Any:
        return label


def _is_a(dataset: object, kind: type[Any]) -> bool:
    """Whether its items are those of this class."""
    names = ("__getitem__", "__getitems__", "__len__")
    return isinstance(dataset, kind) and all(
        getattr(type(dataset), name, None) is getattr(kind, name, None) for name in names
    )


def _kind_of(dataset: object) -> type[Leaf]:
    kinds: dict[type, type[Leaf]] = {ImageDataset: _Records}
    if vision := sys.modules.get("torchvision.datasets"):
        kinds |= {vision.DatasetFolder: _Folder, vision.CIFAR10: _Cifar, vision.MNIST: _Mnist}
        if (kind := type(dataset)).__name__ == "WrappedCocoDetection" and kind.__bases__[-1] is vision.CocoDetection:
            return _Coco  # each wrapping makes a class of its own
    if found := next((leaf for kind, leaf in kinds.items() if _is_a(dataset, kind)), None):
        return found
    raise TypeError(
        f"recio cannot tell what {type(dataset).__name__}.__getitem__ does. Describe its data instead, as in\n"
        "    DataLoader(recio.Dataset(paths, labels), batch_size, transform=transform)\n"
        "or with recio.read_table, read_folder or their like. For other data than images, keep torch's DataLoader."
    )
