"""The orders that samplers give."""

import itertools
from collections.abc import Collection, Iterator
from typing import Any

import numpy as np
from numpy.typing import NDArray

from recio import _native
from recio._errors import RecioError
from recio._order.orders import Order, Places, permuted
from recio._order.ranks import own_shard_of
from recio._order.seeds import global_generators_seeded

_CHUNK_POSITIONS = 1 << 16
_DRAWS_PER_RANK = 1 << 40


def _fractions(key: int, purpose: int, places: Places) -> NDArray[np.float64]:
    """Uniform in [0, 1), by SplitMix64: unlike NumPy's generators, it can start anywhere and never changes."""
    bits = places.astype(np.uint64) * np.uint64(0x9E3779B97F4A7C15) + np.uint64(_native.random_key(key, purpose))
    for shift, factor in ((30, 0xBF58476D1CE4E5B9), (27, 0x94D049BB133111EB)):
        bits = (bits ^ (bits >> np.uint64(shift))) * np.uint64(factor)
    return np.asarray(((bits ^ (bits >> np.uint64(31))) >> np.uint64(11)) * 2.0**-53)


class _Drawn(Order):
    repeats = True


class WeightedOrder(_Drawn):
    name = "weighted"

    def __init__(self, count: int, weights: NDArray[np.float64]) -> None:
        super().__init__(count)
        self._cumulative = np.cumsum(weights / weights.max())
        self.nbytes = weights.nbytes + self._cumulative.nbytes

    def records(self, key: int, places: Places) -> Places:
        return np.asarray(self._cumulative.searchsorted(_fractions(key, 0, places) * self._cumulative[-1], "right"))


class ClassMembers:
    """The positions of each class's records."""

    def __init__(self, labels: NDArray[Any]) -> None:
        self.positions: NDArray[Any] = np.argsort(labels, kind="stable").astype("i4" if len(labels) < 2**31 else "i8")
        in_order = labels[self.positions]
        self.starts = np.flatnonzero(np.append(True, in_order[1:] != in_order[:-1]))
        self.sizes = np.diff(self.starts, append=len(labels))
        sorting = 12 * len(labels)  # what building this takes besides
        self.nbytes = self.positions.nbytes + self.starts.nbytes + self.sizes.nbytes + sorting

    def __len__(self) -> int:
        return len(self.starts)

    def member(self, classes: Places, numbers: Places) -> Places:
        return np.asarray(self.positions[self.starts[classes] + numbers], np.int64)


class BalancedOrder(_Drawn):
    name = "balanced"

    def __init__(self, count: int, members: ClassMembers) -> None:
        super().__init__(count)
        self._members = members
        self.nbytes = members.nbytes

    def records(self, key: int, places: Places) -> Places:
        classes = (_fractions(key, 0, places) * len(self._members)).astype(np.int64)
        return self._members.member(
            classes, (_fractions(key, 1, places) * self._members.sizes[classes]).astype(np.int64)
        )


class PKOrder(_Drawn):
    by_batches = True

    def __init__(self, batches: int, members: ClassMembers, p: int, k: int) -> None:
        super().__init__(batches * p * k)
        self._members, self._p, self._k = members, p, k
        self.name = f"pk{p}x{k}"
        self.nbytes = members.nbytes

    def records(self, key: int, places: Places) -> Places:
        groups, group_of = np.unique(places // self._k, return_inverse=True)
        classes = self._classes(key, groups)
        sizes = self._members.sizes[classes]
        fractions = _fractions(key, 0, (groups[:, None] * self._k + np.arange(self._k)).ravel())
        picks = np.empty((len(groups), self._k), np.int64)
        _native.pick_distinct(picks, fractions, sizes)
        return self._members.member(classes[group_of], picks[group_of, places % self._k])

    def _classes(self, key: int, groups: Places) -> Places:
        """Rounds of a shuffled list of all classes, each cut to whole batches, so none is twice in a batch."""
        rounds, classes = np.divmod(groups, len(self._members) // self._p * self._p)
        return permuted(classes, len(self._members), key, rounds + 1)


class ListedOrder(_Drawn):
    foreseeable = False

    def __init__(self, positions: Places, own_rank: int | None = None) -> None:
        """`own_rank` is given if the positions are one rank's share. A state then fits any share of that length."""
        super().__init__(len(positions))
        self._positions, self.first_draw = positions, (own_rank or 0) * _DRAWS_PER_RANK
        self.checksum = _native.crc32c(positions) if own_rank is None else len(positions)

    def records(self, key: int, places: Places) -> Places:
        return self._positions[places]


class UserOrder(_Drawn):
    """Any sized iterable of positions. It is read once for each epoch."""

    name = "sampler"

    def __init__(self, sampler: Collection[int], records: int) -> None:
        self._sampler, self._records = sampler, records
        self.nbytes = 2 * 8 * len(sampler)  # an epoch is read while the one before is still held

    def __len__(self) -> int:
        return len(self._sampler)

    def for_epoch(self, epoch: int, key: int) -> Order:
        if own := own_shard_of(self._sampler):
            return ListedOrder(self._read(epoch), own.rank)
        # So a sampler that draws from these gives one order on all ranks, and again when a job resumes.
        with global_generators_seeded(key):
            return ListedOrder(self._read(epoch))

    def _read(self, epoch: int) -> Places:
        if hasattr(self._sampler, "set_epoch"):
            self._sampler.set_epoch(epoch)
        positions, count = np.empty(len(self), np.int64), 0
        for given in self._chunks():
            if given.ndim != 1 or (given.size and given.dtype.kind not in "iu") or count + len(given) > len(self):
                raise self._wrong_shape(f"{given.dtype} values of shape {given.shape}" if not count else "more")
            if (outside := given[(given < 0) | (given >= self._records)]).size:
                raise RecioError(
                    f"the sampler gave {outside[0]}, but positions run from 0 to {self._records - 1}; they are not keys"
                )
            positions[count : count + len(given)] = given
            count += len(given)
        if count < len(self):
            raise self._wrong_shape(f"only {count}")
        return positions

    def _chunks(self) -> Iterator[NDArray[Any]]:
        """In pieces, as a list of all would take five times the memory of their array."""
        if hasattr(self._sampler, "__array__"):
            yield np.asarray(self._sampler)
            return
        values = iter(self._sampler)
        while chunk := list(itertools.islice(values, _CHUNK_POSITIONS)):
            yield np.array(chunk)

    def _wrong_shape(self, given: str) -> RecioError:
        return RecioError(
            f"the sampler must give len(sampler) = {len(self)} single positions, but gave {given}. Pass a batch "
            "sampler's inner sampler, or flatten it."
        )
