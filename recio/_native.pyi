"""The C core (csrc/module.c). Arrays must be contiguous; the objects are opaque."""

from typing import Any, NewType, TypeAlias

from numpy.typing import NDArray

_Bytes: TypeAlias = bytes | bytearray | memoryview | NDArray[Any]
_Decoded: TypeAlias = tuple[bytes, int, int, int, int]  # pixels, width, height, channels, orientation
_Rendered: TypeAlias = tuple[bytearray, int, int]  # pixels, width, height
_Triple: TypeAlias = tuple[float, ...]
_Collected: TypeAlias = tuple[
    bytes,  # each row's first label, float32
    bytes,  # each row's label count, uint32
    list[tuple[int, bytes]],  # rows with several labels, if all are wanted
    bytes,  # each row's trace, if wanted
    list[tuple[int, tuple[str, int, int, str | None]]],  # rows that failed, as Failure's arguments
    list[int],  # rows whose .rix entry did not match
    dict[str, int],  # the counters of csrc/batch/queue.h
]

Pipeline = NewType("Pipeline", object)
Workspace = NewType("Workspace", object)
Engine = NewType("Engine", object)
Worker = NewType("Worker", object)

SIMD: str
MAX_PIXELS: int
MAX_LABELS: int
MAX_STEPS: int
MAX_ERASURES: int
SCRATCH_BYTES_PER_THREAD: int

class Failure(Exception):
    """Its arguments are a name from csrc/base/status.h, then errno or a width and a height."""

def read_record(fd: int, offset: int, /) -> tuple[bytes, int]:
    """The payload, and the offset behind the record."""

def summarize(
    fd: int, offsets: NDArray[Any], summaries: NDArray[Any], follow: bool, file_size: int, /
) -> tuple[int, str, int]:
    """Returns how many were done, why it stopped, and errno. `follow` fills in the offsets after the first."""

def parse_idx(lines: _Bytes, keys: NDArray[Any], offsets: NDArray[Any], /) -> int: ...
def crc32c(data: _Bytes, so_far: int = 0, /) -> int: ...
def read_ahead(fd: int, offsets_and_sizes: NDArray[Any], /) -> bool: ...
def read_ahead_rix(fd: int, starts_at: int, first_and_last_rows: NDArray[Any], /) -> None: ...
def random_key(key: int, value: int, /) -> int: ...
def permute(values: NDArray[Any], size: int, key: int, /) -> None: ...
def new_pipeline(
    steps: tuple[tuple[Any, ...], ...],
    channels: int,
    bgr: bool,
    interleaved: bool,
    element_type: int,
    scale: _Triple,
    bias: _Triple,
    exif: bool,
    takes_luma: bool,
    /,
) -> Pipeline: ...
def new_workspace() -> Workspace:
    """For one thread at a time."""

def render_jpeg(workspace: Workspace, pipeline: Pipeline, data: _Bytes, key: int, /) -> _Rendered: ...
def render_decoded(workspace: Workspace, pipeline: Pipeline, decoded: _Decoded, key: int, /) -> _Rendered: ...
def rix_entry(workspace: Workspace, payload: _Bytes, /) -> tuple[bytes, int, int, int, int]:
    """The entry; if it has seek points, width, height and orientation; and whether the C decoder takes the header."""

def exif_orientation(tiff: _Bytes, /) -> int: ...
def new_engine(
    pipeline: Pipeline,
    width: int,
    height: int,
    all_labels: bool,
    traces: bool,
    makes_in_python: bool,
    files: tuple[tuple[int, int, int], ...],
    head: Pipeline = ...,
    /,
) -> Engine:
    """A file is the descriptors of its .rec and .rix, and the offset of the .rix's `starts` column."""

def submit(engine: Engine, requests: NDArray[Any], images: NDArray[Any], key: int, urgent: bool, /) -> int: ...
def collect(engine: Engine, ticket: int, /) -> _Collected | None:
    """Waits for a submitted batch. None once the engine has stopped."""

def stop(engine: Engine, /) -> None: ...
def new_worker(engine: Engine, /) -> Worker: ...
def work(worker: Worker, /) -> int:
    """Returns an `enum need` of csrc/batch/worker.h, to be answered with `deliver` or `give_up`."""

def head_image(worker: Worker, /) -> tuple[bytearray, int, int, int]:
    """The pixels for the callables, their width and height, and the sample's random key."""

def declined_record(worker: Worker, /) -> tuple[bytes, bytes, int, int]:
    """The encoded image, the float32 labels, the id, and the sample's random key."""

def deliver_sample(worker: Worker, sample: _Bytes, labels: _Bytes, /) -> None: ...
def reserve(worker: Worker, size: int, /) -> None: ...
def deliver(worker: Worker, decoded: _Decoded, /) -> None: ...
def give_up(worker: Worker, reason: str | None, /) -> None:
    """No reason means that memory ran out."""
