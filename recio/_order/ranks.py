"""This process's place among the ranks of a job."""

import logging
from collections.abc import Sequence
from numbers import Integral
from typing import Literal, NamedTuple

from recio._arguments import whole_number
from recio._errors import RecioError
from recio._launchers import current_launch, known_launch

_log = logging.getLogger("recio")

ShardArgument = Sequence[int] | Literal["auto"] | None


class Shard(NamedTuple):
    rank: int
    world_size: int


ALONE = Shard(0, 1)


def checked_shard(shard: Sequence[int]) -> Shard:
    if isinstance(shard, str) or not isinstance(shard, Sequence) or len(shard) != 2:
        raise ValueError(f'shard must be (rank, world_size) or "auto", not {shard!r}')
    world_size = whole_number("shard's world size", shard[1], 1, 2**31)
    return Shard(whole_number("shard's rank", shard[0], 0, world_size - 1), world_size)


def own_shard_of(sampler: object) -> Shard | None:
    """That of a sampler that shards by itself, and None for any other."""
    rank, ranks = getattr(sampler, "rank", None), getattr(sampler, "num_replicas", getattr(sampler, "world_size", None))
    if not isinstance(rank, Integral) and hasattr(sampler, "num_replicas"):
        rank = launch.rank if (launch := known_launch()) else 0
    return Shard(int(rank), int(ranks)) if isinstance(rank, Integral) and isinstance(ranks, Integral) else None


class Sharding:
    """A loader's `shard` argument. It asks anew for each pass, as a script may look at a batch before it has ranks."""

    def __init__(self, shard: ShardArgument, sampler: object, is_sequential: bool) -> None:
        self.argument = shard if shard is None or shard == "auto" else checked_shard(shard)
        self.of_sampler = own_shard_of(sampler)
        self._is_sequential = is_sequential
        self._of_last_pass = ALONE
        self._has_warned = False
        if self.of_sampler and self.argument not in (None, ALONE):
            raise ValueError(
                "this sampler shards by itself (it has a rank). Leave shard out, or pass one with the global order."
            )

    @property
    def stated(self) -> Shard:
        """What is certain before the job is asked."""
        return self.argument if isinstance(self.argument, Shard) else ALONE

    @property
    def plain_argument(self) -> ShardArgument:
        return tuple(self.argument) if isinstance(self.argument, Shard) else self.argument

    def current(self) -> Shard:
        return self._detected() if self.argument == "auto" else self.stated

    def among(self, shard: Shard) -> int:
        """How many ranks divide a pass of this shard, be it through the loader or through its sampler."""
        return (self.of_sampler or shard).world_size

    def needs_one_seed(self, shard: Shard) -> bool:
        """Whether other ranks divide the pass with this one, or have asked for the same batches."""
        launch = known_launch() if self.argument else None
        return self.among(shard) > 1 or bool(launch and launch.world_size > 1 and not launch.may_be_separate_jobs)

    def check_decided(self) -> None:
        """Objects if several ranks are about to get the same batches, and nobody has asked for that."""
        if self.argument is not None or self.of_sampler:
            return
        launch = known_launch() if self._is_sequential else current_launch()
        if not launch or launch.world_size == 1:
            return
        problem = (
            f"this job has {launch.world_size} ranks (says {launch.by}), and each would get all of the data. Pass "
            'shard="auto" to divide it, or shard=(0, 1) if that is meant.'
        )
        if not self._is_sequential:
            raise RecioError(problem)
        if not self._has_warned:  # the result is right, and it is often meant, as for evaluation on one rank
            self._has_warned = True
            _log.warning(problem)

    def begin_pass(self, shard: Shard) -> bool:
        """Returns whether the pass before had another shard."""
        before, self._of_last_pass = self._of_last_pass, shard
        return before != shard

    def _detected(self) -> Shard:
        if launch := current_launch():
            return Shard(launch.rank, launch.world_size)
        if self._of_last_pass != ALONE:
            raise RecioError(
                "the process group is gone, and this loader has given the share of rank {} of {}. Make a new one for "
                "all the data, or one with shard=(rank, world_size) for that share.".format(*self._of_last_pass)
            )
        return ALONE
