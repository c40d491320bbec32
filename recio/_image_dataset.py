"""ImageDataset, for those who keep torch's DataLoader."""

import random
from collections.abc import Iterator
from typing import TYPE_CHECKING, Any

import numpy as np

from recio import _native
from recio._caching import cached_property
from recio._codecs.decoding import WHITE, Background, Decoded, Decoding, ValueRange
from recio._data.first_image import render_first, render_record
from recio._engine.labels import LabelFormat
from recio._formats.readers import Source, as_dataset
from recio._transforms.adapters import warn_of_slow_steps
from recio._transforms.compiler import Wanted, compile_pipeline
from recio._transforms.pipeline import Pipeline

_BAD_RECORDS_PASSED = 100


if TYPE_CHECKING:  # DataLoader asks for this class, but at run time takes anything with items
    from torch.utils.data import Dataset

    _Dataset = Dataset[tuple[Any, Any]]
else:
    _Dataset = object


class ImageDataset(_Dataset):  # type: ignore[misc, valid-type, unused-ignore]
    """A map-style data set for torch's DataLoader. An item is an RGB image and the record's labels.

    The image is height x width x channels, unless the transform makes a tensor. Boxes come as in `Batch.targets`.
    `source` is a Dataset or what RecordFile takes, and the rest what Loader takes. Loader itself is faster.
    Random steps draw from Python's `random`, which the DataLoader seeds in each worker.
    """

    __module__ = "recio"

    _layout: str | None = None

    def __init__(
        self,
        source: Source,
        transform: object = None,
        *,
        exif: bool = True,
        background: Background = WHITE,
        value_range: ValueRange = None,
    ) -> None:
        self._records = as_dataset(source)
        self._records._catalog.refuse_unloadable()
        transform = list(transform) if isinstance(transform, Iterator) else transform
        self._arguments: dict[str, Any] = {
            "transform": transform,
            "exif": exif,
            "background": background,
            "value_range": value_range,
        }
        self._pipeline  # noqa: B018  (a bad transform is refused now)

    def __getstate__(self) -> dict[str, Any]:
        """One that was migrated has a pipeline and no arguments."""
        return {
            name: value
            for name, value in vars(self).items()
            if name != "_labels" and (name != "_pipeline" or "_arguments" not in vars(self))
        }

    @cached_property
    def _pipeline(self) -> Pipeline:
        labels = self._labels.annotation, self._labels.map_fill

        def try_out(pipeline: Pipeline) -> object:
            return render_first(self._records._catalog, _BAD_RECORDS_PASSED, pipeline, *labels)

        pipeline = compile_pipeline(self._arguments["transform"], self._wanted, try_out)
        warn_of_slow_steps(pipeline.listing)
        return pipeline

    @property
    def _wanted(self) -> Wanted:
        decoding = Decoding.checked(*(self._arguments[name] for name in ("exif", "background", "value_range")))
        return Wanted(decoding, layout=self._layout, annotation=self._labels.annotation)

    @cached_property
    def _labels(self) -> LabelFormat:
        """Where the kind is in doubt, all values. One that was migrated has steps that take no labels."""
        kind = self._records._labelling.kind
        asked = "vector" if not kind else "class" if kind == "segmentation" and "_arguments" not in vars(self) else None
        return LabelFormat(asked, None, 0) if asked else LabelFormat.for_data(self._records, None, None, None, False)

    def __len__(self) -> int:
        return len(self._records)

    def __getitem__(self, position: int) -> tuple[Any, Any]:
        catalog, labels, pipeline = self._records._catalog, self._labels, self._pipeline
        position = self._records._checked(position)
        key = _native.random_key(random.getrandbits(64), position)  # ranks may have one seed
        record = catalog.record(position)
        outputs, annotation = render_record(
            catalog, position, record, pipeline, labels.annotation, labels.map_fill, key
        )
        images, values = pipeline.delivered(outputs), np.ravel(record[0]).astype(np.float32)
        if labels.kind == "class" and np.ndim(record[0]):  # it may stand in a detection label's header
            return images, int(self._records.labels[position])
        if not annotation:
            return images, labels.of_item(values) if labels.kind == "vector" else _as_class(values[0])
        if labels.kind == "boxes":
            rows, size = annotation.values, pipeline.outputs[0].size_of(outputs[0].shape)
            return images, {
                "boxes": rows[:, 1:5] * np.array(size * 2, np.float32),
                "labels": rows[:, 0].astype(np.int64) + 1,
            }
        if pipeline.paired:
            return images, Pipeline((pipeline.paired,)).render(Decoded(annotation.values))[0]
        return images, annotation.values.astype(np.int64)


def _as_class(label: np.float32) -> float:
    return int(label) if label.is_integer() else float(label)
