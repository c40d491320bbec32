"""A loader as Accelerate expects a prepared one to be."""

import copy
from collections.abc import Callable, Iterator
from typing import Any, Self

import accelerate
from accelerate.data_loader import DataLoaderStateMixin
from accelerate.utils import send_to_device

from recio._engine.batch import Batch
from recio._loader import Loader
from recio._order.ranks import Shard
from recio._versions import check_version


class PreparedLoader(DataLoaderStateMixin):  # type: ignore[misc]
    """A loader that an accelerator has prepared.

    It shards the loader, moves its batches, and tells the accelerator where a pass ends and which rows are real.

    Its other attributes are the loader's.
    """

    def __init__(
        self,
        loader: Loader,
        accelerator: Any,
        *,
        moves: bool,
        trims: bool,
        finish: Callable[[Batch], Any] | None = None,
    ) -> None:
        check_version(accelerate)
        if loader._framework != "torch":
            raise ValueError(f'Accelerate needs tensors, so make {loader!r} with framework="torch"')
        if accelerator.split_batches:
            raise ValueError("a recio loader's batch_size is per process. Divide it, and leave split_batches out.")
        _shard(loader, accelerator)
        try:
            len(loader)
        except ValueError:
            if loader._epochs.last_batch != "partial":
                raise
            # Some process would have no row. Accelerate repeats one then, and gather_for_metrics leaves it out.
            loader._epochs.last_batch = "pad"
        self.loader, self.gradient_state = loader, accelerator.gradient_state
        self._device, self._non_blocking = accelerator.device if moves else None, accelerator.non_blocking
        self._trims, self._finish = trims, finish
        self._batch_transform, self._batches_to_skip = loader._arguments["batch_transform"], 0
        self.rows = self.real_rows = 0  # of the batch that was given last

    def __getattr__(self, name: str) -> Any:
        if name.startswith("_") or name == "loader":
            raise AttributeError(name)
        return getattr(self.loader, name)

    def __len__(self) -> int:
        return max(len(self.loader) - self._batches_to_skip, 0)

    def __iter__(self) -> Iterator[Any]:
        steps = self.loader._epochs.skip_in_next_pass(self._batches_to_skip)
        if self._batches_to_skip and not steps:
            return
        self.begin()
        try:
            for batch in self.loader._pass() if self._batch_transform else self.loader:
                self.end_of_dataloader = not self.loader._epochs.progress._consumed.place
                yield self._as_given(batch)
        finally:
            self.end()

    def skipping(self, batches: int) -> Self:
        skipping = copy.copy(self)
        skipping._batches_to_skip = batches
        return skipping

    def _as_given(self, batch: Batch) -> Any:
        self.real_rows = len(batch.keys) - batch.pad
        if self._trims and batch.pad:
            batch = batch._first_rows(max(self.real_rows, 1))  # no model takes an empty batch
        self.rows = len(batch.keys)
        if self._device is not None:
            batch = batch.to(self._device, self._non_blocking)
        if self._batch_transform:  # which may make tensors of its own, as a tokeniser does
            result = self._batch_transform(batch)
            is_placed = self._device is None or isinstance(result, Batch)
            return result if is_placed else send_to_device(result, self._device, self._non_blocking)
        return self._finish(batch) if self._finish else batch


def _shard(loader: Loader, accelerator: Any) -> None:
    sharding = loader._epochs.sharding
    if isinstance(sharding.argument, Shard) or sharding.of_sampler:
        return
    parallelism = getattr(accelerator, "parallelism_config", None)  # from Accelerate 1.10
    has_model_parts = parallelism and parallelism.non_data_parallel_size > 1
    if has_model_parts or getattr(accelerator.state, "torch_tp_plugin", None):
        raise ValueError(
            "processes that hold parts of one model need the same batches. Pass shard=(rank, world_size) to the "
            "loader, counting only the data-parallel ranks."
        )
    sharding.argument = Shard(accelerator.process_index, accelerator.num_processes)
