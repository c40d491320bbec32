"""What is measured. Peers import this in their own environments, so it needs only the standard library."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple

BATCH_SIZE = 100
CROP = 224
VAL_RESIZE = 256
FACE = 112
MEAN = (0.485, 0.456, 0.406)
STD = (0.229, 0.224, 0.225)


class UnavailableError(Exception):
    """A loader cannot be installed or run."""


class Workload(NamedTuple):
    dataset: str
    recipe: str  # "train": random resized crop and flip; "val": resize and centre crop; "flip"


WORKLOADS = {
    "train-orig": Workload("orig", "train"),
    "train-256": Workload("256", "train"),
    "val-orig": Workload("orig", "val"),
    "faces": Workload("faces", "flip"),
}


@dataclass(frozen=True)
class Job:
    data: Path
    workload: str
    normalized: bool = False  # float32 NCHW; otherwise uint8 in the loader's best layout
    threads: int = 2

    @property
    def recipe(self) -> str:
        return WORKLOADS[self.workload].recipe

    @property
    def side(self) -> int:
        return FACE if self.recipe == "flip" else CROP

    @property
    def shuffle(self) -> bool:
        return self.recipe != "val"

    @property
    def rec(self) -> Path:
        """Has an .idx and a .rix."""
        return self.data / f"{WORKLOADS[self.workload].dataset}.rec"

    @property
    def bare_rec(self) -> Path:
        """The same file, with an .idx alone."""
        return self.data / "bare" / self.rec.name

    def files(self) -> list[Path]:
        """The same images, loose."""
        return sorted(self.rec.with_suffix("").glob("*/*.jpg"))


# Every loader module has `versions()`, which names its libraries, and `open_loader(job)`, which returns this: a call
# gives one epoch's image batches. It may have `prepare(job)`, which writes files of its own.
Epochs = Callable[[], Iterable[object]]
