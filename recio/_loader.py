"""Loader: its arguments, its passes and its lifetime."""

import contextlib
import functools
import logging
import operator
import os
import threading
import time
from collections.abc import Callable, Collection, Iterator, Mapping
from dataclasses import replace
from typing import TYPE_CHECKING, Any, Literal, Self

from numpy.typing import DTypeLike

from recio import _native
from recio._arguments import one_of, whole_number
from recio._codecs.decoding import WHITE, Background, Decoding, ValueRange
from recio._cpus import thread_count
from recio._cuda.target import CudaTarget, parse_device
from recio._data.dataset import Dataset
from recio._engine.batch import Batch, Origin
from recio._engine.config import MAX_PREFETCH, Config, Shapes
from recio._engine.description import describe
from recio._engine.fetch_limits import FetchLimits, is_slow, warn_of_single_requests
from recio._engine.frameworks import import_framework
from recio._engine.labels import LabelFormat
from recio._engine.layout import STACKS, Stack
from recio._engine.meta import OBJECT_BYTES_PER_BYTE, sampled_meta_bytes
from recio._engine.pixel_cache import PixelCache, checked_size
from recio._engine.recipe import Recipe
from recio._engine.scheduler import Scheduler
from recio._errors import RecioError
from recio._formats.readers import Source, as_dataset
from recio._habits import refuse_habits
from recio._order.epoch_plan import EpochPlan
from recio._order.epochs import Epochs, LastBatch
from recio._order.orders import Shuffle
from recio._order.progress import Progress
from recio._order.ranks import ShardArgument, Sharding
from recio._order.samplers import Sampler, choose_order
from recio._order.seeds import checked_seed
from recio._transforms.adapters import warn_of_slow_steps
from recio._transforms.compiler import Wanted
from recio._transforms.output import numpy_dtype
from recio._transforms.pipeline import Pipeline

_log = logging.getLogger("recio")

_MAX_BATCH_SIZE = 1 << 24
_OWN_TOTALS = ("batches", "images", "skipped", "copy_nanoseconds", "wait_nanoseconds", "bytes_fetched", "requests")
TOTALS = (*_native.COUNTERS.split(), *_OWN_TOTALS)


