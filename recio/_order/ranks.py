"""This process's place among the ranks of a job."""

import os
import sys
from collections.abc import Sequence
from typing import Literal, NamedTuple

from recio._arguments import whole_number

ShardArgument = Sequence[int] | Literal["auto"] | None


class Shard(NamedTuple):
    rank: int
    world_size: int


def checked_shard(shard: Sequence[int]) -> Shard:
    if isinstance(shard, str) or not isinstance(shard, Sequence) or len(shard) != 2:
        raise ValueError(f'shard must be (rank, world_size) or "auto", not {shard!r}')
    world_size = whole_number("shard's world size", shard[1], 1, 2**31)
    return Shard(whole_number("shard's rank", shard[0], 0, world_size - 1), world_size)


def detect_shard() -> Shard:
    """Asks only frameworks that the script has imported and initialised."""
    torch = sys.modules.get("torch.distributed")
    if torch and torch.is_available() and torch.is_initialized():
        return Shard(torch.get_rank(), torch.get_world_size())
    jax = sys.modules.get("jax")
    if jax and getattr(jax.distributed, "is_initialized", bool)():
        return Shard(jax.process_index(), jax.process_count())
    rank, world_size = os.environ.get("RANK", ""), os.environ.get("WORLD_SIZE") or "1"
    if world_size == "1":
        return Shard(0, 1)
    if not (rank.isdecimal() and world_size.isdecimal()):
        raise ValueError(
            f"RANK is {rank!r} and WORLD_SIZE is {world_size!r}. Set both, or pass shard=(rank, world_size)."
        )
    return checked_shard((int(rank), int(world_size)))
