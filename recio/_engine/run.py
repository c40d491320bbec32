"""A supply from its start to its stop, and what it will deliver next."""

import os
import weakref

from recio._engine.batch import Batch
from recio._engine.stream import Report
from recio._engine.supply import Supply
from recio._order.epoch_plan import EpochPlan, Position


class Run:
    def __init__(self, owner: object, supply: Supply) -> None:
        """It stops when `owner` is dropped, or at exit."""
        self._supply = supply
        self._pid = os.getpid()
        self._finalizer = weakref.finalize(owner, _stop, supply, self._pid)
        self._was_stopped = False
        self._share: EpochPlan | None = None  # None: the supply has nothing left
        self._position = Position(0)

    @property
    def has_stopped(self) -> bool:
        return self._was_stopped or not self._finalizer.alive

    @property
    def is_inherited(self) -> bool:
        return not self.has_stopped and os.getpid() != self._pid

    def go_to(self, share: EpochPlan) -> None:
        """Keeps what was made ahead if it is the start of this share."""
        if self._share and share.order.foreseeable and (self._share.seed, self._position) == (share.seed, share.start):
            return
        if self._share:
            self._supply.discard()
        self._share, self._position = (share if len(share) else None), share.start
        if self._share:
            self._supply.begin(share)

    def take(self, position_after: Position) -> tuple[Batch, Report]:
        taken = self._supply.take()
        self._position = position_after
        if self._share and position_after.place == 0 and not self._share.order.foreseeable:
            self._share = None
        return taken

    def stop(self) -> None:
        if os.getpid() == self._pid:
            self._was_stopped = True
            self._supply.stop()
            self._finalizer.detach()


def _stop(supply: Supply, pid: int) -> None:
    # A forked child has none of the threads, and may have a copy of a lock that one of them held.
    if os.getpid() == pid:
        supply.stop()
