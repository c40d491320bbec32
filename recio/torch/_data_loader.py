"""DataLoader, and one pass over it."""

import itertools
import warnings
from collections.abc import Hashable, Iterator, Mapping, Sequence
from typing import Any

import numpy as np
import torch
from torch.utils import data

from recio import _native
from recio._errors import LocatedError, WrongSizeError
from recio._transforms.adapters import warn_of_slow_steps
from recio._transforms.listing import Listed
from recio.torch._leaves import Leaf, Positions, flatten, with_transform
from recio.torch._sources import Source

_ROWS_READ_AT_ONCE = 1 << 16  # of the sampler, which may be endless


class DataLoader(data.DataLoader[Any]):  # type: ignore[misc, unused-ignore]
    """torch's DataLoader, with its arguments and results, whose images are made by recio's threads.

    It takes torchvision's ImageFolder, ImageNet, CIFAR and MNIST sets, its CocoDetection when wrapped for v2, a
    recio.Dataset with `transform`, and any Subset or ConcatDataset of those. It uses this rank's share of the CPUs,
    whatever `num_workers` says.
    """

    __module__ = "recio.torch"

    def __init__(self, dataset: Any, *args: Any, transform: object = None, **kwargs: Any) -> None:
        super().__init__(with_transform(dataset, transform), *args, **kwargs)
        self._transform = transform
        self._leaves: dict[int, Leaf] = {}  # by the id of the data set
        self._listing: list[Listed] = []  # what has been warned of
        self._seed, self._passes = 0, 0

    @property
    def transform(self) -> object:
        """That of a recio.Dataset. Another one applies from the next pass."""
        return self._transform

    @transform.setter
    def transform(self, transform: object) -> None:
        self.__dict__.update(
            dataset=with_transform(self.dataset, () if transform is None else transform), _transform=transform
        )

    def __getstate__(self) -> dict[str, Any]:
        return self.__dict__ | {"_leaves": {}, "_listing": []}

    def __iter__(self) -> Any:
        if self.batch_sampler is None:
            return self._in_workers("it has no batch_size")
        with torch.random.fork_rng(devices=[]):  # trying the transform out must not change the order
            found = _Pass(self)
        if found.obstacle:
            return self._in_workers(found.obstacle)
        listing = [each for source in found.sources for each in source.pipeline.listing]
        warn_of_slow_steps(listing, self._listing)
        # As torch does it, so that one seed gives one order.
        self._listing, batches = listing, iter(self.batch_sampler)
        if not (self.persistent_workers and self._passes):
            self._seed = int(torch.empty((), dtype=torch.int64).random_(generator=self.generator))
        self._passes += 1
        return _Iterator(
            found.results(batches, _native.random_key(self._seed, self._passes * self.persistent_workers)), self
        )

    def _in_workers(self, reason: str) -> Any:
        warnings.warn(f"torch's own workers load this data set, which is slower, as {reason}.", stacklevel=3)
        return super().__iter__()


class _Iterator(Iterator[Any]):
    def __init__(self, results: Iterator[Any], loader: DataLoader) -> None:
        self._results, self._loader = results, loader

    def __next__(self) -> Any:
        return next(self._results)

    def __len__(self) -> int:
        return len(self._loader)


class _Pass:
    """The data set as it is now. Each pass has threads of its own, as several may be under way."""

    def __init__(self, loader: DataLoader) -> None:
        self._loader, datasets = loader, list[Any]()
        self._numbers, self._positions = flatten(loader.dataset, datasets)
        loader._leaves = {id(each): loader._leaves.get(id(each)) or Leaf.of(each) for each in datasets}
        self._leaves, groups = list(loader._leaves.values()), dict[Hashable, list[int]]()
        self.obstacle = next(filter(None, (leaf.obstacle for leaf in self._leaves)), "")
        for number, leaf in enumerate(self._leaves):
            if len(leaf.dataset) and not self.obstacle:
                groups.setdefault(leaf.kind, []).append(number)
        self.sources: list[Source] = []
        self._source_of, self._start_of = np.zeros((2, len(self._leaves)), np.int64)
        for numbers in groups.values():
            self.sources.append(source := Source([self._leaves[number] for number in numbers], loader))
            self._source_of[numbers], self._start_of[numbers] = len(self.sources) - 1, source.starts
            self.obstacle = self.obstacle or source.obstacle

    def results(self, batches: Iterator[Sequence[int]], seed: int) -> Iterator[Any]:
        pins = self._loader.pin_memory and torch.cuda.is_available()
        try:
            for turn in itertools.count():
                if not (stretch := _next_stretch(batches)):
                    return
                for result in self._results_of(stretch, seed, turn):
                    yield _pinned(result) if pins else result
        finally:
            for source in self.sources:
                source.stop()

    def _results_of(self, batches: list[Positions], seed: int, turn: int) -> Iterator[Any]:
        is_running = False
        for step, indices in enumerate(batches):
            if not is_running:
                self._begin(batches, seed, turn, step)
            try:
                result, is_running = self._result(indices), True
            except LocatedError as error:
                # The script may allow what recio refuses, such as a truncated file. Otherwise this raises too.
                result, is_running = (
                    self._loader.collate_fn([self._loader.dataset[at] for at in indices.tolist()]),
                    False,
                )
                for source in self.sources if isinstance(error, WrongSizeError) else ():
                    source.let_sizes_vary()
            yield result

    def _begin(self, batches: list[Positions], seed: int, turn: int, skipped: int) -> None:
        indices, steps = np.concatenate(batches), np.repeat(np.arange(len(batches)), list(map(len, batches)))
        positions = self._start_of[numbers := self._numbers[indices]] + self._positions[indices]
        for number, source in enumerate(self.sources):
            is_own = self._source_of[numbers] == number
            rows = np.bincount(steps[is_own], minlength=len(batches))
            source.begin(positions[is_own], rows, _native.random_key(seed, number), turn, skipped)

    def _result(self, indices: Positions) -> Any:
        numbers, positions, collate = self._numbers[indices], self._positions[indices], self._loader.collate_fn
        samples: list[Any] = [None] * len(indices)
        for number, source in enumerate(self.sources):
            if not len(rows := np.flatnonzero(self._source_of[numbers] == number)):
                continue
            batch = source.take()
            is_whole = collate is data.default_collate and source.stack and len(rows) == len(indices)
            if is_whole and source.leaf.gives_batch_labels:
                return [batch.images, batch.labels]
            own = zip(numbers[rows].tolist(), positions[rows].tolist(), source.leaf.labels_in(batch), strict=True)
            targets = [self._leaves[leaf].target(position, label) for leaf, position, label in own]
            if is_whole:
                return [batch.images, collate(targets)]
            for row, (place, target) in enumerate(zip(rows.tolist(), targets, strict=True)):
                samples[place] = source.images_of(batch, row), target
        return collate(samples)


def _next_stretch(batches: Iterator[Sequence[int]]) -> list[Positions]:
    stretch, rows = [], 0
    while rows < _ROWS_READ_AT_ONCE and (batch := next(batches, None)) is not None:
        stretch.append(np.fromiter(batch, np.int64))
        rows += max(len(stretch[-1]), 1)
    return stretch


def _pinned(value: Any) -> Any:
    if hasattr(value, "pin_memory"):
        return value.pin_memory()
    if isinstance(value, Mapping):
        return type(value)({name: _pinned(each) for name, each in value.items()})  # type: ignore[call-arg]
    if isinstance(value, list | tuple):
        return getattr(type(value), "_make", type(value))(map(_pinned, value))
    return value
