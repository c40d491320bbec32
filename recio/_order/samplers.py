"""The built-in samplers, and the choice of a loader's order."""

from abc import ABC, abstractmethod
from collections.abc import Collection, Iterable, Sized

import numpy as np
from numpy.typing import ArrayLike

from recio._arguments import one_of, whole_number
from recio._data.dataset import Dataset
from recio._order.orders import Blocks, Order, Shuffle, Shuffled
from recio._order.sampler_orders import BalancedOrder, ClassMembers, PKOrder, UserOrder, WeightedOrder
from recio._order.stream import Stream
from recio._wording import there_are


class Sampler(ABC):
    """An order other than a shuffle. Its attributes are its arguments, which is what a pickle holds."""

    @abstractmethod
    def _order(self, dataset: Dataset, batch_size: int) -> Order: ...


class Weighted(Sampler):
    """Draws `count` records an epoch (by default, as many as there are), with replacement, by their `weights`."""

    __module__ = "recio.samplers"

    def __init__(self, weights: ArrayLike, count: int | None = None) -> None:
        given = np.array(weights, np.float64)
        if given.ndim != 1 or not np.isfinite(given).all() or (given < 0).any() or not given.any():
            raise ValueError("weights must be one finite number for each record, none negative and not all 0")
        self._weights = given
        self._count = len(given) if count is None else whole_number("count", count, 1)

    def _order(self, dataset: Dataset, batch_size: int) -> Order:
        if len(self._weights) != len(dataset):
            raise ValueError(
                f"{there_are(len(self._weights), 'weight')} for {dataset!r}. For weights by class, pass "
                "class_weights[dataset.labels]."
            )
        return WeightedOrder(self._count, self._weights)


class ClassBalanced(Sampler):
    """Draws `count` records an epoch (by default, as many as there are): a class at random, then one of its images."""

    __module__ = "recio.samplers"

    def __init__(self, count: int | None = None) -> None:
        self._count = None if count is None else whole_number("count", count, 1)

    def _order(self, dataset: Dataset, batch_size: int) -> Order:
        return BalancedOrder(self._count or len(dataset), _class_members(dataset))


class PK(Sampler):
    """Batches of `p` identities with `k` images each, side by side. An epoch has len(dataset) // (p * k) of them."""

    __module__ = "recio.samplers"

    def __init__(self, p: int, k: int) -> None:
        self._p, self._k = whole_number("p", p, 1), whole_number("k", k, 1)

    def _order(self, dataset: Dataset, batch_size: int) -> Order:
        if self._p * self._k != batch_size:
            raise ValueError(f"PK({self._p}, {self._k}) needs batch_size={self._p * self._k}, not {batch_size}")
        members = _class_members(dataset)
        if len(members) < self._p:
            raise ValueError(f"PK needs p={self._p} identities, but {dataset!r} has {len(members)}. Lower p.")
        return PKOrder(max(len(dataset) // batch_size, 1), members, self._p, self._k)


def _class_members(dataset: Dataset) -> ClassMembers:
    if dataset.labels.dtype.kind == "f" or dataset._labelling.kind in ("vector", "boxes", "none"):
        raise ValueError(f"this sampler needs classes, but the first labels of {dataset!r} are no class numbers")
    return ClassMembers(dataset.labels)


def choose_order(
    dataset: Dataset, batch_size: int, shuffle: Shuffle, sampler: Sampler | Collection[int] | None
) -> Order:
    one_of("shuffle", shuffle, (False, True, "blocks", "stream"))
    if sampler is None:
        if shuffle == "blocks":
            return Blocks(len(dataset), dataset._catalog.sampled_record_bytes())
        if shuffle == "stream":
            return Stream(len(dataset), dataset._catalog.size)
        return Shuffled(len(dataset)) if shuffle else Order(len(dataset))
    if shuffle:
        raise ValueError("a sampler gives the order, so leave shuffle out")
    if isinstance(sampler, Sampler):
        return sampler._order(dataset, batch_size)
    if not isinstance(sampler, Sized) or not isinstance(sampler, Iterable):
        raise TypeError(f"sampler must be one of recio.samplers, or have len() and yield positions; got {sampler!r}")
    return UserOrder(sampler, len(dataset))
