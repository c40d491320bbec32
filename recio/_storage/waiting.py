"""Waiting for slow storage on several threads at once, in a way that Ctrl-C and close() can end."""

import contextlib
import functools
import math
import threading
import time
from collections.abc import Callable, Iterator, Sequence
from pathlib import Path
from typing import TypeVar

from recio._errors import StorageError
from recio._memory import could_allocate

Item = TypeVar("Item")
Result = TypeVar("Result")

_MOST_THREADS = 32
_SLOW_SECONDS = 0.02
_ROOM_FOR_A_THREAD = 32 << 20
_SECONDS_BETWEEN_LOOKS = 0.1


class _Purpose(threading.local):
    """Of what this thread is reading."""

    def __init__(self) -> None:
        self.is_wanted: Callable[[], bool] = lambda: True
        self.may_block = False  # nobody waits for the thread to end


_purpose = _Purpose()


@contextlib.contextmanager
def reading_while(is_wanted: Callable[[], bool], may_block: bool = False) -> Iterator[None]:
    """Within it, this thread's waits for a store raise once `is_wanted` is false."""
    before = _purpose.is_wanted, _purpose.may_block
    _purpose.is_wanted, _purpose.may_block = is_wanted, may_block
    try:
        yield
    finally:
        _purpose.is_wanted, _purpose.may_block = before


def wait_for(event: threading.Event, seconds: float = math.inf) -> None:
    deadline = time.monotonic() + seconds
    while (left := deadline - time.monotonic()) > 0 and not event.wait(min(left, _SECONDS_BETWEEN_LOOKS)):
        _check_wanted()


def _check_wanted() -> None:
    if not _purpose.is_wanted():
        raise StorageError("the loader was closed while it was waiting for storage")


def start_daemon(name: str, target: Callable[[], object]) -> threading.Thread:
    """Raises RuntimeError or MemoryError where the system allows no more."""
    # Thread.start waits for ever if the new thread gets its stack, and then no memory for its first frame.
    if not could_allocate(_ROOM_FOR_A_THREAD):
        raise MemoryError
    thread = threading.Thread(target=target, name=name, daemon=True)
    thread.start()
    return thread


def all_at_once(function: Callable[[Item], Result], items: Sequence[Item]) -> list[Result]:
    """The results in order, or the error of the first item that fails.

    An Executor would hold up the exit until a request to a dead server has timed out.
    """
    results: dict[int, Result] = {}
    errors: dict[int, BaseException] = {}
    tasks, is_wanted = iter(list(enumerate(items))), _purpose.is_wanted

    def is_needed(index: int) -> bool:
        return index < min(list(errors), default=math.inf) and is_wanted()

    def work() -> None:
        while not errors and (task := next(tasks, None)):
            try:
                with reading_while(functools.partial(is_needed, task[0]), may_block=True):
                    results[task[0]] = function(task[1])
            except BaseException as error:
                errors[task[0]] = error

    try:
        for thread in [start_daemon("recio-read", work) for _ in items[:_MOST_THREADS]]:
            while thread.is_alive():
                thread.join(_SECONDS_BETWEEN_LOOKS)
                _check_wanted()
    except BaseException as interruption:
        errors[-1] = interruption
        raise
    if errors:
        raise errors.pop(min(errors))
    return [results[index] for index in range(len(items))]


def each_in_turn_or_at_once(function: Callable[[Item], Result], files: Sequence[Item]) -> list[Result]:
    """Many at once where the storage is slow, as all but Paths are. Cached files would only fight for the GIL."""
    results: list[Result] = []
    start = time.perf_counter() - time.thread_time()
    for file in files:
        waited = time.perf_counter() - time.thread_time() - start
        if not isinstance(file, Path) or waited > _SLOW_SECONDS * max(len(results), 1):
            return results + all_at_once(function, files[len(results) :])
        results.append(function(file))
    return results


def interruptibly(function: Callable[[], Result]) -> Result:
    """A request cannot be cancelled, so it runs on a thread that can be left behind."""
    return function() if _purpose.may_block else all_at_once(lambda _: function(), [None])[0]
