"""Batches on a GPU. Pinned and device slots never leave the loader.

A feeder thread copies each uint8 batch into a device slot. `take` queues its conversion into a new array on the
consumer's stream, and the slot's next copy waits for that. Nothing waits for the whole device.
"""

import atexit
import contextlib
import functools
import math
import os
import threading
import weakref
from typing import Any

from recio._cuda.feeder import Arrival, Feeder
from recio._cuda.gate import Gate
from recio._cuda.kernel import FinishKernel
from recio._cuda.runtime import explained, import_cupy
from recio._cuda.staging import Staging
from recio._cuda.user_arrays import OUTPUTS
from recio._engine.batch import Batch
from recio._engine.config import Config
from recio._engine.frameworks import host_array
from recio._engine.stream import Report
from recio._engine.threads import StoppedError, on_loader_thread
from recio._errors import RecioError
from recio._order.epoch_plan import EpochPlan


class CudaSupply:
    def __init__(
        self,
        config: Config,
        host_config: Config,
        side_bytes: int,
        gate: Gate,
        device: int | None,
        framework: str | None,
    ) -> None:
        self._config, self._host_config, self._gate, self._framework = config, host_config, gate, framework
        self._has_stopped = False
        self._refuse_while_paused()
        self._cupy = cupy = import_cupy()
        with explained("looking for a GPU"):
            count = cupy.cuda.runtime.getDeviceCount()
            self._outputs = OUTPUTS[framework](cupy)
            self.device = self._outputs.current_device() if device is None else device
        if self.device >= count:
            raise RecioError(f"there is no cuda:{self.device}; this process sees {count} GPUs, numbered from 0.")
        with explained("starting"), cupy.cuda.Device(self.device):
            self._kernel = None if config.pipeline == host_config.pipeline else FinishKernel(cupy, config)
            self._staging = Staging(cupy, host_config, side_bytes)
        self._feeder = self._new_feeder()
        _RUNNING.add(self)
        _stop_all_at_exit()

    def begin(self, share: EpochPlan) -> None:
        self._feeder.begin(share)

    def take(self) -> tuple[Batch, Report]:
        self._refuse_while_paused()
        feeder = self._feeder
        arrival = feeder.arrivals.get()
        if not isinstance(arrival, Arrival):
            raise arrival or StoppedError
        batch = arrival.batch
        with (
            self._gate.passage(lambda: self._has_stopped),
            explained("delivering a batch"),
            self._cupy.cuda.Device(self.device),
        ):
            batch.images, batch.labels, batch.mask = self._copy_out(arrival)
            if self._has_stopped:  # by a signal handler, which could not wait for reads that were not yet queued
                arrival.slot.consumed.synchronize()
        feeder.free_slots.put(arrival.slot)
        batch.lengths = host_array(batch.lengths, self._framework)
        return batch, arrival.report

    def discard(self) -> None:
        self._feeder.stop()
        self._feeder = self._new_feeder()

    def stop(self) -> None:
        self._has_stopped = True
        if on_loader_thread():  # which must not wait for the feeder
            threading.Thread(target=self._shut_down, name="recio-stop").start()
        else:
            self._shut_down()

    def _shut_down(self) -> None:
        self._feeder.stop()
        # After a device fault nothing runs any more, so freeing is safe, and the fault has been or will be reported.
        with self._gate.closed(), contextlib.suppress(RecioError), explained("stopping"):
            self._staging.release()

    def _copy_out(self, arrival: Arrival) -> list[Any]:
        runtime, batch = self._cupy.cuda.runtime, arrival.batch
        images_at, labels_at, mask_at, erasures_at = arrival.addresses
        rows = len(batch.mask)
        stream = self._outputs.stream(self.device)
        with stream:
            shape, element_type = (rows, *self._config.shape[1:]), self._config.pipeline.element_type
            images, images_out = self._outputs.empty(shape, element_type, self.device)
            labels, labels_out = self._outputs.empty(batch.labels.shape, batch.labels.dtype.name, self.device)
            mask, mask_out = self._outputs.empty((rows,), "bool", self.device)
            copies = [(labels_out, labels_at, batch.labels.nbytes), (mask_out, mask_at, rows)]
            if self._kernel:
                self._kernel.launch(images_out, images_at, erasures_at, rows)
            else:
                copies.append((images_out, images_at, math.prod(shape) * self._config.pipeline.storage.itemsize))
            for copy in copies:
                runtime.memcpyAsync(*copy, runtime.memcpyDeviceToDevice, stream.ptr)
            arrival.slot.consumed.record(stream)
        return self._outputs.finish([images, labels, mask], arrival.slot.consumed)

    def _new_feeder(self) -> Feeder:
        label_type = self._outputs.label_type("int64" if self._config.labels.kind == "class" else "float32")
        return Feeder(self._host_config, self._staging, self._gate, self.device, label_type)

    def _refuse_while_paused(self) -> None:
        if self._gate.is_closed and not self._has_stopped:
            raise RecioError(
                "the loader is paused, and a batch needs CUDA calls. Fetch it before `with loader.paused()`."
            )


_RUNNING: weakref.WeakSet[CudaSupply] = weakref.WeakSet()
os.register_at_fork(after_in_child=_RUNNING.clear)


@functools.cache
def _stop_all_at_exit() -> None:
    """Registered after CuPy's own hook, this runs before it."""
    atexit.register(_stop_all)


def _stop_all() -> None:
    for supply in list(_RUNNING):
        supply.stop()
