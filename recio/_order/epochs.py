"""A loader's epochs: what each pass holds for this rank, and how the ranks come to agree on that."""

import contextlib
from collections.abc import Hashable, Mapping
from dataclasses import replace
from typing import Any, Literal

from recio._data.catalog import Catalog
from recio._order.buckets import BucketPlan, Buckets
from recio._order.epoch_plan import EpochPlan, Position, order_key
from recio._order.group import Group, PassCheck
from recio._order.orders import Order
from recio._order.progress import Progress
from recio._order.ranks import Shard, Sharding
from recio._order.seeds import DrawnSeed, checked_seed, draw_seed

LastBatch = Literal["pad", "drop", "partial"]


class Epochs:
    """Makes the plan of each pass from the order, the shard and the progress. It reads no record and has no thread."""

    def __init__(
        self,
        catalog: Catalog,
        order: Order,
        sharding: Sharding,
        seed: int | None,
        batch_size: int,
        last_batch: LastBatch,
    ) -> None:
        self._catalog, self._batch_size = catalog, batch_size
        self.order, self.sharding, self.last_batch = order, sharding, last_batch
        self.buckets: Buckets | None = None
        self._drawn = DrawnSeed(draw_seed()) if seed is None else None
        self.progress = Progress(self._drawn.value if self._drawn else checked_seed(seed))
        self._counted: tuple[object, int] = None, 0

    @property
    def fingerprint(self) -> str:
        """Of the data and the kind of order, which a state must fit."""
        return f"{self._catalog.fingerprint}-{self.order.name}" + (f"-{self.buckets.name}" if self.buckets else "")

    @property
    def is_sequential(self) -> bool:
        return self.order.name == Order.name

    def check_buckets(self, buckets: Buckets | None) -> None:
        if buckets and (self.order.by_batches or self.sharding.of_sampler):
            raise ValueError(
                "T.Buckets makes the batches, and the same number on every rank. So its sampler must give single "
                'records, and all ranks\' together: pass shard="auto" instead of a distributed sampler.'
            )

    def steps(self, shard: Shard) -> int:
        """Of a whole epoch. With buckets they take counting, and with a sampler too they differ between epochs."""
        varies = self.buckets and self.order.repeats
        plan = self._plan(Position(self.progress._consumed.epoch if varies else 0), shard)
        if plan != self._counted[0] or not plan.is_listed:
            (whole := self._with_its_order(plan) if varies else replace(plan)).check_partial()
            self._counted = plan, len(whole)
        if not self._counted[1] and (self.last_batch == "drop" or len(self.order)):
            raise ValueError(
                f'last_batch="{self.last_batch}" leaves no step of {self._batch_size * shard.world_size} samples from '
                f'{len(self.order)}. Lower batch_size, or use "pad".'
            )
        return self._counted[1]

    def next_plan(self, shard: Shard) -> EpochPlan:
        """This reads a user's sampler, and changes nothing."""
        (plan := self._with_its_order(self._upcoming(shard))).check_partial()
        return plan

    def skip_in_next_pass(self, steps: int) -> int:
        """Counts from the epoch's start, so it adds nothing to a loaded position. Returns the steps that are left."""
        plan = self._upcoming(self.sharding.current())
        plan = self._with_its_order(plan) if plan.is_listed else plan
        if plan.start.place or not steps:
            return len(plan)
        # A state that was saved after an epoch's last batch already stands at the next epoch.
        if steps < len(plan) or not self.progress._is_as_loaded:
            self.progress._go_to(plan.position_after(steps))
        return max(len(plan) - steps, 0)

    def state(self, is_between_passes: bool) -> dict[str, Any]:
        if self._drawn and is_between_passes:
            with contextlib.suppress(ValueError):  # the ranks are not known yet
                self.share_seed(self.sharding.current())
        return self.progress._state(self.fingerprint)

    def load(self, state: Mapping[str, Any]) -> None:
        self.progress._load(state, self.fingerprint)
        self._drawn = None

    def stored(self) -> dict[str, Any]:
        """What a pickle holds. Unlike with a state, a pass that is under way counts as ended."""
        return {
            "state": self.progress._state(self.fingerprint),
            "next_pass": tuple(self._upcoming(self.sharding.stated).start),
            "seed_is_own": bool(self._drawn and not self._drawn.is_shared),
        }

    def restore(self, stored: Mapping[str, Any]) -> None:
        self.load(stored["state"])
        self.progress._next_pass = Position(*stored["next_pass"])
        self._drawn = DrawnSeed(stored["state"]["seed"]) if stored["seed_is_own"] else None

    def seed_by_default(self, seed: int) -> None:
        """Instead of one that was drawn."""
        if self._drawn:
            self._drawn, self.progress._seed = None, seed
            self.progress._draws = self.progress._draws._replace(loader=0)

    def offer_seed(self) -> None:
        if self._drawn and (self.sharding.argument or self.sharding.of_sampler) and Group.current():
            self._drawn.offer(*self._seed_subject(self.sharding.current()))

    def share_seed(self, shard: Shard) -> None:
        if self._drawn and self.sharding.needs_one_seed(shard):
            self.progress._seed, number = self._drawn.shared(*self._seed_subject(shard))
            self.progress._draws = self.progress._draws._replace(loader=number)

    def pass_check(self, plan: EpochPlan) -> PassCheck | None:
        """Only where the whole group divides one order: a part of it may have reasons to differ."""
        group = Group.current()
        if not group or group.world_size != self.sharding.among(plan.shard) or self.is_sequential:
            return None
        is_announced = self.progress._announced == plan.start.epoch
        return PassCheck(group, self.fingerprint, plan, not self.sharding.of_sampler, is_announced)

    def go_beyond_a_look(self, check: PassCheck | None) -> None:
        """The loop has asked for a second batch, so this pass counts."""
        self.progress._looks = 0
        if self._drawn:
            self._drawn.keep_number()
        if check:
            check.at_second_batch()

    def _plan(self, start: Position, shard: Shard) -> EpochPlan:
        given = self.order, self.progress._seed, start, self._batch_size, shard, self.last_batch, self.progress._draws
        return BucketPlan(*given, buckets=self.buckets) if self.buckets else EpochPlan(*given)

    def _upcoming(self, shard: Shard) -> EpochPlan:
        return self._plan(self.progress._upcoming(self.sharding.needs_one_seed(shard)), shard)

    def _with_its_order(self, plan: EpochPlan) -> EpochPlan:
        return replace(plan, order=self.order.for_epoch(plan.start.epoch, order_key(plan.seed, plan.start.epoch)))

    def _seed_subject(self, shard: Shard) -> tuple[Hashable, str]:
        """What the loaders that take turns at a seed have in common: within this process, and among the ranks."""
        data = str(self._catalog.parts[0].absolute_path), self.fingerprint, self.sharding.of_sampler or shard
        return data, self.fingerprint
