"""Batches that each hold one bucket of aspect ratios.

Each bucket's records keep their turn in the epoch's order and are cut into batches, which are taken in the order of
their first records. So a prefix of each bucket has been consumed, and a count for each says where a job stands.
"""

from collections.abc import Sequence
from dataclasses import dataclass, field

import numpy as np
from numpy.typing import NDArray

from recio import _native
from recio._caching import cached_property
from recio._order.epoch_plan import Batches, ListedPlan, Position
from recio._order.orders import Places
from recio._wording import counted

_CHUNK = 1 << 16
_BYTES_PER_RECORD = 2 + 2 * 40  # its bucket; and two threads may plan an epoch at once


class Buckets:
    """The bucket of each record of a data set."""

    def __init__(self, sizes: Sequence[tuple[int, int]], of_images: NDArray[np.int64]) -> None:
        """`sizes` are width and height, and `of_images` rows of height and width."""
        self.sizes, self.nbytes = sizes, _BYTES_PER_RECORD * len(of_images)
        self.name = f"buckets{_native.crc32c(np.array(sizes)):08x}"
        ratios, self.of_position = np.divide(*np.transpose(sizes)), np.empty(len(of_images), np.uint16)
        for start in range(0, len(of_images), _CHUNK):  # with the arithmetic of csrc/image/plan_steps.c
            heights, widths = of_images[start : start + _CHUNK, :, None].clip(1).transpose(1, 0, 2)
            distances = np.maximum(widths / heights / ratios, ratios / (widths / heights))
            self.of_position[start : start + _CHUNK] = distances.argmin(1)
        is_unreadable = of_images[:, 0] == 0
        self.commonest = int(np.bincount(self.of_position[~is_unreadable], minlength=1).argmax())
        self.of_position[is_unreadable] = self.commonest
        self.counts = np.bincount(self.of_position, minlength=len(sizes))


@dataclass(frozen=True)
class BucketPlan(ListedPlan):
    """A batch's layout is its bucket. Ranks take turns by whole batches, so in one step their buckets may differ."""

    buckets: Buckets = field(kw_only=True)

    def check_partial(self) -> None:
        if len(self.batches.starts) % self.shard.world_size:
            raise ValueError(
                f'last_batch="partial" cannot give each of {self.shard.world_size} ranks a batch in every step of '
                f'{counted(len(self.order), "record")}. Use a larger batch_size, or last_batch="pad" and batch.mask.'
            )

    def _position_within(self, steps: int) -> Position:
        taken = self._taken(self.batches, steps * self.shard.world_size, self._by_bucket, self._counts_at_start)
        return Position(self.start.epoch, sum(taken), taken)

    def spare_places(self, layout: int | None, first: int, count: int) -> tuple[Places, int]:
        places, bounds = self._members
        if layout is None:
            is_drawn = bounds[self.buckets.commonest] < bounds[self.buckets.commonest + 1]
            layout = self.buckets.commonest if is_drawn else int(np.diff(bounds).argmax())
        return places[bounds[layout] : bounds[layout + 1]].take(np.arange(first, first + count), mode="wrap"), layout

    @cached_property
    def batches(self) -> Batches:
        """Those of the whole epoch go on if they fit the start, as they do with the same batch size and ranks."""
        whole, none = self._batches_from(np.zeros_like(self._counts_at_start)), np.zeros_like(self._counts_at_start)
        done = int(np.append(0, whole.real_rows.cumsum()).searchsorted(self.start.place))
        if done % self.shard.world_size or self._taken(whole, done, self._index(whole), none) != tuple(
            self._counts_at_start
        ):
            return self._batches_from(self._counts_at_start)
        return Batches(whole.places, *(each[done:] for each in whole[1:]))

    @cached_property
    def _counts_at_start(self) -> Places:
        return np.array(self.start.buckets or [0] * len(self.buckets.sizes))

    @cached_property
    def _members(self) -> tuple[Places, Places]:
        """The epoch's places, bucket after bucket, and each bucket's bounds among them."""
        count = len(self.order)
        chunks = (np.arange(start, min(start + _CHUNK, count)) for start in range(0, count, _CHUNK))
        own = np.concatenate([self.buckets.of_position[self.records(each)] for each in chunks] or [np.empty(0, int)])
        return own.argsort(kind="stable"), np.append(0, np.bincount(own, minlength=len(self.buckets.sizes)).cumsum())

    def _batches_from(self, taken: Places) -> Batches:
        (places, bounds), size, ranks = self._members, self.batch_size, self.shard.world_size
        starts = np.concatenate([np.arange(*span, size) for span in zip(bounds[:-1] + taken, bounds[1:], strict=True)])
        starts = starts[places[starts].argsort()]
        rows = np.minimum(bounds[bounds.searchsorted(starts, "right")] - starts, size)
        if self.last_batch == "drop":
            whole = np.flatnonzero(rows == size)
            starts, rows = (each[whole[: len(whole) // ranks * ranks]] for each in (starts, rows))
        for _ in range(-len(starts) % ranks):  # each rank needs a batch in the last step too
            if self.last_batch == "pad":
                starts, rows = np.append(starts, starts[-1]), np.append(rows, 0)
            elif rows[last := len(rows) - 1 - rows[::-1].argmax()] > 1:
                half = rows[last] // 2
                starts, rows = np.insert(starts, last + 1, starts[last] + half), np.insert(rows, last, half)
                rows[last + 1] -= half
        return Batches(places, starts, rows, bounds.searchsorted(starts, "right") - 1)

    @cached_property
    def _by_bucket(self) -> tuple[Places, Places]:
        return self._index(self.batches)

    @staticmethod
    def _index(batches: Batches) -> tuple[Places, Places]:
        """A key for each batch that sorts by bucket and then by turn, and the rows before each in that order."""
        turns = batches.layouts.argsort(kind="stable")
        return batches.layouts[turns] * (len(turns) + 1) + turns, np.append(0, batches.real_rows[turns].cumsum())

    @staticmethod
    def _taken(batches: Batches, done: int, index: tuple[Places, Places], before: Places) -> tuple[int, ...]:
        (keys, rows), firsts = index, np.arange(len(before)) * (len(batches.starts) + 1)
        return tuple((before + rows[keys.searchsorted(firsts + done)] - rows[keys.searchsorted(firsts)]).tolist())
