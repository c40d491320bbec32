"""Waiting for slow storage on several threads at once, in a way that Ctrl-C can end."""

import threading
import time
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import TypeVar

from recio._memory import could_allocate

Item = TypeVar("Item")
Result = TypeVar("Result")

_MOST_THREADS = 32
_SLOW_SECONDS = 0.02
_ROOM_FOR_A_THREAD = 32 << 20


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
    tasks = iter(list(enumerate(items)))

    def work() -> None:
        while not errors and (task := next(tasks, None)):
            try:
                results[task[0]] = function(task[1])
            except BaseException as error:
                errors[task[0]] = error

    try:
        for thread in [start_daemon("recio-read", work) for _ in items[:_MOST_THREADS]]:
            thread.join()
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
    """Python handles Ctrl-C only between the main thread's calls, so a long one runs on another."""
    if threading.current_thread() is not threading.main_thread():
        return function()
    return all_at_once(lambda _: function(), [None])[0]
