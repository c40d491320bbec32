"""The C core, as csrc/python/ offers it. Arrays must be contiguous."""

from collections.abc import Callable
from typing import Any, TypeAlias

from numpy.typing import NDArray

_Bytes: TypeAlias = bytes | bytearray | memoryview | NDArray[Any]
_Failure: TypeAlias = tuple[str, int, int, str | BaseException | None]  # for recio._errors.Failure.from_core
_Result: TypeAlias = tuple[
    Memory,  # the labels
    int,  # their width
    int,  # the values of a box
    Memory,  # int64 lengths, then ids, then the sizes of the rows' meta
    Memory | None,  # that meta
    tuple[int, ...],  # as in COUNTERS
]
# Types of their own, which are only writable buffers.
Memory: TypeAlias = bytearray
Lease: TypeAlias = bytearray

SIMD: str
COUNTERS: str  # names, with spaces between them
MAX_PIXELS: int
MAX_LABELS: int
MAX_STEPS: int
MAX_SCANS: int
FLAT_LEVELS: int
MAX_OUTPUTS: int
MAX_ERASURES: int
MAX_OVERLAPS: int
MAX_HOLES: int
MAX_BOX_BLUR_SIGMA: int
ID_LIMIT: int
ERASURES_BYTES: int
SCRATCH_BYTES_PER_THREAD: int

class Failure(Exception):
    """Its arguments are a _Failure."""

def parse_idx(lines: _Bytes, keys: NDArray[Any], offsets: NDArray[Any], /) -> int: ...
def crc32c(data: _Bytes, so_far: int = 0, /) -> int: ...
def exif_orientation(tiff: _Bytes, /) -> int: ...
def xmp_orientation(xmp: _Bytes, /) -> int: ...
def png_orientation(png: _Bytes, reads_profiles: bool, /) -> int: ...
def current_cpu() -> int: ...
def random_key(key: int, value: int, /) -> int: ...
def permute(values: NDArray[Any], size: int, key: int, rounds: NDArray[Any] = ..., /) -> None:
    """With `rounds`, each value has the key random_key(key, its round)."""

def pick_distinct(members: NDArray[Any], fractions: NDArray[Any], sizes: NDArray[Any], /) -> None:
    """Fills a row of `members` for each group's size, as csrc/batch/order.h describes."""

class File:
    """A local file in the process's table of descriptors, or a remote one. Its methods raise Failure."""

    def __init__(self, location: object, remote_size: int = -1, /) -> None:
        """A path, a descriptor to duplicate, or with a size, a function that reads. Its exceptions are passed on."""

    def stamp(self) -> tuple[int, int]:
        """Its size and modification time when it was opened."""

    def read(self, offset: int, size: int, /) -> bytes: ...
    def read_into(self, into: _Bytes, offset: int, /) -> int:
        """Returns the nanoseconds that it took."""

    def read_record(self, offset: int, /) -> tuple[bytes, int]:
        """The payload, and the offset behind the record."""

    def summarize(self, offsets: NDArray[Any], summaries: NDArray[Any], follow: bool, /) -> tuple[int, _Failure | None]:
        """Returns how many were done, and why it stopped. `follow` fills in the offsets after the first."""

    def take_probes(self, offsets_and_sizes: NDArray[Any], /) -> bytes: ...
    def expect_probes(self, probes: bytes, /) -> None: ...

class Pipeline:
    def __init__(
        self,
        routes: tuple[Any, ...],
        outputs: int,
        shared: Any,
        paired: Any,
        decoding: tuple[Any, ...],
        lead_steps: int,
        /,
    ) -> None:
        """A route is its Python stage, its head and its output. One that Python finishes may make all outputs."""

class Workspace:
    """A decoder and scratch memory, for one thread."""

    def render(
        self, pipeline: Pipeline, callbacks: object, image: bytes | tuple[Any, ...], key: int, annotation: object, /
    ) -> tuple[list[tuple[Memory, int, int]], tuple[int, Memory, int, int, int] | None]:
        """Each output's pixels, width and height, from encoded bytes or a Decoded, and the annotation, moved.

        Raises Failure.
        """

    def reserve(self, size: int, /) -> None:
        """Waits until the image that is being made may use this much more memory."""

    def to_baseline(self, image: _Bytes, /) -> bytes | None:
        """A gray or YCbCr JPEG's coefficients in one scan, with its metadata. None for anything else."""

    def rix_entry(self, payload: _Bytes, is_bare_image: bool = False, /) -> tuple[bytes, int, int, int, str, int]:
        """The entry; width, height, orientation and kind if a codec takes the header; and whether all decodes."""

class Ring:
    """A pool of slots. One that comes back to a full ring is freed."""

    in_progress: int  # slots that are out, with batches that the user has not been given yet

    def __init__(self, allocate: Callable[[int], object], slot_bytes: int, capacity: int, /) -> None: ...
    def lease(self) -> Lease:
        """A free slot, or a new one. It comes back when nothing refers to the lease any more."""

    def release(self) -> None:
        """Frees the slots, and those that are out when they come back."""

class Engine:
    """The queue of a running loader. Once it has stopped, its methods return None."""

    def __init__(
        self,
        parts: tuple[Any, ...],
        pipeline: Pipeline,
        regions: tuple[Any, ...],
        batch_size: int,
        labels: tuple[int, int, float, bool],
        stacking: int,
        gives_placements: bool,
        pixel_cache: NDArray[Any] = ...,
        cached_positions: int = 0,
        /,
    ) -> None: ...
    def stop(self) -> None: ...
    def has_stopped(self) -> bool: ...
    def submit(self, requests: _Bytes, slot: Lease, layout: int, key: int, awaits_data: bool, /) -> int:
        """Queues a job, and returns its ticket. A request is a position and a draw."""

    def collect(
        self, ticket: int, maps: Lease, /
    ) -> tuple[list[tuple[int, _Failure]], list[int], _Result | None] | None:
        """Waits for the oldest job: the rows that failed, those that do not match the .rix, and the result.

        If there are any such rows there is no result, and the job stays the oldest until it is mended.
        """

    def mend(self, ticket: int, is_left_out: NDArray[Any], requests: NDArray[Any], layout: int, /) -> None:
        """Takes rows out of the job, and has others made behind those that stay."""

    def cancel(self) -> int | None:
        """Drops all jobs, and returns the ticket that the next one will get."""

    def check_unchanged(self, position: int, /) -> None:
        """Raises Failure if the file of this record has been overwritten."""

    def ignore_rix(self, position: int, /) -> None: ...
    def work(self, workspace: Workspace, callbacks: object, /) -> None:
        """The life of a worker thread."""

    def supply(self, ticket: int, rows: NDArray[Any] = ..., memory: object = None, /) -> None:
        """Gives a job that awaits data a `struct fetched` for each row. Without those, it fails, with no failed row."""

    def await_progress(self, first_ticket: int, jobs: int, /) -> int | None:
        """Waits until that many jobs have been begun, and says how many. None once they are cancelled."""

    def read_ahead(self, ascending_positions: NDArray[Any], /) -> None: ...
