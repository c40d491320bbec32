"""Where a running loader gets its batches."""

from typing import Protocol

from recio._loading.batch import Batch
from recio._loading.frameworks import hand_over
from recio._loading.recipe import Recipe
from recio._loading.ring import map_slot
from recio._loading.stream import Report, Stream
from recio._loading.threads import StoppedError
from recio._order.share import Share


class Supply(Protocol):
    def begin(self, share: Share) -> None:
        """Makes this share's batches and those that are known to follow. None may be left from before."""

    def take(self) -> tuple[Batch, Report]: ...

    def discard(self) -> None:
        """Drops what was made ahead, and keeps the memory."""

    def stop(self) -> None:
        """Releases everything. Any thread may call this, at any time, and again."""


class HostSupply:
    def __init__(self, recipe: Recipe, framework: str | None) -> None:
        self._recipe, self._framework = recipe, framework
        self._ring = recipe.new_ring(map_slot)
        self._stream = Stream(recipe, self._ring)

    def begin(self, share: Share) -> None:
        self._stream.begin(share)

    def take(self) -> tuple[Batch, Report]:
        if (delivery := self._stream.take()) is None:
            raise StoppedError
        return hand_over(delivery.batch, self._framework, self._recipe.pipeline.element_type), delivery.report

    def discard(self) -> None:
        self._stream.stop()
        self._stream = Stream(self._recipe, self._ring)

    def stop(self) -> None:
        self._ring.release()
        self._stream.stop()
