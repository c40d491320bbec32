"""What `Loader.paused` closes."""

import contextlib
import queue
import threading
from collections.abc import Callable, Iterator
from typing import Any

from recio._engine.threads import StoppedError


class Gate:
    """The gate that the feeder passes for each CUDA call, and that `paused()` closes.

    It has no lock: a signal handler may close the loader at any point, and then waits for the feeder.

    Each side adds itself before it looks at the other, so at least one of them sees the other.
    """

    def __init__(self) -> None:
        self._pauses: set[object] = set()
        self._passing: set[int] = set()  # threads
        self._bells: set[queue.SimpleQueue[None]] = set()

    def __reduce__(self) -> tuple[Any, ...]:
        return Gate, ()

    @property
    def is_closed(self) -> bool:
        return bool(self._pauses)

    @contextlib.contextmanager
    def closed(self) -> Iterator[None]:
        """Waits for other threads' calls. This one's own are under way only if a signal has interrupted them."""
        pause = object()
        try:
            self._pauses.add(pause)
            self._wait_until(lambda: self._passing <= {threading.get_ident()})
            yield
        finally:
            self._pauses.discard(pause)
            self.wake()

    @contextlib.contextmanager
    def passage(self, gives_up: Callable[[], bool]) -> Iterator[None]:
        thread = threading.get_ident()
        try:
            self._passing.add(thread)
            while self._pauses and not gives_up():
                self._passing.discard(thread)
                self.wake()
                self._wait_until(lambda: not self._pauses or gives_up())
                self._passing.add(thread)
            if gives_up():
                raise StoppedError
            yield
        finally:
            self._passing.discard(thread)
            self.wake()

    def wake(self) -> None:
        """Makes all who wait look again."""
        for bell in self._bells.copy():
            bell.put(None)

    def _wait_until(self, condition: Callable[[], bool]) -> None:
        bell: queue.SimpleQueue[None] = queue.SimpleQueue()
        try:
            self._bells.add(bell)
            while not condition():
                bell.get()
        finally:
            self._bells.discard(bell)
