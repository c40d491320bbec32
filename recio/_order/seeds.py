"""Seeds: the one that a loader draws when it is given none, and how ranks come to share one."""

import contextlib
import random
import sys
import weakref
from collections import defaultdict
from collections.abc import Hashable, Iterator

import numpy as np

from recio._arguments import whole_number
from recio._order.group import Group

_SEEDS = 2**53  # exact in any reader of JSON
# For each data set and shard, the seeds of this process's loaders, in the order in which they were first used.
_used: defaultdict[Hashable, list[int]] = defaultdict(list)


def checked_seed(seed: object) -> int:
    return whole_number("seed", seed, -(2**63), 2**64 - 1)


def draw_seed() -> int:
    """From the generator that the program has most likely seeded."""
    if torch := sys.modules.get("torch"):
        return int(torch.randint(_SEEDS, (), device="cpu"))
    return int(np.random.randint(_SEEDS, dtype=np.int64))


class DrawnSeed:
    """The seed of a loader that was given none. Ranks draw different ones, and so need another that they share.

    They match their loaders by number. One that is dropped after a look gives its number back, as a single rank may
    have made it.
    """

    def __init__(self, value: int) -> None:
        self.value = value
        self._number: int | None = None
        self._agreed: int | None = None
        self._giving_back: weakref.finalize[..., DrawnSeed] | None = None

    @property
    def is_shared(self) -> bool:
        return self._number is not None

    def offer(self, data: Hashable, fingerprint: str) -> None:
        """Rank 0 says its seed early, so that the others need not wait for its first pass."""
        if (group := Group.current()) and group.rank == 0:
            number = [*_used[data], self.value].index(self.value)
            group.first_said(f"{fingerprint}/seed/{number}", str(self.value))

    def shared(self, data: Hashable, fingerprint: str) -> tuple[int, int]:
        """Rank 0's seed. Ranks that cannot talk take 0, and then the loader's number keeps its draws its own."""
        if self._number is None:
            if self.value not in (used := _used[data]):
                used.append(self.value)
                self._giving_back = weakref.finalize(self, _give_back, used, self.value)
            self._number = used.index(self.value)
        if self._agreed is None and (group := Group.current()):
            self._agreed = int(group.said_by_rank_0(f"{fingerprint}/seed/{self._number}", str(self.value)))
        return (0, self._number) if self._agreed is None else (self._agreed, 0)

    def keep_number(self) -> None:
        if self._giving_back:
            self._giving_back.detach()


def _give_back(used: list[int], value: int) -> None:
    if used[-1] == value:
        used.pop()


@contextlib.contextmanager
def global_generators_seeded(key: int) -> Iterator[None]:
    """Those of Python, NumPy and torch. Afterwards they are as they were."""
    with contextlib.ExitStack() as restore:
        restore.callback(random.setstate, random.getstate())
        restore.callback(np.random.set_state, np.random.get_state(legacy=False))
        random.seed(key)
        np.random.seed(divmod(key, 2**32))
        if torch := sys.modules.get("torch"):
            restore.callback(torch.set_rng_state, torch.get_rng_state())
            torch.default_generator.manual_seed(key)
        yield
