"""Talking to a job's other ranks, through the key-value store of torch.distributed.

Nothing here is a collective, so a rank that acts alone hangs nobody.
"""

import contextlib
import sys
import time
from collections import Counter
from typing import Any, NamedTuple

from recio._errors import RecioError
from recio._order.epoch_plan import EpochPlan

# If rank 0 comes later, another rank's word counts. They still agree, but the next run may draw otherwise.
_PATIENCE_SECONDS, _POLL_SECONDS = 10, 0.01

# How often this process has spoken on each subject. Ranks match their passes by these counts.
_turns: Counter[str] = Counter()


class Group(NamedTuple):
    rank: int
    world_size: int
    store: Any

    @classmethod
    def current(cls) -> "Group | None":
        torch = sys.modules.get("torch.distributed")
        if not (torch and torch.is_available() and torch.is_initialized() and torch.get_world_size() > 1):
            return None
        # ProcessGroup.get_group_store is public, but only recent versions have it.
        return cls(torch.get_rank(), torch.get_world_size(), torch.distributed_c10d._get_default_store())

    def collectives(self) -> int:
        """How many this rank has joined. Ranks with the same count are at the same point of their program."""
        with contextlib.suppress(AttributeError, RuntimeError):  # it is private, and not every backend counts
            return int(sys.modules["torch.distributed"].group.WORLD._get_sequence_number_for_group())
        return 0

    def first_said(self, subject: str, word: str) -> str:
        """What the first rank to speak on this subject has said."""
        return bytes(self.store.compare_set(f"recio/{subject}", "", word)).decode()

    def said_by_rank_0(self, subject: str, word: str) -> str:
        deadline = time.monotonic() + _PATIENCE_SECONDS
        while self.rank and time.monotonic() < deadline and not self.store.check([f"recio/{subject}"]):
            time.sleep(_POLL_SECONDS)
        return self.first_said(subject, word)


class PassCheck:
    """Refuses a pass in which ranks have different orders, and so would repeat some records and miss others."""

    def __init__(
        self, group: Group, fingerprint: str, plan: EpochPlan, order_is_shared: bool, is_announced: bool
    ) -> None:
        self._group, self._fingerprint, self._start, self._is_announced = group, fingerprint, plan.start, is_announced
        self._order = f"epoch {plan.start.epoch} from position {plan.start.place}"
        if order_is_shared:
            checksum = plan.order.checksum
            self._order += f" with seed {plan.seed}" if checksum is None else f" in the sampler's order {checksum:08x}"

    def at_second_batch(self) -> None:
        """Passes from the same start must have one order, and passes at the same time one start."""
        self._compare(f"from {self._start.epoch} {self._start.place}")
        self._compare(f"begun at {self._group.collectives()} {self._is_announced}")

    def at_end(self) -> None:
        self._compare(f"ended at {self._group.collectives()} {self._is_announced}")

    def _compare(self, moment: str) -> None:
        _turns[subject := f"{self._fingerprint}/{moment}"] += 1
        other = self._order
        with contextlib.suppress(RuntimeError):  # the store ends with rank 0, which may be done
            other = self._group.first_said(f"{subject}/{_turns[subject]}", self._order)
        if other != self._order:
            raise RecioError(
                f"rank {self._group.rank} is in {self._order}, and another rank in {other}. So they repeat some "
                "records and miss others. Give all ranks the same `seed` or none, the same sampler and the same state. "
                "If one makes a pass of its own, call set_epoch on all before each epoch."
            )
