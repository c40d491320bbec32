"""Starting and awaiting a loader's threads."""

import contextlib
import logging
import os
import sys
import threading
import time
from collections.abc import Callable, Iterable

from recio._errors import RecioError
from recio._storage.waiting import start_daemon

_log = logging.getLogger("recio")

_PREFIX = "recio-loader-"
_PATIENCE_SECONDS = 5


class StoppedError(RecioError):
    def __str__(self) -> str:
        return "the loader was closed while this pass was waiting for a batch"


def start_thread(name: str, target: Callable[[], object]) -> threading.Thread:
    return start_daemon(_PREFIX + name, target)


def wake_without_preempting() -> None:
    """For a thread that wakes often and is in no hurry. On Linux it then no longer pushes a worker off its CPU."""
    if sys.platform == "linux":
        with contextlib.suppress(OSError):  # a sandbox may forbid it
            if os.sched_getscheduler(0) == os.SCHED_OTHER:
                os.sched_setscheduler(0, os.SCHED_BATCH, os.sched_param(0))


def on_loader_thread() -> bool:
    """The garbage collector can end a loader on one of these. It must not wait there: others may wait for it."""
    return threading.current_thread().name.startswith(_PREFIX)


def await_or_abandon(threads: Iterable[threading.Thread]) -> None:
    """A user's step or a dead network mount may never return. Its thread keeps alive all that it uses."""
    deadline = time.monotonic() + _PATIENCE_SECONDS
    for thread in threads:
        thread.join(max(deadline - time.monotonic(), 0))
        if thread.is_alive():
            _log.warning("%s is still busy with a read or a step of transform, and ends after that", thread.name)
