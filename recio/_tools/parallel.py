"""Work on many items, on all cores, in order and in bounded memory."""

from collections import deque
from collections.abc import Callable, Generator, Iterable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from typing import TypeVar

from recio._progress_bars import progress_bar

Item = TypeVar("Item")
Result = TypeVar("Result")

_TASKS_PER_THREAD = 4
_MOST_BYTES_IN_FLIGHT = 128 << 20


def each_file(paths: list[Item], quiet: bool) -> Iterator[tuple[Item, bool]]:
    """Each path, and whether to be quiet about it: several files share one progress bar."""
    for path in progress_bar(paths, unit="files", quiet=quiet or len(paths) == 1):
        yield path, quiet or len(paths) > 1


def ordered_map(
    function: Callable[[Item], Result],
    items: Iterable[Item],
    threads: int,
    bytes_of: Callable[[Item], int] = lambda _: 0,
) -> Generator[Result, None, None]:
    """Unlike Executor.map, this bounds the work in flight: by its count, and by its bytes beyond the first two."""
    pool = ThreadPoolExecutor(threads, "recio-tool")
    pending: deque[tuple[Future[Result], int]] = deque()
    in_flight = 0
    try:
        for item in items:
            pending.append((pool.submit(function, item), size := bytes_of(item)))
            in_flight += size
            while len(pending) >= _TASKS_PER_THREAD * threads or (
                in_flight > _MOST_BYTES_IN_FLIGHT and len(pending) > 1
            ):
                in_flight -= pending[0][1]
                yield pending.popleft()[0].result()
        while pending:
            yield pending.popleft()[0].result()
    finally:
        pool.shutdown(cancel_futures=True)
