"""A loader's GPU settings. Nothing here touches CUDA until `open`."""

import re
from dataclasses import replace

from recio import _native
from recio._cuda.gate import Gate
from recio._cuda.runtime import import_cupy
from recio._cuda.staging import DEVICE_SLOTS, aligned
from recio._cuda.supply import CudaSupply
from recio._engine.config import Config
from recio._engine.rows import ERASURE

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
        self._config, self._device, self._framework = config, device, framework
        # A maker finishes its samples on the host.
        host_type = config.pipeline.element_type if config.pipeline.maker else "uint8"
        self.host_config = replace(config, pipeline=replace(config.pipeline, element_type=host_type))
        self.gate = Gate()
        width = config.labels.width or 0
        values = {
            "class": 2,  # an int64
            "vector": width or _UNSTATED_LABEL_VALUES,
            "boxes": max(width * _VALUES_PER_BOX, _UNSTATED_LABEL_VALUES),
        }[config.labels.kind]
        row_bytes = 4 * values, 1, _native.MAX_ERASURES * ERASURE.itemsize
        self.side_bytes = sum(aligned(config.batch_size * size) for size in row_bytes)
        self.device_bytes = DEVICE_SLOTS * (aligned(self.host_config.slot_bytes) + self.side_bytes)

    def open(self) -> CudaSupply:
        supply = CudaSupply(self._config, self.host_config, self.side_bytes, self.gate, self._device, self._framework)
        self._device = supply.device  # "cuda" is the current device at first use, from then on
        return supply
