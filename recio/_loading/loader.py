"""Loader: its arguments, its epochs and its lifetime."""

import os
import weakref
from collections import Counter
from collections.abc import Iterable, Iterator
from typing import Any, Literal, Self

from numpy.typing import DTypeLike

from recio import _native
from recio._arguments import one_of, whole_number
from recio._cpus import thread_count
from recio._errors import FormatError, LocatedError, RecioError
from recio._format.record_file import RecordFile, Source
from recio._imaging.pipeline import Pipeline, RenderError, compile_pipeline
from recio._loading.batch import Batch
from recio._loading.labels import LabelFormat
from recio._loading.order import Order, Shuffle
from recio._loading.ring import SPARE_SLOTS
from recio._loading.stream import Recipe, Stream

_MAX_BATCH_SIZE = 1 << 24
_MAX_PREFETCH = 1024
_BOOKKEEPING_BYTES_PER_ROW = 256
_COUNTS = ("batches", "images", "skipped", "images_decoded", "pillow_fallbacks", "rix_hits", "bytes_read")
_TIMES = ("read", "decode", "resample", "wait")


class Loader:
    """Batches of decoded images from .rec files, in fixed memory. Each pass over it is the next epoch.

    docs/loader.md describes the arguments and what is guaranteed.
    """

    __module__ = "recio"

    def __init__(
        self,
        source: Source,
        batch_size: int,
        *,
        transform: Iterable[object] | None = (),
        shuffle: Shuffle = False,
        seed: int = 0,
        last_batch: Literal["pad", "drop", "partial"] = "pad",
        labels: Literal["class", "vector"] = "class",
        label_width: int | None = None,
        label_fill: float = 0,
        color: Literal["rgb", "bgr", "gray"] = "rgb",
        layout: Literal["NCHW", "NHWC"] = "NCHW",
        dtype: DTypeLike | None = None,
        threads: int | None = None,
        prefetch: int = 3,
        on_error: Literal["raise", "skip"] = "raise",
        max_errors: int = 100,
        exif: bool = False,
    ) -> None:
        batch_size = whole_number("batch_size", batch_size, 1, _MAX_BATCH_SIZE)
        pipeline = compile_pipeline(() if transform is None else transform, color, layout, dtype, bool(exif))
        one_of("shuffle", shuffle, (False, True, "blocks"))
        seed = whole_number("seed", seed, -(2**63), 2**64 - 1)
        one_of("last_batch", last_batch, ("pad", "drop", "partial"))
        label_format = _label_format(labels, label_width, label_fill)
        threads = thread_count(threads)
        prefetch = whole_number("prefetch", prefetch, 1, _MAX_PREFETCH)
        skips = one_of("on_error", on_error, ("raise", "skip")) == "skip"
        max_errors = whole_number("max_errors", max_errors, 0)

        self._dataset = source if isinstance(source, RecordFile) else RecordFile(source)
        catalog = self._dataset._catalog
        if last_batch == "drop" and len(catalog) < batch_size:
            raise ValueError(
                f'last_batch="drop" leaves no batch of {batch_size} from {self._dataset!r}. '
                'Lower batch_size, or use "pad".'
            )
        self._recipe = Recipe(
            catalog=catalog,
            order=Order(len(catalog), shuffle, seed, catalog.typical_record_bytes),
            pipeline=pipeline,
            size=pipeline.fixed_size or _first_size(self._dataset, pipeline, max_errors),
            labels=label_format,
            batch_size=batch_size,
            last_batch=last_batch,
            max_errors=max_errors if skips else None,
            threads=threads,
            prefetch=prefetch,
        )
        self._slot_bytes = self._recipe.new_ring().slot_bytes
        self._next_epoch = 0
        self._passes_begun = 0
        self._counters: Counter[str] = Counter()
        self._closed = False
        self._stream: Stream | None = None
        self._finalizer: weakref.finalize[[], Loader] | None = None

    @property
    def batch_size(self) -> int:
        return self._recipe.batch_size

    @property
    def dataset(self) -> RecordFile:
        return self._dataset

    @property
    def memory_bound(self) -> int:
        """The most bytes that the ring, the index and the threads' scratch memory take."""
        recipe = self._recipe
        slot = self._slot_bytes + recipe.batch_size * (_BOOKKEEPING_BYTES_PER_ROW + 8 * (recipe.labels.width or 0))
        index = sum(part.index_bytes for part in recipe.catalog.parts)
        return (recipe.prefetch + SPARE_SLOTS) * slot + index + recipe.threads * _native.SCRATCH_BYTES_PER_THREAD

    def __len__(self) -> int:
        return self._recipe.steps

    def __iter__(self) -> Iterator[Batch]:
        # As a generator, this chooses its epoch at the first next(), and learns of a `break` when it is dropped.
        stream = self._begin_pass()
        this_pass = self._passes_begun
        try:
            for _ in range(len(self)):
                self._check_usable()
                if this_pass != self._passes_begun:
                    raise RecioError("a newer pass over this loader has ended this one. Use a loader for each loop.")
                yield stream.next_batch()
        except BaseException as reason:
            has_ended = isinstance(reason, GeneratorExit) and stream.position[1] == 0
            if this_pass == self._passes_begun and not has_ended:
                stream.stop()
            raise

    def set_epoch(self, epoch: int) -> None:
        """Makes the next pass this epoch."""
        self._next_epoch = whole_number("epoch", epoch, 0)

    def stats(self) -> dict[str, float]:
        """Totals over all batches delivered so far. docs/loader.md lists the keys."""
        counts = {name: self._counters[name] for name in _COUNTS}
        return counts | {f"{name}_seconds": self._counters[f"{name}_nanoseconds"] / 1e9 for name in _TIMES}

    def close(self) -> None:
        """Stops the threads and releases memory and files. Batches that you hold stay valid."""
        self._closed = True
        self._stop_stream()
        self._recipe.catalog.release()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *exception: object) -> None:
        self.close()

    def __getstate__(self) -> dict[str, Any]:
        return {**vars(self), "_stream": None, "_finalizer": None, "_counters": self._counters.copy()}

    def __repr__(self) -> str:
        return f"<Loader: {len(self):,} batches of {self.batch_size} from {self._dataset!r}>"

    def _check_usable(self) -> None:
        if self._closed:
            raise RecioError("the loader is closed. Make a new one.")
        if self._stream and self._stream.crew.running and self._stream.crew.pid != os.getpid():
            raise RecioError("this loader's threads run in the parent process. Make a new loader after the fork.")

    def _begin_pass(self) -> Stream:
        self._check_usable()
        self._passes_begun += 1
        epoch, self._next_epoch = self._next_epoch, self._next_epoch + 1
        if self._stream is None or not self._stream.crew.running or self._stream.position != (epoch, 0):
            self._stop_stream()
            self._stream = Stream(self._recipe, self._counters, epoch)
            self._finalizer = weakref.finalize(self, self._stream.stop)
            if self._closed:  # by another thread, just now
                self.close()
        return self._stream

    def _stop_stream(self) -> None:
        if self._finalizer:
            self._finalizer()


def _label_format(kind: str, width: int | None, fill: float) -> LabelFormat:
    if one_of("labels", kind, ("class", "vector")) == "class" and width is not None:
        raise ValueError('label_width needs labels="vector"; with "class" a row has one label')
    width = None if width is None else whole_number("label_width", width, 1, _native.MAX_LABELS)
    return LabelFormat(kind, width, float(fill))


def _first_size(dataset: RecordFile, pipeline: Pipeline, max_errors: int) -> tuple[int, int]:
    """The size of the first image that decodes. Bad ones before it are reported when their batch is due."""
    errors: list[LocatedError] = []
    for position in range(min(len(dataset), max_errors + 1)):
        try:
            return pipeline.render(dataset[position].data)[1:]
        except FormatError as error:
            errors.append(error)
        except RenderError as error:
            part, row = dataset._catalog.locate(position)
            errors.append(part.error(row, error.failure, "Check that this is a .rec of images, or pack it again."))
    raise errors[0]
