"""The thread that takes batches from the workers and copies them into device slots."""

import contextlib
import queue
import threading
import time
from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np

from recio._cuda.gate import Gate
from recio._cuda.runtime import explained, import_cupy
from recio._cuda.staging import DeviceSlot, Staging, aligned
from recio._engine.batch import Batch
from recio._engine.config import Config
from recio._engine.stream import Delivery, Report, Stream
from recio._engine.threads import StoppedError, start_thread
from recio._order.epoch_plan import EpochPlan


class Arrival(NamedTuple):
    slot: DeviceSlot
    addresses: list[int]  # of images, labels, mask and erasures
    batch: Batch  # without its images
    report: Report


class Feeder:
    def __init__(self, config: Config, staging: Staging, gate: Gate, device: int, label_type: str) -> None:
        self._config, self._staging, self._gate, self._label_type = config, staging, gate, label_type
        self._stream = Stream(config, staging.ring)
        self._stopped = False
        # None wakes whoever waits on one of these, to stop.
        self._shares: queue.SimpleQueue[EpochPlan | None] = queue.SimpleQueue()
        self.free_slots: queue.SimpleQueue[DeviceSlot | None] = queue.SimpleQueue()
        self.arrivals: queue.SimpleQueue[Arrival | BaseException | None] = queue.SimpleQueue()
        for slot in staging.slots:
            self.free_slots.put(slot)
        self._device = device
        self._thread: threading.Thread | None = None

    def begin(self, share: EpochPlan) -> None:
        self._shares.put(share)
        self._thread = self._thread or start_thread("feeder", self._run)

    def stop(self) -> None:
        self._stopped = True
        self._shares.put(None)
        self.free_slots.put(None)
        self._gate.wake()
        self._stream.stop()
        if self._thread:
            self._thread.join()  # however long it takes: the next feeder uses the same staging memory
        for waiting in (self.arrivals, self.free_slots):
            with contextlib.suppress(queue.Empty):
                while True:
                    waiting.get_nowait()
        self.arrivals.put(None)

    def _run(self) -> None:
        try:
            while (share := self._shares.get()) is not None:
                self._stream.begin(share)
                while self._feed_one():
                    pass
        except BaseException as error:  # it reaches the consumer behind the good batches
            if not self._stopped:
                self.arrivals.put(error)

    def _feed_one(self) -> bool:
        if (delivery := self._stream.take()) is None:
            return False
        if (slot := self.free_slots.get()) is None:
            raise StoppedError
        batch, report, _ = delivery
        batch.labels = batch.labels.astype(self._label_type, copy=False)
        others = self._side_arrays(delivery)
        start = time.perf_counter_ns()
        with self._gate.passage(lambda: self._stopped), explained("copying a batch to the GPU"):
            import_cupy().cuda.Device(self._device).use()
            addresses = self._staging.copy_in(slot, batch.images, others)
        report.counters["copy_nanoseconds"] += time.perf_counter_ns() - start
        self.arrivals.put(Arrival(slot, addresses, replace(batch, images=None), report))
        return True

    def _side_arrays(self, delivery: Delivery) -> list[Any]:
        batch = delivery.batch
        arrays = [batch.labels, batch.mask, np.ascontiguousarray(delivery.traces["erasures"])]
        if sum(aligned(array.nbytes) for array in arrays) > self._staging.side_bytes:
            problem = "its label is longer than the room set aside on the GPU. Pass a label_width above its length."
            raise self._config.catalog.unsuitable(int(batch.indices[batch.lengths.argmax()]), problem)
        return arrays
