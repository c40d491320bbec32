"""shuffle="stream": long runs of neighbouring records, each of which is read by one rank only.

Place p belongs to lane p % lanes. An epoch is cut into windows, in which each lane goes through one run from anywhere
in the data, in a shuffled order. Ranks take turns through the places, so when their number divides that of the lanes,
each has whole lanes. The order itself does not depend on the ranks, and a position in it is one number.
"""

import logging
from collections.abc import Sequence

import numpy as np

from recio import _native
from recio._order.orders import Order, Places, permuted

_log = logging.getLogger("recio")

# Saved states depend on all of these. A batch draws on as many runs as its rank has lanes, so more lanes mix better,
# and take more memory. These numbers have the usual numbers of ranks as divisors.
_LANES = (240, 480, 960)
_LEAST_WINDOWS = 16  # for more than the fewest lanes
# A run pays for a request. Small records load at fewer bytes a second, and so can do with shorter ones.
_RUN_BYTES, _RUN_RECORDS = 1 << 20, 128

_ROTATION, _LONG_RUNS, _SHORT_RUNS, _WITHIN_RUNS = range(4)


class Stream(Order):
    """Runs have `_length` records or one more, and the long ones are spread evenly through the data.

    The first windows have only long runs. The rest have short ones, except in the last window's first lanes.
    """

    name = "stream"

    def __init__(self, count: int, data_bytes: int) -> None:
        super().__init__(count)
        longest = min(max(_RUN_BYTES * count // max(data_bytes, 1), 1), _RUN_RECORDS)
        self._lanes = max((each for each in _LANES if each * longest * _LEAST_WINDOWS <= count), default=_LANES[0])
        self._windows = -(-count // (self._lanes * longest))
        self._runs = self._windows * self._lanes
        self._length, self._long_runs = divmod(count, self._runs)
        self._long_windows, self._long_last_lanes = divmod(self._long_runs, self._lanes)
        self.window = min((self._length + (self._long_runs > 0)) * self._lanes, count)
        self._has_warned = False

    def window_starts(self) -> Sequence[int]:
        windows = np.arange(self._windows)
        return list((self._lanes * (windows * self._length + np.minimum(windows, self._long_windows))).tolist())

    def check_ranks(self, world_size: int) -> None:
        if self._lanes % world_size and self._length > 1 and not self._has_warned:
            self._has_warned = True
            _log.warning(
                'shuffle="stream" has %d lanes for this data, which %d ranks cannot divide. So they share runs, and '
                "make many more requests. Use a number of ranks that divides it, if you can.",
                *(self._lanes, world_size),
            )

    def records(self, key: int, places: Places) -> Places:
        turns, lanes = np.divmod(places, self._lanes)
        windows, turns = self._window_and_turn(turns)
        is_last = windows == self._windows - 1
        is_long = (windows < self._long_windows) | (is_last & (lanes < self._long_last_lanes))
        slots = windows * self._lanes + lanes
        # How many runs of the same length come before.
        long_before = self._long_windows * self._lanes + is_last * self._long_last_lanes
        numbers = np.where(is_long, np.minimum(windows, self._long_windows) * self._lanes + lanes, slots - long_before)
        records = np.empty(len(places), np.int64)
        for long, chosen in ((True, is_long), (False, ~is_long)):
            if chosen.any():
                within = self._shuffled_turns(key, turns[chosen], slots[chosen], self._length + long)
                records[chosen] = self._run_starts(key, numbers[chosen], long) + within
        # Turning the data round gives the runs other ends each epoch.
        return (records + _native.random_key(key, _ROTATION) % len(self)) % len(self)

    def _window_and_turn(self, turns: Places) -> tuple[Places, Places]:
        long_turns = self._long_windows * (self._length + 1)
        later = self._long_windows + (turns - long_turns) // max(self._length, 1)
        windows = np.minimum(np.where(turns < long_turns, turns // (self._length + 1), later), self._windows - 1)
        return windows, turns - windows * self._length - np.minimum(windows, self._long_windows)

    def _run_starts(self, key: int, numbers: Places, are_long: bool) -> Places:
        """Run i starts at i * count // runs. This deals out the runs of one length."""
        count = self._long_runs if are_long else self._runs - self._long_runs
        dealt = permuted(numbers, count, _native.random_key(key, _LONG_RUNS if are_long else _SHORT_RUNS))
        runs = ((dealt + 1) * self._runs - 1) // count if are_long else dealt * self._runs // count
        return runs * self._length + runs * self._long_runs // self._runs

    def _shuffled_turns(self, key: int, turns: Places, slots: Places, length: int) -> Places:
        return turns if length == 1 else permuted(turns, length, _native.random_key(key, _WITHIN_RUNS), slots)
