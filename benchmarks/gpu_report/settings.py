"""What the parts of the report share. It needs only the standard library, as recio may not be built yet."""

import importlib
import os
import sys
from pathlib import Path
from typing import Any, NamedTuple, Self

from benchmarks.workloads import CROP, Job

THREAD_COUNTS = (1, 2, 4, 8, 16)


class Sizes(NamedTuple):
    photos: int  # that are drawn, if none are given
    records: int
    batch_size: int
    side: int
    seconds: float  # for one figure of a loader alone
    training_seconds: float
    resnet_blocks: tuple[int, ...] = (3, 4, 6, 3)
    vit_layers: int = 12


FULL = Sizes(photos=256, records=8192, batch_size=256, side=CROP, seconds=2, training_seconds=6)
TOY = Sizes(
    photos=4,
    records=12,
    batch_size=2,
    side=16,
    seconds=0.02,
    training_seconds=0.02,
    resnet_blocks=(1, 1, 1, 1),
    vit_layers=1,
)


class Settings(NamedTuple):
    """The folder of the data, and whether this is a rehearsal: at toy size, and on the stand-in if there is no GPU."""

    work: Path
    rehearses: bool

    @classmethod
    def of_this_part(cls) -> Self:
        return cls(Path(sys.argv[1]), sys.argv[2] == "True")

    def command(self, part: str, *arguments: str) -> list[str]:
        return [sys.executable, "-m", f"{__package__}.{part}", *map(str, self), *arguments]

    @property
    def sizes(self) -> Sizes:
        return TOY if self.rehearses else FULL

    @property
    def job(self) -> Job:
        return Job(self.work / "data", "train-orig", normalized=True, threads=min(cpu_count(), THREAD_COUNTS[-1]))

    def import_cupy(self) -> Any:
        return importlib.import_module("tests.gpu.bed").cupy if self.rehearses else importlib.import_module("cupy")


def cpu_count() -> int:
    return len(os.sched_getaffinity(0))
