"""ImageDataset, for those who keep torch's DataLoader."""

import functools
import random
from typing import TYPE_CHECKING, Any

import numpy as np

from recio._datasets.first_image import render_first
from recio._datasets.record_file import RecordFile, Source
from recio._imaging.compiler import compile_pipeline
from recio._imaging.decoding import WHITE, Background, Decoding, ValueRange
from recio._imaging.pipeline import RenderError

_BAD_RECORDS_PASSED = 100


if TYPE_CHECKING:  # DataLoader asks for this class, but at run time takes anything with items
    from torch.utils.data import Dataset

    _Dataset = Dataset[tuple[Any, int | float]]
else:
    _Dataset = object


class ImageDataset(_Dataset):  # type: ignore[misc, valid-type, unused-ignore]
    """A map-style data set for torch's DataLoader. An item is an HWC RGB image and the record's first label.

    `source` is what RecordFile takes, and the rest what Loader takes. Loader itself is faster.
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
        decoding = Decoding.checked(exif, background, value_range)
        self._records = RecordFile(source)
        try_out = functools.partial(render_first, self._records._catalog, _BAD_RECORDS_PASSED)
        self._pipeline = compile_pipeline(transform, "rgb", "NHWC", None, decoding, try_out)

    def __len__(self) -> int:
        return len(self._records)

    def __getitem__(self, position: int) -> tuple[Any, int | float]:
        labels, body = self._records._undecoded(position)
        try:
            image = self._pipeline.delivered(self._pipeline.render(body.image, random.getrandbits(64)))
        except RenderError as error:
            raise self._records._catalog.error(position % len(self), error.failure) from error.failure.cause
        label = float(np.ravel(labels)[0])
        return image, int(label) if label.is_integer() else label
