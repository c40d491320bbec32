"""ImageDataset, for those who keep torch's DataLoader."""

import functools
import random
from collections.abc import Iterator
from typing import TYPE_CHECKING, Any

import numpy as np

from recio import _native
from recio._caching import cached_property
from recio._codecs.decoding import WHITE, Background, Decoding, ValueRange
from recio._data.first_image import render_first
from recio._errors import UnsuitableError
from recio._formats.readers import Source, as_dataset
from recio._transforms.adapters import warn_of_slow_steps
from recio._transforms.compiler import Wanted, compile_pipeline
from recio._transforms.pipeline import Pipeline, RenderError

_BAD_RECORDS_PASSED = 100


if TYPE_CHECKING:  # DataLoader asks for this class, but at run time takes anything with items
    from torch.utils.data import Dataset

    _Dataset = Dataset[tuple[Any, Any]]
else:
    _Dataset = object


class ImageDataset(_Dataset):  # type: ignore[misc, valid-type, unused-ignore]
    """A map-style data set for torch's DataLoader. An item is an RGB image and the record's class or labels.

    The image is height x width x channels, unless the transform makes a tensor.
    `source` is a Dataset or what RecordFile takes, and the rest what Loader takes. Loader itself is faster.
    Random steps draw from Python's `random`, which the DataLoader seeds in each worker.
    """

    __module__ = "recio"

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
        if self._records._labelling.kind == "boxes":
            problem = "its labels are boxes, which an ImageDataset cannot give. Use a Loader."
            raise UnsuitableError(problem, self._records._labelling.path)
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
            name: value for name, value in vars(self).items() if name != "_pipeline" or "_arguments" not in vars(self)
        }

    @cached_property
    def _pipeline(self) -> Pipeline:
        given = self._arguments
        decoding = Decoding.checked(given["exif"], given["background"], given["value_range"])
        try_out = functools.partial(render_first, self._records._catalog, _BAD_RECORDS_PASSED)
        pipeline = compile_pipeline(given["transform"], Wanted(decoding), try_out)
        warn_of_slow_steps(pipeline.listing)
        return pipeline

    def __len__(self) -> int:
        return len(self._records)

    def __getitem__(self, position: int) -> tuple[Any, Any]:
        labels, body = self._records._undecoded(position)
        key = _native.random_key(random.getrandbits(64), position % len(self))  # ranks may have one seed
        try:
            image = self._pipeline.delivered(self._pipeline.render(body.image, key))
        except RenderError as error:
            raise self._records._catalog.error(position % len(self), error.failure) from error.failure.cause
        if self._records._labelling.kind == "class" and np.ndim(labels):  # it may stand in a detection label's header
            return image, int(self._records.labels[position])
        if isinstance(labels, np.ndarray) and self._records._labelling.kind in ("vector", None):
            return image, labels
        label = float(np.ravel(labels)[0])
        return image, int(label) if label.is_integer() else label
