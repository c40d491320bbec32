"""A source: the leaves of a data set that share a transform, and the making of their images in one pass."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np
import torch

from recio._cpus import thread_count
from recio._data.joining import joined
from recio._engine.batch import Batch
from recio._engine.config import Config
from recio._engine.fetch_limits import is_slow
from recio._engine.layout import Stack
from recio._engine.recipe import Recipe
from recio._engine.scheduler import Scheduler
from recio._order.epoch_plan import Batches, ListedPlan, Position
from recio._order.ranks import Shard
from recio._order.sampler_orders import ListedOrder
from recio._transforms.nesting import flattened
from recio.torch._leaves import Leaf, Positions

_BAD_RECORDS_PASSED = 100


@dataclass(frozen=True)
class _SampledPlan(ListedPlan):
    listed: Batches = field(kw_only=True, compare=False)

    @property
    def batches(self) -> Batches:
        return self.listed


class Source:
    def __init__(self, leaves: Sequence[Leaf], owner: object) -> None:
        """Its threads end when `owner` is dropped."""
        self.leaf, self._owner = leaves[0], owner
        catalogs = [leaf.catalog() for leaf in leaves]
        self.starts = np.cumsum([0, *map(len, catalogs)])[:-1]  # of each leaf's positions
        catalog = joined(catalogs) if catalogs[1:] else catalogs[0]
        self._recipe = Recipe(catalog, self.leaf.wanted, self.leaf.labels, _BAD_RECORDS_PASSED)
        self.pipeline = self._recipe.pipeline(self.leaf.transform)
        self._shapes = self._recipe.shapes(self.pipeline)
        self._scheduler: Scheduler | None = None
        self._rows = 0  # that the scheduler has room for
        self._example = self.leaf.dataset[0]

    @property
    def obstacle(self) -> str:
        """Why the images would not be what the data set itself gives."""
        theirs, nest = flattened(self._example[0])
        if nest != self.pipeline.nest or not all(isinstance(each, torch.Tensor | np.ndarray) for each in theirs):
            return "its transform does not end in tensors or arrays"
        forms = [(tuple(each.shape), str(each.dtype).removeprefix("torch.")) for each in theirs]
        own = [
            (output.shape(*output.size_of(shape)) if len(shape) > 2 or output.finisher else (), output.element_type)
            for output, (shape, _) in zip(self.pipeline.outputs, forms, strict=True)
        ]
        return "" if own == forms else "its transform gives another shape or type than recio would"

    @property
    def stack(self) -> Stack:
        return self._shapes.stack

    def let_sizes_vary(self) -> None:
        if self.stack:
            self._shapes = self._recipe._replace(stack=False).shapes(self.pipeline)
            self.stop()

    def begin(self, positions: Positions, rows: Positions, seed: int, turn: int, skipped: int) -> None:
        """`rows` has the length of each batch, of which the first `skipped` have been dealt with."""
        starts, is_needed = (rows.cumsum() - rows)[skipped:], rows[skipped:] > 0
        if not is_needed.any():
            return
        if not self._scheduler or rows.max() > self._rows:
            self._start(int(rows.max()))
        assert self._scheduler
        own = starts[is_needed], rows[skipped:][is_needed], np.zeros(is_needed.sum(), np.int64)
        given = ListedOrder(positions), seed, Position(turn), self._rows, Shard(0, 1), "partial"
        self._scheduler.go_to(_SampledPlan(*given, listed=Batches(np.arange(len(positions)), *own)))

    def take(self) -> Batch:
        assert self._scheduler
        return self._scheduler.take().batch

    def images_of(self, batch: Batch, row: int) -> Any:
        """As the data set's own item has them."""
        return _like(self._example[0], batch._each_output(lambda rows: rows[row]))

    def stop(self) -> None:
        if self._scheduler:
            self._scheduler.stop()
        self._scheduler = None

    def _start(self, rows: int) -> None:
        self.stop()
        catalog, self._rows = self._recipe.catalog, rows
        config = Config(catalog, self.pipeline, self._shapes, self.leaf.labels, rows, None, thread_count(None), 1)
        config = replace(config, fetches=is_slow(catalog)).with_default_prefetch()
        self._scheduler = Scheduler(self._owner, config, "torch")


def _like(example: Any, value: Any) -> Any:
    """Tensors in lists and dicts, as the example has them."""
    if isinstance(example, Mapping):
        return {name: _like(each, value[name]) for name, each in example.items()}
    if isinstance(example, list | tuple):
        parts = list(map(_like, example, value))
        return parts if isinstance(example, list) else tuple(parts)
    return value.numpy() if isinstance(example, np.ndarray) else value
