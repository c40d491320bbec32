"""A loader's GPU settings. Nothing here touches CUDA until `open`."""

import re
from dataclasses import replace

from recio._cuda.gate import Gate
from recio._cuda.runtime import import_cupy
from recio._cuda.scheduler import CudaScheduler
from recio._cuda.staging import DEVICE_SLOTS
from recio._engine.config import Config
from recio._engine.layout import aligned

# Labels are staged in memory that is allocated once, so without label_width their length needs a limit.
_UNSTATED_LABEL_VALUES = 4096
_VALUES_PER_BOX = 16


def parse_device(device: object) -> tuple[bool, int | None]:
    """Whether it is a GPU, and its number if one is given. A torch.device works through its name."""
    found = re.fullmatch(r"cpu|(cuda)(?::(\d+))?", str(device))
    if not found:
        raise ValueError(f'device must be "cpu", "cuda" or "cuda:N", not {device!r}')
    return bool(found[1]), int(found[2]) if found[2] else None


class CudaTarget:
    def __init__(self, config: Config, device: int | None, framework: str | None) -> None:
        import_cupy()
        self._device, self._framework, self.gate = device, framework, Gate()
        self.configure(config)

    def configure(self, config: Config) -> None:
        """For the next `open`."""
        self._config, pipeline = config, config.pipeline
        # A maker, like a finisher, gives the final values on the host. Padding is 0 only in those.
        if not pipeline.maker and config.shapes.stack is True:
            outputs = (each if each.finisher else replace(each, element_type="uint8") for each in pipeline.outputs)
            paired = pipeline.paired and replace(pipeline.paired, element_type="uint8")
            pipeline = replace(pipeline, outputs=tuple(outputs), paired=paired)
        self.host_config = replace(config, pipeline=pipeline, map_type="int32")  # half as much to copy
        width = config.labels.width or 0
        values = {
            "class": 2,  # an int64
            "segmentation": 2,  # pictures are in the slot
            "paired": 2,
            "vector": width or _UNSTATED_LABEL_VALUES,
            "boxes": max(width * _VALUES_PER_BOX, _UNSTATED_LABEL_VALUES),
        }[config.labels.kind]
        self.side_bytes = aligned(config.batch_size * 4 * values) + aligned(config.batch_size)  # and the mask
        self.device_bytes = DEVICE_SLOTS * (aligned(self.host_config.slot_bytes) + self.side_bytes)

    def open(self, owner: object) -> CudaScheduler:
        scheduler = CudaScheduler(
            owner, self._config, self.host_config, self.side_bytes, self.gate, self._device, self._framework
        )
        # "cuda" stays the first device that the user has chosen. 0 is also current where nobody has yet.
        self._device = scheduler.device or self._device
        return scheduler

    def has_moved_from(self, scheduler: object) -> bool:
        return self._device is None and isinstance(scheduler, CudaScheduler) and not scheduler.is_on_current_device
