"""Work on many items, on all cores, in order and in bounded memory."""

from collections import deque
from collections.abc import Callable, Generator, Iterable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from typing import TypeVar

from recio._progress_bars import progress_bar

Item = TypeVar("Item")
Result = TypeVar("Result")

_TASKS_PER_THREAD = 4


def each_file(paths: list[Item], quiet: bool) -> Iterator[tuple[Item, bool]]:
    """Each path, and whether to be quiet about it: several files share one progress bar."""
    for path in progress_bar(paths, unit="files", quiet=quiet or len(paths) == 1):
        yield path, quiet or len(paths) > 1


def ordered_map(
    function: Callable[[Item], Result], items: Iterable[Item], threads: int
) -> Generator[Result, None, None]:
    """Unlike Executor.map, this does not submit everything at once."""
    pool = ThreadPoolExecutor(threads, "recio-tool")
    pending: deque[Future[Result]] = deque()
    try:
        for item in items:
            pending.append(pool.submit(function, item))
            if len(pending) >= _TASKS_PER_THREAD * threads:
                yield pending.popleft().result()
        while pending:
            yield pending.popleft().result()
    finally:
        pool.shutdown(cancel_futures=True)
