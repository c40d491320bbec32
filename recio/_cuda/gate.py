"""What `Loader.paused` closes."""

import contextlib
import threading
from collections.abc import Callable, Iterator
from typing import Any

from recio._loading.threads import StoppedError


class Gate:
    def __init__(self) -> None:
        # Ctrl-C can come between a Condition's own `with` and its block, but not a lock's.
        self._lock = threading.RLock()
        self._changed = threading.Condition(self._lock)
        self._pauses: set[object] = set()
        self._passing: set[int] = set()  # threads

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
            with self._lock:
                self._pauses.add(pause)
                self._changed.wait_for(lambda: self._passing <= {threading.get_ident()})
            yield
        finally:
            self._pauses.discard(pause)
            self.wake()

    @contextlib.contextmanager
    def passage(self, gives_up: Callable[[], bool]) -> Iterator[None]:
        thread = threading.get_ident()
        try:
            with self._lock:
                self._changed.wait_for(lambda: not self._pauses or gives_up())
                if gives_up():
                    raise StoppedError
                self._passing.add(thread)
            yield
        finally:
            self._passing.discard(thread)
            self.wake()

    def wake(self) -> None:
        """Makes all who wait look again."""
        with self._lock:
            self._changed.notify_all()
