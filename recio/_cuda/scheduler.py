"""The scheduler for batches on a GPU. Its pinned and device slots never leave it.

A feeder thread takes each uint8 batch from the workers and copies it into a device slot. `take` queues its conversion
into a new array on the consumer's stream, and the slot's next copy waits for that.
"""

import atexit
import contextlib
import functools
import math
import os
import queue
import threading
import time
import traceback
import weakref
from collections.abc import Iterator
from typing import Any, NamedTuple

from recio._cuda.gate import Gate
from recio._cuda.kernel import FinishKernel, WidenKernel
from recio._cuda.runtime import explained, import_cupy, on_device
from recio._cuda.staging import DeviceSlot, Staging
from recio._cuda.user_arrays import ARRAYS
from recio._engine.config import Config
from recio._engine.layout import Format, Maps, Piece, aligned
from recio._engine.scheduler import Delivery, Scheduler
from recio._engine.threads import StoppedError, on_loader_thread, start_thread
from recio._errors import RecioError
from recio._order.epoch_plan import EpochPlan
from recio._wording import counted


class Arrival(NamedTuple):
    """A batch in a device slot."""

    slot: DeviceSlot
    addresses: list[int]  # of the host slot's copy, the labels and the mask
    delivery: Delivery


class CudaScheduler(Scheduler):
    def __init__(
        self,
        owner: object,
        config: Config,
        host_config: Config,
        side_bytes: int,
        gate: Gate,
        device: int | None,
        framework: str | None,
    ) -> None:
        self._gate = gate
        if gate.is_closed:
            raise RecioError(_PAUSED)
        self._cupy = cupy = import_cupy()
        with explained("looking for a GPU"):
            count = cupy.cuda.runtime.getDeviceCount()
            self._arrays = ARRAYS[framework](cupy)
            self.device = self._arrays.current_device() if device is None else device
        if self.device >= count:
            raise RecioError(
                f"there is no cuda:{self.device}; this process sees {counted(count, 'GPU')}, numbered from 0."
            )
        self._arrays.check_device(self.device)
        self._label_type = self._arrays.label_type("float32" if config.labels.kind in ("vector", "boxes") else "int64")
        with explained("starting"), on_device(self.device):
            self._formats = [Maps(self._label_type) if isinstance(each, Maps) else each for each in config.formats]
            self._kernels = [
                None
                if format == on_host
                else WidenKernel(cupy)
                if isinstance(format, Maps)
                else FinishKernel(cupy, format)
                for format, on_host in zip(self._formats, host_config.formats, strict=True)
            ]
            self._staging = Staging(cupy, host_config, side_bytes)
        self._feeder: threading.Thread | None = None
        # None wakes whoever waits on one of these. An arrival or an error comes with the plan that it belongs to.
        self._plans: queue.SimpleQueue[tuple[EpochPlan, bool] | None] = queue.SimpleQueue()
        self._free_slots: queue.SimpleQueue[DeviceSlot | None] = queue.SimpleQueue()
        self._arrivals: queue.SimpleQueue[tuple[EpochPlan, Arrival | BaseException] | None] = queue.SimpleQueue()
        for slot in self._staging.slots:
            self._free_slots.put(slot)
        super().__init__(owner, host_config, framework, self._staging.ring)
        _RUNNING.add(self)
        _stop_all_at_exit()

    @property
    def is_on_current_device(self) -> bool:
        with explained("looking for a GPU"):
            return self._arrays.current_device() == self.device

    def take(self) -> Delivery:
        if self._gate.is_closed and not self.has_stopped:
            raise RecioError(_PAUSED)
        arrival = self._next_arrival()
        batch = arrival.delivery.batch
        with (
            self._gate.passage(self._engine.has_stopped),
            explained("delivering a batch"),
            on_device(self.device),
        ):
            batch.lengths = self._arrays.on_host(batch.lengths)
            *pictures, batch.labels, batch.mask = self._copy_out(arrival)
            if self.has_stopped:  # by a signal handler, which could not wait for reads that were not yet queued
                arrival.slot.consumed.synchronize()
                self._discard_queued()
            else:
                self._free_slots.put(arrival.slot)
        self._fill_in(batch, pictures)
        self.position = arrival.delivery.position_after
        return arrival.delivery

    def _begin(self, plan: EpochPlan, keeps_fetched: bool) -> None:
        self._plans.put((plan, keeps_fetched))  # only the feeder touches the queue and the ring

    def _start_threads(self) -> None:
        super()._start_threads()
        self._feeder = self._feeder or start_thread("feeder", self._feed)

    def _shut_down(self) -> None:
        if on_loader_thread():  # which must not wait for the feeder
            threading.Thread(target=self._shut_down, name="recio-stop").start()
            return
        self._plans.put(None)
        self._free_slots.put(None)
        self._gate.wake()
        if self._feeder:
            self._feeder.join()  # however long it takes: it may be copying from the memory that is freed below
        self._discard_queued()
        super()._shut_down()
        # After a device fault nothing runs any more, so freeing is safe, and the fault has been or will be reported.
        with self._gate.closed(), contextlib.suppress(RecioError), explained("stopping"), on_device(self.device):
            self._arrays.release()
            self._staging.release()

    def _discard_queued(self) -> None:
        for waiting in (self._arrivals, self._free_slots):
            with contextlib.suppress(queue.Empty):
                while True:
                    waiting.get_nowait()
            waiting.put(None)

    def _next_arrival(self) -> Arrival:
        while arrived := self._arrivals.get():
            plan, arrival = arrived
            if plan is self._plan:
                if isinstance(arrival, BaseException):
                    raise arrival
                return arrival
            if isinstance(arrival, Arrival):  # made ahead in vain
                self._free_slots.put(arrival.slot)
        raise StoppedError

    def _feed(self) -> None:
        while (task := self._plans.get()) is not None:
            plan, keeps_fetched = task
            try:
                super()._begin(plan, keeps_fetched)
                while self._plans.empty() and self._feed_one(plan):
                    pass
            except BaseException as error:  # it reaches the consumer behind the good batches
                traceback.clear_frames(error.__traceback__)  # they hold a pinned slot
                self._arrivals.put(None if self.has_stopped else (plan, error))

    def _feed_one(self, plan: EpochPlan) -> bool:
        if (made := self._next_on_host()) is None:
            return False
        delivery, host_slot = made
        batch = delivery.batch
        batch.labels = batch.labels.astype(self._label_type, copy=False)
        if aligned(batch.labels.nbytes) + aligned(batch.mask.nbytes) > self._staging.side_bytes:
            problem = "its label is longer than the room set aside on the GPU. Pass a label_width above its length."
            raise self._config.catalog.unsuitable(int(batch.indices[batch.lengths.argmax()]), problem)
        if (slot := self._free_slots.get()) is None:
            raise StoppedError
        start = time.perf_counter_ns()
        with self._gate.passage(self._engine.has_stopped), explained("copying a batch to the GPU"):
            self._cupy.cuda.Device(self.device).use()
            addresses = self._staging.copy_in(slot, host_slot, self._spans(delivery), [batch.labels, batch.mask])
        delivery.copy_nanoseconds = time.perf_counter_ns() - start
        self._arrivals.put((plan, Arrival(slot, addresses, delivery)))
        return True

    def _spans(self, delivery: Delivery) -> Iterator[tuple[int, int]]:
        regions = zip(self._config.formats, self._config.layouts[delivery.layout], delivery.pieces, strict=True)
        for format, region, pieces in regions:
            yield from ((each.offset, _bytes_of(each, format)) for each in _listed(pieces))
            if region.erasures_offset >= 0:
                yield region.erasures_offset, region.end(len(delivery.batch.mask)) - region.erasures_offset

    def _copy_out(self, arrival: Arrival) -> list[Any]:
        """The user's arrays: one or a list for each region, then the labels and the mask."""
        runtime, delivery = self._cupy.cuda.runtime, arrival.delivery
        slot_at, labels_at, mask_at = arrival.addresses
        # Never entered: on CuPy 14.2, leaving `with stream:` undoes the user's `stream.use()`.
        stream = self._arrays.stream(self.device)
        arrays, copies = [], []
        regions = zip(self._formats, self._config.layouts[delivery.layout], delivery.pieces, self._kernels, strict=True)
        for format, region, pieces, kernel in regions:
            for piece in _listed(pieces):
                array, address = self._arrays.empty(piece.shape, format.element_type, self.device)
                arrays.append(array)
                if kernel:
                    kernel.launch(
                        stream, address, slot_at + piece.offset, slot_at + max(region.erasures_offset, 0), piece.shape
                    )
                else:
                    copies.append((address, slot_at + piece.offset, _bytes_of(piece, format)))
        for on_host, source in (delivery.batch.labels, labels_at), (delivery.batch.mask, mask_at):
            array, address = self._arrays.empty(on_host.shape, on_host.dtype.name, self.device)
            arrays.append(array)
            copies.append((address, source, on_host.nbytes))
        for copy in copies:
            runtime.memcpyAsync(*copy, runtime.memcpyDeviceToDevice, stream.ptr)
        arrival.slot.consumed.record(stream)
        made = iter(self._arrays.finish(arrays, arrival.slot.consumed))
        return [
            *([next(made) for _ in each] if isinstance(each, list) else next(made) for each in delivery.pieces),
            *made,
        ]


def _listed(pieces: Piece | list[Piece]) -> list[Piece]:
    return pieces if isinstance(pieces, list) else [pieces]


def _bytes_of(piece: Piece, format: Format) -> int:
    return math.prod(piece.shape) * format.storage.itemsize


_PAUSED = "the loader is paused, and a batch needs CUDA calls. Fetch it before `with loader.paused()`."

_RUNNING: weakref.WeakSet[CudaScheduler] = weakref.WeakSet()
os.register_at_fork(after_in_child=_RUNNING.clear)


@functools.cache
def _stop_all_at_exit() -> None:
    """Registered after CuPy's own hook, this runs before it."""
    atexit.register(_stop_all)


def _stop_all() -> None:
    for scheduler in list(_RUNNING):
        scheduler.stop()
