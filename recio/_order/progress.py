"""Where a loader stands, and the state that saves it."""

from collections.abc import Mapping
from typing import Any

from recio._arguments import whole_number
from recio._errors import RecioError
from recio._order.epoch_plan import Position

STATE_VERSION = 1


def checked_seed(seed: object) -> int:
    return whole_number("seed", seed, -(2**63), 2**64 - 1)


class Progress:
    """Users see this as `loader.sampler`, because training frameworks call `set_epoch` on that."""

    _is_as_loaded = False

    def __init__(self, seed: int) -> None:
        self._seed = checked_seed(seed)
        self._consumed = self._next_pass = Position(0)

    def set_epoch(self, epoch: int) -> None:
        """Makes the next pass this epoch. A position that was loaded within it is kept."""
        if whole_number("epoch", epoch, 0) != self._next_pass.epoch:
            self._go_to(Position(int(epoch)))
        self._consumed = self._next_pass

    def _go_to(self, position: Position) -> None:
        self._consumed = self._next_pass = position
        self._is_as_loaded = False

    def _begin_pass(self) -> None:
        self._go_to(self._next_pass)
        self._next_pass = Position(self._next_pass.epoch + 1)

    def _state(self, fingerprint: str) -> dict[str, Any]:
        epoch, place = self._consumed
        return {
            "version": STATE_VERSION,
            "seed": self._seed,
            "epoch": epoch,
            "position": place,
            "fingerprint": fingerprint,
        }

    def _load(self, state: Mapping[str, Any], fingerprint: str) -> None:
        if isinstance(state, Mapping) and state.get("version", STATE_VERSION) != STATE_VERSION:
            raise RecioError(
                f"the state has version {state['version']!r}, which this recio does not know. Upgrade recio."
            )
        if not isinstance(state, Mapping) or not state.keys() >= self._state(fingerprint).keys():
            raise RecioError(f"this is not a loader's state: {state!r:.200}. Pass what state_dict() returned.")
        if state["fingerprint"] != fingerprint:
            raise RecioError(
                f"the state is for other data or another kind of order ({state['fingerprint']}, not {fingerprint}). "
                f"Use the same files and shuffle or sampler, or start the epoch anew with set_epoch({state['epoch']})."
            )
        position = Position(whole_number("epoch", state["epoch"], 0), whole_number("position", state["position"], 0))
        self._seed = checked_seed(state["seed"])
        self._go_to(position)
        self._is_as_loaded = True
