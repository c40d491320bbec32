"""Waiting for slow storage on several threads at once, in a way that Ctrl-C can end."""

import threading
from collections.abc import Callable, Sequence
from typing import TypeVar

Item = TypeVar("Item")
Result = TypeVar("Result")

_MOST_THREADS = 32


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

    threads = [threading.Thread(target=work, name="recio-read", daemon=True) for _ in items[:_MOST_THREADS]]
    try:
        for thread in threads:
            thread.start()
        for thread in threads:
            thread.join()
    except BaseException as interruption:
        errors[-1] = interruption
        raise
    if errors:
        raise errors.pop(min(errors))
    return [results[index] for index in range(len(items))]


def interruptibly(function: Callable[[], Result]) -> Result:
    """Python handles Ctrl-C only between the main thread's calls, so a long one runs on another."""
    if threading.current_thread() is not threading.main_thread():
        return function()
    return all_at_once(lambda _: function(), [None])[0]
