"""This process's place among the ranks of a job."""

import logging
import warnings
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


def own_rank_of(sampler: object) -> int | None:
    """The rank of a sampler that shards by itself, and None for any other."""
    rank = getattr(sampler, "rank", None)
    if isinstance(rank, Integral) and (hasattr(sampler, "num_replicas") or hasattr(sampler, "world_size")):
        return int(rank)
    if hasattr(sampler, "num_replicas"):
        return launch.rank if (launch := known_launch()) else 0
    return None


class Sharding:
    """A loader's `shard` argument. It asks anew for each pass, as a script may look at a batch before it has ranks."""

    def __init__(self, shard: ShardArgument, sampler: object, is_sequential: bool) -> None:
        self.argument = shard if shard is None or shard == "auto" else checked_shard(shard)
        self.is_left_to_sampler = own_rank_of(sampler) is not None
        self._is_sequential = is_sequential
        self._of_last_pass = ALONE
        self._has_warned = False
        if shard is not None and self.is_left_to_sampler:
            problem = "this sampler shards by itself, so leave shard out, or pass one that gives the global order"
            if hasattr(sampler, "num_replicas"):
                raise ValueError(problem)
            if self.argument != ALONE:
                warnings.warn(problem, stacklevel=3)

    @property
    def stated(self) -> Shard:
        """What is certain before the job is asked."""
        return self.argument if isinstance(self.argument, Shard) else ALONE

    def current(self) -> Shard:
        return self._detected() if self.argument == "auto" else self.stated

    def check_decided(self) -> None:
        """Objects if several ranks are about to get the same batches, and nobody has asked for that."""
        if self.argument is not None or self.is_left_to_sampler:
            return
        launch = known_launch() if self._is_sequential else current_launch()
        if not launch or launch.world_size == 1:
            return
        problem = (
            f"this job has {launch.world_size} ranks (says {launch.by}), and each would get the same batches. Pass "
            'shard="auto" to divide the data, or shard=(0, 1) if every rank should see all of it.'
        )
        if launch.may_be_separate_jobs:
            if self._is_first_warning():
                warnings.warn(problem, stacklevel=2)
        elif not self._is_sequential:
            raise RecioError(problem)
        elif self._is_first_warning():
            _log.warning(problem)  # often meant, as for evaluation on one rank

    def begin_pass(self, shard: Shard) -> bool:
        """Returns whether the pass before had another shard."""
        before, self._of_last_pass = self._of_last_pass, shard
        return before != shard

    def _detected(self) -> Shard:
        if launch := current_launch():
            return Shard(launch.rank, launch.world_size)
        if self._of_last_pass != ALONE and self._is_first_warning():
            warnings.warn(
                "the process group is gone, and this loader still gives only the share of rank {} of {}. For all the "
                "data, make a new one.".format(*self._of_last_pass),
                stacklevel=2,
            )
        return self._of_last_pass

    def _is_first_warning(self) -> bool:
        has_warned, self._has_warned = self._has_warned, True
        return not has_warned