class Loader:
    """Batches of decoded images from a data set, in fixed memory. Each pass over it is the next epoch.

        loader = recio.Loader("train.rec", 256, transform=transform, shuffle=True, framework="torch")
        for images, labels in loader:
            ...

    It yields `Batch`es. A batch never changes while you hold it, and a sample depends only on seed, epoch and record.

    Args:
        source: A Dataset, or what RecordFile takes: a .rec, tars, a folder, a table, a pattern, a URL or a list.
        batch_size: Rows in each batch, on each rank.
        transform: A list of steps from recio.transforms or callables; a transform of torchvision, timm or
            albumentations; a Hugging Face image processor; or any callable on a Pillow image.
        batch_transform: A function of a Batch. The loop gets its result.
        shuffle: True for a new order each epoch. "stream" suits buckets and slow mounts, and "blocks" spinning disks.
        seed: Decides the order and every random step. By default it is drawn from torch's generator if torch is
            imported, and otherwise from NumPy's, and ranks share one.
        sampler: Instead of `shuffle`: one of recio.samplers, or any iterable of positions with a length.
        shard: "auto" or (rank, world_size), to divide each epoch among ranks. All take the same number of steps.
        last_batch: "partial" makes it shorter, "drop" leaves it out, and "pad" fills it with samples whose
            `batch.mask` is False.
        labels: "class" gives int64 (B,), "vector" float32 (B, width), "boxes" float32 (B, objects, 5 or more),
            "segmentation" int64 (B, H, W), and "paired" the second pictures, like the images. By default the kind that
            the records have, and their class if they have several.
        label_width: A fixed number of values or boxes a row. By default, the batch's most.
        label_fill: What fills a short vector (0), or a segmentation's padding (255, or 0 if 255 is the object).
        meta: Gives each row's dict, such as its caption, in `batch.meta`.
        stack: For images of differing sizes: "pad" pads them below and to the right, and False gives lists.
        geometry: Gives each row's original size, and the map from its pixels to the output's, in `batch.geometry`.
        color: "rgb", "bgr" or "gray".
        layout: "NCHW" or "NHWC".
        dtype: By default float32 with Normalize or ToTensor, and otherwise uint8. Also "float16" and "bfloat16".
        device: "cpu", "cuda" or "cuda:N". A GPU needs the extra cuda12 or cuda13.
        framework: "torch" or "jax". By default, NumPy arrays on the CPU and CuPy arrays on a GPU.
        threads: By default, this rank's share of the CPUs.
        prefetch: How many batches are made ahead. By default at least 3.
        pixel_cache: Bytes of memory that keep images as they are after the first steps that draw nothing, so that later
            epochs neither read nor decode them. The batches stay the same.
        draft: Lets a JPEG be decoded at 1/2, 1/4 or 1/8 of its size where a resize needs no more, as Pillow's draft().
        on_error: "skip" logs a bad record and leaves it out of its batch, instead of raising.
        max_errors: How many records an epoch may skip.
        exif: Turns images as their EXIF orientation says.
        background: The level or colour under transparent pixels. None drops alpha.
        value_range: The (low, high) of 16-bit or float samples that become 0 and 255. Without it, an image that would
            be flattened is an error.
    """

    __module__ = "recio"

    batch_sampler = None
    """As in a DataLoader that has none. Lightning and timm look for it."""

    def __init__(
        self,
        source: Source,
        batch_size: int,
        *,
        transform: object = (),
        batch_transform: Callable[[Batch], Any] | None = None,
        shuffle: Shuffle = False,
        seed: int | None = None,
        sampler: Sampler | Collection[int] | None = None,
        shard: ShardArgument = None,
        last_batch: LastBatch = "partial",
        labels: Literal["class", "vector", "boxes", "segmentation", "paired"] | None = None,
        label_width: int | None = None,
        label_fill: float | None = None,
        meta: bool = False,
        stack: Stack = True,
        geometry: bool = False,
        color: Literal["rgb", "bgr", "gray"] = "rgb",
        layout: Literal["NCHW", "NHWC"] = "NCHW",
        dtype: DTypeLike | None = None,
        device: object = "cpu",
        framework: Literal["torch", "jax"] | None = None,
        threads: int | None = None,
        prefetch: int | None = None,
        pixel_cache: float | None = None,
        draft: bool = False,
        on_error: Literal["raise", "skip"] = "raise",
        max_errors: int = 100,
        exif: bool = True,
        background: Background = WHITE,
        value_range: ValueRange = None,
    ) -> None:
        transform = list(transform) if isinstance(transform, Iterator) else transform
        arguments = {name: value for name, value in locals().items() if name not in ("self", "__class__")}
        others_names = set(vars(self))
        batch_size = whole_number("batch_size", batch_size, 1, _MAX_BATCH_SIZE)
        self._chooses_threads, self._chooses_prefetch = threads is None, prefetch is None
        threads = thread_count(threads)
        prefetch = None if prefetch is None else whole_number("prefetch", prefetch, 1, MAX_PREFETCH)
        skips = one_of("on_error", on_error, ("raise", "skip")) == "skip"
        max_errors = whole_number("max_errors", max_errors, 0)
        seed = None if seed is None else checked_seed(seed)
        one_of("last_batch", last_batch, ("pad", "drop", "partial"))
        sharding = Sharding(shard, sampler, is_sequential=sampler is None and not shuffle)
        self._framework = one_of("framework", framework, (None, "torch", "jax"))
        if framework:
            import_framework(framework)
        decoding = replace(Decoding.checked(exif, background, value_range, color), draft=bool(draft))
        self._cache_bytes = checked_size(pixel_cache)
        one_of("layout", layout, ("NCHW", "NHWC"))
        if not (batch_transform is None or callable(batch_transform)):
            raise TypeError(f"batch_transform must be a function of a batch, not {batch_transform!r}")
        is_cuda, device_number = parse_device(device)

        self._dataset = as_dataset(source)
        (catalog := self._dataset._catalog).refuse_unloadable()
        self._arguments: dict[str, Any] = arguments | {"source": self._dataset, "batch_size": batch_size}
        order = choose_order(self._dataset, batch_size, shuffle, sampler)
        self._epochs = Epochs(catalog, order, sharding, seed, batch_size, last_batch)
        label_format = LabelFormat.for_data(self._dataset, labels, label_width, label_fill, bool(meta))
        map_fill = None if label_fill is None else label_format.map_fill
        wanted = Wanted(decoding, color, layout, dtype, label_format.annotation, map_fill, bool(geometry))
        self._recipe = Recipe(
            catalog, wanted, label_format, max_errors, STACKS[STACKS.index(one_of("stack", stack, STACKS))]
        )
        pipeline, shapes = self._compiled(transform)
        self._epochs.buckets = shapes.buckets
        config = Config(
            *(catalog, pipeline, shapes, label_format, batch_size, max_errors if skips else None, threads),
            prefetch=prefetch or 1,
            fetches=is_slow(catalog),
            gives_geometry=bool(geometry),
            pixel_cache=self._new_cache(pipeline),
        )
        self._config = config if prefetch else config.with_default_prefetch()
        warn_of_slow_steps(pipeline.listing)
        warn_of_single_requests(catalog, order)
        self._cuda = CudaTarget(self._config, device_number, framework) if is_cuda else None
        self._epochs.steps(sharding.stated)  # which refuses an epoch without any
        self._totals = (0,) * len(TOTALS)
        self._widest_label_bytes = OBJECT_BYTES_PER_BYTE * sampled_meta_bytes(catalog) if meta else 0
        self._current_pass: object = None
        self._locks: dict[int, threading.RLock] = {}
        self._closed = False
        self._scheduler: Scheduler | None = None
        self._scheduled, self._origin = self._config, Origin()
        self._own_names: set[str] = vars(self).keys() - others_names | {"_own_names"}
        self._epochs.offer_seed()

    if not TYPE_CHECKING:  # so that editors and checkers see only __init__

        @functools.wraps(__init__, assigned=())
        def __new__(cls, *arguments: object, **keywords: object) -> Self:
            if cls.__init__ is Loader.__init__:  # a subclass may have keywords of its own
                refuse_habits(keywords)
            return super().__new__(cls)

        def __getattr__(self, name: str) -> Any:
            """An unpickled loader is made when it is first used, as a checkpoint must load without its data."""
            if "_stored" not in vars(self) or name[0] != "_" or name[:2] == "__":
                return object.__getattribute__(self, name)
            self._make_from(self._stored)
            return getattr(self, name)

    @property
    def batch_size(self) -> int:
        """The rows of a batch, on this rank."""
        return int(self._arguments["batch_size"])

    @property
    def dataset(self) -> Dataset:
        """The records, with their `labels`, `classes` and `num_classes`."""
        dataset: Dataset = self._arguments["source"]
        return dataset

    @property
    def transform(self) -> object:
        """Another one, or a change to this one or its steps, applies from the next pass."""
        return self._arguments.get("transform")

    @transform.setter
    def transform(self, transform: object) -> None:
        transform = list(transform) if isinstance(transform, Iterator) else transform
        with self._turn():
            self._follow(transform)
            self._arguments["transform"] = transform

    @property
    def sampler(self) -> Progress:
        """Has `set_epoch`, which training frameworks look for here."""
        return self._epochs.progress

    @property
    def memory_bound(self) -> int:
        """The most bytes that the ring with its labels, the index, the order, scratch and any fetching take.

        Without `label_width`, it rises when a batch has wider labels than any before.
        """
        config, staged = (self._cuda.host_config, self._cuda.side_bytes) if self._cuda else (self._config, 0)
        tables = self._epochs.order.nbytes + self._dataset._cached_bytes()
        if config.fetches:
            ranks = self._epochs.sharding.current().world_size
            tables += FetchLimits.of(
                config.catalog, self._epochs.order, ranks, config.batch_size, config.prefetch
            ).nbytes
        return config.memory_bound(self._widest_label_bytes) + staged + tables

    @property
    def device_memory_bound(self) -> int:
        """The bytes that the loader holds on the GPU. The batches that you get are yours, and not counted."""
        return self._cuda.device_bytes if self._cuda else 0

    def __len__(self) -> int:
        """The steps of a whole epoch, which are the same on every rank."""
        return self._epochs.steps(self._epochs.sharding.current())

    def __iter__(self) -> Iterator[Batch]:
        return self._pass(self._arguments.get("batch_transform"))

    def set_epoch(self, epoch: int) -> None:
        """Makes the next pass this epoch. A position that was loaded within it is kept."""
        self._epochs.progress.set_epoch(epoch)

    def state_dict(self) -> dict[str, Any]:
        """A few JSON values, the same on every rank, that say what has been consumed."""
        if stored := vars(self).get("_stored"):
            return dict(stored["state"])
        return self._epochs.state(is_between_passes=not self._current_pass)

    def load_state_dict(self, state: Mapping[str, Any]) -> None:
        """Makes the next pass go on from there, with the state's seed. Batch size and world size may differ."""
        with self._turn():
            self._epochs.load(state)
            self._current_pass = None

    def stats(self) -> dict[str, float]:
        """Totals over all batches delivered so far: counts, and where the workers' time went.

        If `wait_seconds`, which your loop spent in next(), is a small part of the run, loading is not the bottleneck.
        """
        held, count = self._config.pixel_cache.held if self._config.pixel_cache else (0, 0)
        return {
            name.replace("_nanoseconds", "_seconds"): total / 1e9 if name.endswith("_nanoseconds") else total
            for name, total in zip(TOTALS, self._totals, strict=True)
        } | {"pixel_cache_images": count, "pixel_cache_bytes": held}

    def describe(self) -> str:
        """The source, each step with where it runs (C, GPU or Python), the outputs, the threads and the memory."""
        memory = self.memory_bound, self.device_memory_bound
        return describe(self._dataset, self._config, self._framework, self._epochs.last_batch == "drop", *memory)

    def paused(self) -> contextlib.AbstractContextManager[None]:
        """A context in which the loader makes no CUDA calls, as capturing a CUDA graph requires."""
        return self._cuda.gate.closed() if self._cuda else contextlib.nullcontext()

    def close(self) -> None:
        """Stops the threads and releases memory and files. Batches that you hold stay valid."""
        if "_stored" not in vars(self):
            self._closed = True
            self._stop()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *exception: object) -> None:
        self.close()

    def __getstate__(self) -> dict[str, Any]:
        """Its arguments and where it stands, beside what a subclass or the user has added."""
        if "_stored" in vars(self):
            return vars(self)
        added = {name: value for name, value in vars(self).items() if name not in self._own_names}
        arguments = self._arguments | {"shard": self._epochs.sharding.plain_argument}
        return added | {"_arguments": arguments, "_stored": self._epochs.stored()}

    def __repr__(self) -> str:
        return f"<Loader: batches of {self.batch_size} from {self.dataset!r}>"

    def _pass(self, finish: Callable[[Batch], Any] | None = None) -> Iterator[Any]:
        """As a generator, this chooses its epoch at the first next(), and learns of a `break` when it is dropped."""
        this_pass, is_complete = object(), False
        try:
            with self._turn():
                plan, scheduler = self._begin_pass(this_pass)
            # Other ranks take this step, and with "pad" every step has one shape.
            needs_every_step = self._epochs.sharding.among(plan.shard) > 1 or plan.last_batch == "pad"
            check = self._epochs.pass_check(plan)
            for step in range(1, len(plan) + 1):
                is_complete = step == len(plan)
                taken = [self._take(this_pass, scheduler)]  # popped, so that this frame does not keep its slot
                if needs_every_step or taken[0].pad < len(taken[0].keys):
                    yield finish(taken.pop()) if finish else taken.pop()
                if step == 1 and self._current_pass is this_pass:
                    self._epochs.go_beyond_a_look(check)
            if check:
                check.at_end()
        except BaseException as reason:
            if self._current_pass is this_pass and not (is_complete and isinstance(reason, GeneratorExit)):
                self._stop()
            raise

    def _compiled(self, transform: object, earlier: Config | None = None) -> tuple[Pipeline, Shapes]:
        pipeline, shapes = self._recipe.compiled(transform, earlier)
        self._epochs.check_buckets(shapes.buckets)
        if self._framework != "torch":
            for output in pipeline.outputs:
                numpy_dtype(output.element_type)
        return pipeline, shapes

    def _follow(self, transform: object) -> None:
        """Takes the transform as it is now. If it is as before, the threads go on with what they have made ahead."""
        pipeline, shapes = self._compiled(transform, self._config)
        if pipeline.buckets != self._config.pipeline.buckets and self._epochs.progress._next_pass.place:
            raise ValueError(
                "the loader stands in the middle of an epoch, where its buckets cannot change. Call set_epoch."
            )
        if (pipeline, shapes) != (self._config.pipeline, self._config.shapes):
            warn_of_slow_steps(pipeline.listing, self._config.pipeline.listing)
            cache = self._config.pixel_cache  # which is dropped if it holds the results of other steps
            cache = cache if cache and cache.lead == pipeline.lead else self._new_cache(pipeline)
            self._configure(pipeline=pipeline, shapes=shapes, pixel_cache=cache)

    def _new_cache(self, pipeline: Pipeline) -> PixelCache | None:
        return PixelCache(self._cache_bytes, len(self._dataset), pipeline.lead) if self._cache_bytes else None

    def _configure(self, **changes: Any) -> None:
        config = replace(self._config, **changes)
        config = config.with_default_prefetch() if self._chooses_prefetch else config
        self._config, self._epochs.buckets = config, config.shapes.buckets
        if self._cuda:
            self._cuda.configure(self._config)

    def _make_from(self, stored: dict[str, Any]) -> None:
        if "next_pass" not in stored:
            raise RecioError(
                "this loader was pickled by an earlier release, which did not keep its arguments. Make a new one of "
                "its `dataset`, and pass its `state_dict()` to that one's load_state_dict."
            )
        made = object.__new__(Loader)
        Loader.__init__(made, **self._arguments | {"seed": stored["state"]["seed"]})
        made._epochs.restore(stored)
        vars(self).update(vars(made))
        vars(self).pop("_stored", None)

    def _check_usable(self) -> None:
        if self._closed:
            raise RecioError("the loader is closed. Make a new one.")
        if self._scheduler and self._scheduler.is_inherited:
            raise RecioError("this loader's threads run in the parent process. Make a new loader after the fork.")

    def _turn(self) -> "threading.RLock":
        """Keeps passes on different threads apart. A forked child gets its own, as the parent's may be held."""
        return self._locks.get(pid := os.getpid()) or self._locks.setdefault(pid, threading.RLock())

    def _begin_pass(self, this_pass: object) -> tuple[EpochPlan, Scheduler]:
        self._check_usable()
        epochs = self._epochs
        epochs.steps(shard := epochs.sharding.current())
        epochs.sharding.check_decided()
        if self._config.fetches:
            epochs.order.check_ranks(shard.world_size)
        epochs.share_seed(shard)
        self._follow(self.transform)
        plan = epochs.next_plan(shard)  # which may raise, before a loaded position is lost
        self._current_pass = this_pass
        is_outdated = epochs.sharding.begin_pass(shard) or self._scheduled is not self._config
        is_outdated = is_outdated or bool(self._cuda and self._cuda.has_moved_from(self._scheduler))
        if is_outdated or self._scheduler is None or self._scheduler.has_stopped:
            self._stop()  # perhaps again, in case that was interrupted
            self._share_cpus()
            self._scheduler = self._cuda.open(self) if self._cuda else Scheduler(self, self._config, self._framework)
            self._scheduled, self._origin = self._config, Origin.of(self._dataset, self._config)
        epochs.progress._begin_pass(plan.start, plan.order.checksum)
        if len(plan):
            self._scheduler.go_to(plan)
        else:
            epochs.progress._consumed = plan.position_after(0)
        self._check_usable()  # another thread may have closed it meanwhile
        return plan, self._scheduler

    def _share_cpus(self) -> None:
        """Other ranks may have been started since the loader was made. It never takes more, so its bound holds."""
        if self._chooses_threads and (threads := thread_count(None)) < self._config.threads:
            self._configure(threads=threads)

    def _take(self, this_pass: object, scheduler: Scheduler) -> Batch:
        with self._turn():
            self._check_usable()
            if self._current_pass is not this_pass:
                raise RecioError("a newer pass over this loader has ended this one. Use a loader for each loop.")
            start = time.perf_counter_ns()
            delivery = scheduler.take()
            waited, batch = time.perf_counter_ns() - start, delivery.batch
            counts = 1, len(batch.keys) - batch.pad, len(delivery.skipped), delivery.copy_nanoseconds, waited
            self._totals = tuple(map(operator.add, self._totals, delivery.counters + counts + delivery.fetched))
            self._widest_label_bytes = max(self._widest_label_bytes, delivery.label_bytes)
            for error in delivery.skipped:
                _log.warning("skipped %s", error)
            batch._set_origin(self._origin)
            batch.labels = self._config.labels.as_given(batch.labels)
            self._epochs.progress._consumed = delivery.position_after
        return batch

    def _stop(self) -> None:
        if self._scheduler:
            self._scheduler.stop()
        if self._closed:
            self._config.catalog.release()
            for cache in filter(None, (self._config.pixel_cache, self._scheduled.pixel_cache)):
                cache.release()
