"""What the soak reads from its process, and what those readings must be."""

import ctypes
import statistics
import struct
import tempfile
import time
from collections.abc import Iterator
from typing import NamedTuple

import psutil

import recio

_MOST_GROWTH_MEGABYTES, _LOWEST_RATE_RATIO = 2, 0.9
_MOST_REMOTE_GROWTH_MEGABYTES = 4  # resident, which sways by 2 as threads come and go
_REST_SECONDS = 30  # by when idle threads and connections have ended
_READING = struct.Struct("qdqq")


class Reading(NamedTuple):
    images: int
    megabytes: float  # resident
    threads: int
    descriptors: int


class Round(NamedTuple):
    rate_ratio: float
    reading: Reading  # at its end


class Rest(NamedTuple):
    """What is left when the loaders are open and idle."""

    megabytes: float  # allocated and not freed
    threads: int
    descriptors: int


class Run(NamedTuple):
    readings: list[Reading]
    rounds: list[Round]
    rests: list[Rest]  # of a remote run, after a quarter and at the end
    bound_megabytes: float  # the process before the loaders, and their `memory_bound`s


class _MallocInfo(ctypes.Structure):
    """glibc's struct mallinfo2."""

    _fields_ = [
        (name, ctypes.c_size_t)
        for name in "arena ordblks smblks hblks hblkhd usmblks fsmblks uordblks fordblks keepcost".split()  # noqa: SIM905
    ]


class Log:
    """The count of images and the readings along the way. These go to a file, or they would read their own growth."""

    def __init__(self) -> None:
        self.images = 0
        self._file = tempfile.TemporaryFile()  # noqa: SIM115
        self._process = psutil.Process()

    @property
    def readings(self) -> list[Reading]:
        self._file.seek(0)
        return list(map(Reading._make, _READING.iter_unpack(self._file.read())))

    def read(self) -> Reading:
        process = self._process
        return Reading(self.images, process.memory_info().rss / 1e6, process.num_threads(), process.num_fds())

    def rest(self) -> Rest:
        time.sleep(_REST_SECONDS)
        info = ctypes.CFUNCTYPE(_MallocInfo)(("mallinfo2", ctypes.CDLL(None)))()
        return Rest((info.uordblks + info.hblkhd) / 1e6, self._process.num_threads(), self._process.num_fds())

    def watched(self, batches: Iterator[recio.Batch]) -> Iterator[recio.Batch]:
        for step, batch in enumerate(batches):
            self.images += len(batch.keys) - batch.pad
            if step % 50 == 0:
                self._file.write(_READING.pack(*self.read()))
            yield batch


def verdicts(run: Run) -> dict[str, bool]:
    """Each finding, and whether it passes."""
    quarter = len(run.rounds) // 4
    ends = run.rounds[:quarter], run.rounds[-quarter:]
    rates = [statistics.median(each.rate_ratio for each in part) for part in ends]
    resident = [statistics.median(each.reading.megabytes for each in part) for part in ends]
    threads, descriptors = (
        [max(getattr(each.reading, name) for each in part) for part in (run.rounds[:-quarter], ends[1])]
        for name in ("threads", "descriptors")
    )
    memory = f"resident memory: {resident[0]:.1f} MB in the first quarter, {resident[1]:.1f} in the last"
    found = {
        f"rate over a new loader's: {rates[0]:.2f}, then {rates[1]:.2f}": rates[1] > _LOWEST_RATE_RATIO,
    }
    if not run.rests:
        return found | {
            f"most threads: {threads[0]}, and in the last quarter {threads[1]}": threads[1] <= threads[0],
            memory: resident[1] - resident[0] < _MOST_GROWTH_MEGABYTES,
            f"most descriptors: {descriptors[0]}, and in the last quarter {descriptors[1]}": descriptors[1]
            <= descriptors[0],
        }
    # Threads and connections are added at each new peak, so they are counted at rest.
    (first, last), most = run.rests, max(each.reading.megabytes for each in run.rounds)
    return found | {
        memory: resident[1] - resident[0] < _MOST_REMOTE_GROWTH_MEGABYTES,
        f"most resident memory: {most:.0f} MB of a bound of {run.bound_megabytes:.0f}": most < run.bound_megabytes,
        f"allocated at rest: {first.megabytes:.1f} MB, then {last.megabytes:.1f}": last.megabytes - first.megabytes
        < _MOST_GROWTH_MEGABYTES,
        f"threads at rest: {first.threads}, then {last.threads}": last.threads <= first.threads,
        f"descriptors at rest: {first.descriptors}, then {last.descriptors}": last.descriptors <= first.descriptors,
    }
