"""MXNet's epochs and batches on top of recio's engine."""

from collections.abc import Callable
from dataclasses import replace
from typing import Any

import numpy as np

from recio import _native
from recio._cpus import thread_count
from recio._cuda.target import CudaTarget, parse_device
from recio._data.catalog import Catalog
from recio._engine.config import Config, Shapes
from recio._engine.frameworks import import_framework
from recio._engine.labels import LabelFormat
from recio._engine.scheduler import Scheduler
from recio._errors import RecioError
from recio._order.epoch_plan import EpochPlan, Position
from recio._order.ranks import Shard
from recio._transforms.pipeline import Pipeline
from recio.mx import random
from recio.mx._arrays import wrap
from recio.mx._errors import MXNetError, as_mxnet_error
from recio.mx._protocol import DataBatch, DataDesc, DataIter
from recio.mx._settings import Settings, require
from recio.mx._sources import Passes

# From this `prefetch_buffer` on, which is its default, recio chooses how far to work ahead.
_USUAL_PREFETCH = 4


class RecordIter(DataIter):
    """What the mx.io factories return."""

    def __init__(
        self, settings: Settings, catalog: Catalog, part: range, pipeline: Pipeline, labels: LabelFormat
    ) -> None:
        super().__init__(batch_size := settings.batch_size)
        _, height, width = settings.data_shape
        threads = thread_count(settings.preprocess_threads)
        config = Config(
            catalog,
            pipeline,
            Shapes((((width, height),),)),
            labels,
            batch_size,
            None,
            threads,
            settings.prefetch_buffer,
        )
        if config.prefetch >= _USUAL_PREFETCH:
            config = replace(config, prefetch=max(config.with_default_prefetch().prefetch, _USUAL_PREFETCH))
        is_cuda, device = parse_device(settings.device)
        require(
            not is_cuda or settings.framework != "mxnet", 'framework="mxnet" gives arrays on the CPU; leave device out'
        )
        self._mxnet = import_framework("mxnet") if settings.framework == "mxnet" else None
        framework = None if self._mxnet else settings.framework
        self._wraps = not is_cuda and framework is None
        self._open: Callable[[object], Scheduler] = (
            CudaTarget(config, device, framework).open if is_cuda else lambda owner: Scheduler(owner, config, framework)
        )

        describe: Any = self._mxnet.io.DataDesc if self._mxnet else DataDesc
        label_shape = (batch_size,) if labels.width == 1 else (batch_size, labels.width)
        self.provide_data = [
            describe(settings.data_name, (batch_size, *settings.data_shape), np.dtype(settings.dtype).type)
        ]
        self.provide_label = [describe(settings.label_name, label_shape, np.float32)]

        self._count = len(part)
        self._period = len(part) if settings.round_batch else -(-len(part) // batch_size) * batch_size
        shuffles = settings.shuffle or settings.shuffle_chunk_size
        order_key = _native.random_key(
            _native.random_key(settings.seed, settings.shuffle_chunk_seed), settings.part_index
        )
        self._order = Passes(part, self._period, order_key if shuffles else None)
        self._seed = _native.random_key(settings.seed, random._seed) if settings.seed_aug is None else settings.seed_aug
        self._scheduler: Scheduler | None = None
        self._batch: Any = None
        # The place of the next batch in the endless order, and the pass that this epoch finishes.
        self._place = self._pass = 0
        self._has_begun = False

    def reset(self) -> None:
        """Calling it twice is the same as once."""
        if not self._has_begun:
            return
        self._has_begun = False
        if self._place < self._epoch_end:
            self._place = (self._pass + 1) * self._period
        # A batch larger than the data can swallow whole passes.
        self._pass = max(self._pass + 1, (self._place - 1) // self._period)

    def iter_next(self) -> bool:
        self._has_begun = True
        if self._place >= self._epoch_end:
            return False
        if self._scheduler and self._scheduler.is_inherited:
            raise RecioError("this iterator's threads run in the parent process. Make a new one after the fork.")
        if self._scheduler is None or self._scheduler.has_stopped:
            self._scheduler = self._open(self)
        try:
            with as_mxnet_error():
                if self._scheduler.position != (start := Position(0, self._place)):
                    self._scheduler.go_to(
                        EpochPlan(self._order, self._seed, start, self.batch_size, Shard(0, 1), "pad")
                    )
                delivery = self._scheduler.take()
        except BaseException:
            self._scheduler.stop()
            raise
        batch, self._place = delivery.batch, delivery.position_after.place
        index = np.frombuffer(delivery.lengths_and_ids, np.uint64)[self.batch_size : 2 * self.batch_size]
        new_batch = self._mxnet.io.DataBatch if self._mxnet else DataBatch
        self._batch = new_batch(
            [self._array(batch.images)], [self._array(batch.labels)], max(self._place - self._epoch_end, 0), index
        )
        return True

    def next(self) -> Any:
        if not self.iter_next():
            raise StopIteration
        return self._batch

    def getdata(self) -> Any:
        return self._current().data[0]

    def getlabel(self) -> Any:
        return self._current().label[0]

    def getindex(self) -> Any:
        return self._current().index

    def getpad(self) -> Any:
        return self._current().pad

    def __reduce__(self) -> Any:
        raise TypeError("an mx.io iterator cannot be pickled; make one in each process")

    @property
    def _epoch_end(self) -> int:
        return self._pass * self._period + self._count

    def _current(self) -> Any:
        if self._batch is None and not self.iter_next():
            raise MXNetError("there is no current batch. Call reset() and next().")
        return self._batch

    def _array(self, array: Any) -> Any:
        if self._mxnet:
            return self._mxnet.nd.array(array, self._mxnet.cpu(), array.dtype)
        return wrap(array) if self._wraps else array
