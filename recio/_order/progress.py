"""Where a loader stands, and the state that saves it."""

from collections.abc import Mapping
from typing import Any

from recio._arguments import whole_number
from recio._errors import RecioError
from recio._order.epoch_plan import USUAL_DRAWS, Draws, Position
from recio._order.seeds import checked_seed

STATE_VERSION = 1
_ALWAYS_SAVED = {"version", "seed", "epoch", "position", "fingerprint"}
# Beyond this many in a row, the program takes its batches one `iter` at a time, and wants new ones.
_MOST_LOOKS = 3


class Progress:
    """A loader's seed, epoch and position. Users see it as `loader.sampler`, where frameworks call `set_epoch`."""

    def __init__(self, seed: int) -> None:
        self._seed, self._draws = seed, USUAL_DRAWS
        self._start = self._consumed = self._next_pass = Position(0)  # the first two are the latest pass's
        self._announced: int | None = None  # by set_epoch
        self._looks = 0  # passes in a row that have not gone beyond their first batch
        self._sampler_checksum: int | None = None
        self._is_as_loaded = False

    def set_epoch(self, epoch: int) -> None:
        """Makes the next pass this epoch. A position that was loaded within it is kept."""
        epoch, announced, upcoming = whole_number("epoch", epoch, 0), self._announced, self._next_pass
        # A framework that cycles a short loader uses up the epochs that follow the one it has announced.
        if announced is not None and announced < epoch < upcoming.epoch:
            self._draws = self._draws._replace(cycle=epoch)
        elif announced is not None and epoch < announced:
            self._draws = self._draws._replace(cycle=0)
        resumes_cycle = self._is_as_loaded and epoch == announced and upcoming > Position(epoch + 1)
        if epoch != upcoming.epoch and not resumes_cycle:
            self._go_to(Position(epoch))
        self._consumed, self._announced, self._looks = self._next_pass, epoch, 0

    def _go_to(self, position: Position) -> None:
        self._consumed = self._next_pass = position
        self._is_as_loaded, self._looks = False, 0

    def _upcoming(self, has_other_ranks: bool) -> Position:
        """Where the next pass starts. Among ranks a look at one batch is no pass, as the others may not have looked."""
        return self._start if has_other_ranks and 0 < self._looks <= _MOST_LOOKS else self._next_pass

    def _begin_pass(self, start: Position, sampler_checksum: int | None) -> None:
        if start.place and self._sampler_checksum not in (None, sampler_checksum):
            raise RecioError(
                f"the sampler gives another order for epoch {start.epoch} than when the state was saved, so resuming "
                "would repeat some records and miss others. Give it the same ranks and a `set_epoch` that seeds it, or "
                'start the epoch anew with load_state_dict(state | {"position": 0}).'
            )
        self._start = self._consumed = start
        self._next_pass, self._sampler_checksum = Position(start.epoch + 1), sampler_checksum
        self._is_as_loaded = False
        self._looks += 1

    def _state(self, fingerprint: str) -> dict[str, Any]:
        epoch, place, buckets = self._consumed
        state: dict[str, Any] = {"version": STATE_VERSION, "seed": self._seed, "epoch": epoch, "position": place}
        state["fingerprint"] = fingerprint
        if buckets:
            state["buckets"] = list(buckets)
        if self._draws != USUAL_DRAWS:
            state["draws"] = list(self._draws)
        if self._announced is not None and self._consumed > Position(self._announced + 1):
            state["announced"] = self._announced
        if place and self._sampler_checksum is not None:
            state["sampler"] = self._sampler_checksum
        return state

    def _load(self, state: Mapping[str, Any], fingerprint: str) -> None:
        if isinstance(state, Mapping) and state.get("version", STATE_VERSION) != STATE_VERSION:
            raise RecioError(
                f"the state has version {state['version']!r}, which this recio does not know. Upgrade recio."
            )
        if not isinstance(state, Mapping) or not state.keys() >= _ALWAYS_SAVED:
            raise RecioError(f"this is not a loader's state: {state!r:.200}. Pass what state_dict() returned.")
        if state["fingerprint"] != fingerprint:
            raise RecioError(
                f"the state is for other data or another kind of order ({state['fingerprint']}, not {fingerprint}). "
                f"Use the same files and shuffle or sampler, or start the epoch anew with set_epoch({state['epoch']})."
            )
        position = Position(whole_number("epoch", state["epoch"], 0), whole_number("position", state["position"], 0))
        if position.place:
            position = position._replace(
                buckets=tuple(whole_number("buckets", each, 0) for each in state.get("buckets", ()))
            )
        draws = Draws(*(whole_number("draws", each, 0) for each in state.get("draws", USUAL_DRAWS)))
        self._seed, self._draws = checked_seed(state["seed"]), draws
        self._announced, self._sampler_checksum = state.get("announced"), state.get("sampler")
        self._go_to(position)
        self._is_as_loaded = True
