"""Where a running loader gets its batches."""

from typing import Protocol

from recio._engine.batch import Batch
from recio._engine.config import Config
from recio._engine.frameworks import hand_over
from recio._engine.ring import map_slot
from recio._engine.stream import Report, Stream
from recio._engine.threads import StoppedError
from recio._order.epoch_plan import EpochPlan


class Supply(Protocol):
    def begin(self, share: EpochPlan) -> None:
        """Makes this share's batches and those that are known to follow. None may be left from before."""

    def take(self) -> tuple[Batch, Report]: ...

    def discard(self) -> None:
        """Drops what was made ahead, and keeps the memory."""

    def stop(self) -> None:
        """Releases everything. Any thread may call this, at any time, and again."""


class HostSupply:
    def __init__(self, config: Config, framework: str | None) -> None:
        self._config, self._framework = config, framework
        self._ring = config.new_ring(map_slot)
        self._stream = Stream(config, self._ring)

    def begin(self, share: EpochPlan) -> None:
        self._stream.begin(share)

    def take(self) -> tuple[Batch, Report]:
        if (delivery := self._stream.take()) is None:
            raise StoppedError
        return hand_over(delivery.batch, self._framework, self._config.pipeline.element_type), delivery.report

    def discard(self) -> None:
        self._stream.stop()
        self._stream = Stream(self._config, self._ring)

    def stop(self) -> None:
        self._ring.release()
        self._stream.stop()
