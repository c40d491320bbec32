"""An epoch's plan: one rank's steps through it.

After any step, all ranks together have consumed a prefix of the epoch's order. So one number, the same on every
rank, says where the job stands, and it means the same for any world size and batch size.
"""

import functools
import itertools
from abc import ABC, abstractmethod
from collections.abc import Iterator
from dataclasses import dataclass, replace
from typing import ClassVar, NamedTuple

import numpy as np

from recio import _native
from recio._caching import cached_property
from recio._order.orders import Blocks, Order, Places
from recio._order.ranks import Shard
from recio._wording import counted

_ORDER, _AUGMENTATION = range(2)


class Position(NamedTuple):
    epoch: int
    place: int = 0
    buckets: tuple[int, ...] = ()  # with those, how many of the places each has given


class Draws(NamedTuple):
    """What gives a pass other random steps than an earlier one of the same seed and epoch. The order stays."""

    loader: int = 0  # its number, where ranks had to take the seed 0
    cycle: int = 0  # the latest epoch that set_epoch named after passes had run through it


USUAL_DRAWS = Draws()


def order_key(seed: int, epoch: int) -> int:
    return _native.random_key(_native.random_key(seed, epoch), _ORDER)


@dataclass(frozen=True)
class EpochPlan:
    order: Order
    seed: int
    start: Position
    batch_size: int
    shard: Shard
    last_batch: str
    draws: Draws = USUAL_DRAWS
    is_listed: ClassVar[bool] = False

    def __len__(self) -> int:
        return self._steps

    @cached_property
    def _steps(self) -> int:
        whole, rest = divmod(max(len(self.order) - self.start.place, 0), self.places_per_step)
        # A sampler's batches cannot be made shorter, and owe no record a turn.
        drops = self.last_batch == "drop" or (self.last_batch == "partial" and self.order.by_batches)
        return whole + (rest > 0 and not drops)

    @property
    def places_per_step(self) -> int:
        return self.batch_size * self.shard.world_size

    @cached_property
    def augmentation_key(self) -> int:
        parts = self.start.epoch, _AUGMENTATION, *(self.draws if any(self.draws) else ())
        return functools.reduce(_native.random_key, parts, self.seed)

    def check_partial(self) -> None:
        """Raises if last_batch="partial" would leave a rank without a batch."""
        left, ranks = max(len(self.order) - self.start.place, 0), self.shard.world_size
        if self.last_batch != "partial" or ranks == 1:
            return
        if left < ranks * len(self):
            steps, remedy = counted(len(self), "step"), "a batch_size of 2 or more" if left >= ranks else "fewer ranks"
            raise ValueError(
                f'last_batch="partial" needs a sample for each of {ranks} ranks in each of {steps}, but '
                f'epoch {self.start.epoch} has {left} to give. Use {remedy}, or last_batch="pad" and batch.mask.'
            )

    def position_after(self, steps: int) -> Position:
        return self._position_within(steps) if steps < len(self) else Position(self.start.epoch + 1)

    def _position_within(self, steps: int) -> Position:
        return Position(self.start.epoch, self.first_place(steps))

    def first_place(self, step: int) -> int:
        """Of all ranks' places in this step."""
        return self.start.place + step * self.places_per_step - (self._lent if step == self._steps - 1 else 0)

    @cached_property
    def _lent(self) -> int:
        """The places that the last step but one leaves to the last, if that would not have a sample for each rank."""
        ranks, rest = self.shard.world_size, (len(self.order) - self.start.place) % self.places_per_step
        lends = self.last_batch == "partial" and not self.order.by_batches and 0 < rest < ranks
        return ranks * (self.batch_size // 2) if lends else 0

    def and_following(self) -> Iterator["EpochPlan"]:
        """This plan, then those of all later epochs that can be known now."""
        plan = self
        yield plan
        while self.order.foreseeable and len(plan := replace(plan, start=Position(plan.start.epoch + 1))):
            yield plan

    def places(self, step: int, steps: int = 1) -> Places:
        """Places past the end of the order stand for filler."""
        rank, world_size = self.shard
        first, end = self.first_place(step), self.first_place(step + steps)
        if self.order.by_batches:
            places = np.arange(first, end).reshape(steps, world_size, self.batch_size)[:, rank].ravel()
        else:
            places = np.arange(first + rank, end, world_size)
        return places[places < len(self.order)] if self.last_batch == "partial" else places

    def row_counts(self, step: int, steps: int) -> list[int]:
        """Of this rank's batches."""
        # Only the last two steps can be short.
        whole = min(max(len(self) - 2 - step, 0), steps)
        return [self.batch_size] * whole + [len(self.places(each)) for each in range(step + whole, step + steps)]

    def layout(self, step: int) -> int:
        return 0

    def spare_places(self, layout: int | None, first: int, count: int) -> tuple[Places, int]:
        """Filler for a batch of this layout or of any, and its layout."""
        return np.arange(first, first + count), 0

    def stretches(self, steps: int) -> Iterator[Places]:
        """All of this rank's places: a window at a time if the order has those, and otherwise so many steps."""
        if not self.order.window or self.is_listed:
            yield from (self.places(step, min(steps, len(self) - step)) for step in range(0, len(self), steps))
            return
        (rank, world_size), start = self.shard, self.start.place
        end = self.first_place(len(self))
        end = min(end, len(self.order)) if self.last_batch == "partial" else end
        bounds = [start, *(each for each in self.order.window_starts() if start < each < end), end]
        for low, high in itertools.pairwise(bounds):
            yield np.arange(low + (start + rank - low) % world_size, high, world_size)

    def records(self, places: Places) -> Places:
        """Places past the end start over."""
        return self.order.records(order_key(self.seed, self.start.epoch), places % len(self.order))

    def records_to_read(self, step: int, steps: int) -> Places:
        """What to ask the disk for, on behalf of these steps."""
        if not isinstance(self.order, Blocks) or self.is_listed:
            return self.records(self.places(step, steps))
        # Whole runs, though other ranks take some of their records: that is the point of blocks.
        places = np.arange(self.first_place(step), min(self.first_place(step + steps), len(self.order)))
        return self.order.in_disk_order(order_key(self.seed, self.start.epoch), places)


class Batches(NamedTuple):
    """All ranks' batches of an epoch, each a run of `places`."""

    places: Places
    starts: Places
    real_rows: Places
    layouts: Places


@dataclass(frozen=True)
class ListedPlan(EpochPlan, ABC):
    """A plan whose batches are listed one by one. Ranks take turns at them."""

    is_listed = True

    @property
    @abstractmethod
    def batches(self) -> Batches: ...

    def __len__(self) -> int:
        return len(self.batches.starts) // self.shard.world_size

    def _position_within(self, steps: int) -> Position:
        return Position(self.start.epoch, steps)

    def places(self, step: int, steps: int = 1) -> Places:
        places, starts, real_rows, layouts = self.batches
        found = [places[:0]]
        for start, rows, layout in zip(
            *(self._own(each, step, steps) for each in (starts, real_rows, layouts)), strict=True
        ):
            found.append(places[start : start + rows])
            if self.last_batch == "pad":
                found.append(self.spare_places(layout, 0, self.batch_size - rows)[0] + len(self.order))
        return np.concatenate(found)

    def row_counts(self, step: int, steps: int) -> list[int]:
        return [self.batch_size] * steps if self.last_batch == "pad" else self._own(self.batches.real_rows, step, steps)

    def layout(self, step: int) -> int:
        return self._own(self.batches.layouts, step, 1)[0]

    def _own(self, values: Places, step: int, steps: int) -> list[int]:
        return list(values[self.shard.rank :: self.shard.world_size][step : step + steps].tolist())
