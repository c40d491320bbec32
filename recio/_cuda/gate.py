"""What `Loader.paused` closes."""

import contextlib
import threading
from collections.abc import Callable, Iterator
from typing import Any

from recio._loading.crew import StoppedError


class Gate:
    def __init__(self) -> None:
        self._changed = threading.Condition()
        self._pauses = 0
        self._passing = 0

    def __reduce__(self) -> tuple[Any, ...]:
        return Gate, ()

    @property
    def is_closed(self) -> bool:
        return self._pauses > 0

    @contextlib.contextmanager
    def closed(self) -> Iterator[None]:
        """Waits for the calls that are under way."""
        try:
            with self._changed:
                self._pauses += 1
                self._changed.wait_for(lambda: not self._passing)
            yield
        finally:
            with self._changed:
                self._pauses -= 1
                self._changed.notify_all()

    @contextlib.contextmanager
    def passage(self, gives_up: Callable[[], bool]) -> Iterator[None]:
        with self._changed:
            self._changed.wait_for(lambda: not self._pauses or gives_up())
            if gives_up():
                raise StoppedError
            self._passing += 1
        try:
            yield
        finally:
            with self._changed:
                self._passing -= 1
                self._changed.notify_all()

    def wake(self) -> None:
        """Makes those who wait for a passage ask again whether to give up."""
        with self._changed:
            self._changed.notify_all()
