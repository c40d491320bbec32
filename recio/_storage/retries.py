"""Trying a store's requests again until a deadline, and making fewer at once while it is too busy."""

import contextlib
import heapq
import itertools
import logging
import math
import random
import threading
import time
from collections.abc import Callable, Iterator, Mapping
from datetime import timedelta
from typing import Any, NamedTuple, TypeVar

from recio._errors import StorageError
from recio._storage.store_errors import PassingError, Trouble
from recio._storage.waiting import wait_for

Result = TypeVar("Result")

_log = logging.getLogger("recio")

_MOST_AT_ONCE = 1024
_ANSWERS_PER_RISE = 16  # so one request in 17 is refused by a store that is at its limit
_FIRST_WARNING_SECONDS, _SECONDS_BETWEEN_WARNINGS = 10, 60
# Before a store has ever answered, these are mistakes rather than outages.
_MISTAKES = {
    Trouble.UNKNOWN_HOST: "Check the URL, the endpoint and the network.",
    Trouble.NO_CREDENTIALS: "Set them in the environment or in storage_options, or for public data pass "
    'storage_options={"skip_signature": True}.',
}
_SECONDS_FOR_MISTAKES = 3
_REMEDY = "Check the network and the server; a loader's state_dict() still resumes."

_chance = random.SystemRandom()  # ranks seed `random` alike, and their draws must not be disturbed


class Patience(NamedTuple):
    """`retry_config`, with obstore's names, and with times in seconds."""

    retry_timeout: float = 600
    max_retries: float = math.inf
    init_backoff: float = 0.1
    max_backoff: float = 10
    base: float = 2

    @classmethod
    def of(cls, retry_config: Mapping[str, Any]) -> "Patience":
        given = dict(retry_config)
        given |= given.pop("backoff", None) or {}
        if unknown := given.keys() - set(cls._fields):
            raise ValueError(f"retry_config takes retry_timeout, max_retries and backoff, not {min(unknown)!r}")
        return cls(
            **{
                name: each.total_seconds() if isinstance(each, timedelta) else float(each)
                for name, each in given.items()
            }
        )


class Retries:
    """Shared by all threads that ask one store. The oldest request goes first, as a batch is waiting for that one."""

    def __init__(self, patience: Patience) -> None:
        self._patience = patience
        self._lock, self._tickets = threading.Lock(), itertools.count()
        self._waiting: list[tuple[int, threading.Event]] = []  # a heap
        self._under_way, self._allowed = 0, float(_MOST_AT_ONCE)
        self._paused_until = self._next_warning = 0.0
        self._has_answered = False

    def run(self, url: object, request: Callable[[], Result]) -> Result:
        patience, ticket, failed_at = self._patience, next(self._tickets), math.inf
        backoff = patience.init_backoff
        for retries in itertools.count():
            try:
                with self._turn(ticket):
                    return request()
            except PassingError as error:
                cause, trouble, asked = str(error), error.trouble, error.wait_seconds
            failed_at = min(failed_at, now := time.monotonic())
            remedy = None if self._has_answered else _MISTAKES.get(trouble)
            left = failed_at + min(patience.retry_timeout, _SECONDS_FOR_MISTAKES if remedy else math.inf) - now
            if retries >= patience.max_retries or left <= asked:
                tried = (
                    f"and asks for a pause of {asked:,.0f} s"
                    if asked
                    else f"also when tried for {now - failed_at:.0f} s"
                )
                raise StorageError(f"{url}: {cause}, {tried}. {remedy or _REMEDY}")
            if now + asked >= failed_at + _FIRST_WARNING_SECONDS and now >= self._next_warning:
                self._next_warning = now + _SECONDS_BETWEEN_WARNINGS
                _log.warning("%s: %s. Trying again for up to %.0f s more", url, cause, left)
            wait_for(threading.Event(), min(backoff * _chance.uniform(0.5, 1), left))
            backoff = min(backoff * patience.base, patience.max_backoff)
        raise AssertionError

    @contextlib.contextmanager
    def _turn(self, ticket: int) -> Iterator[None]:
        with self._lock:
            heapq.heappush(self._waiting, place := (ticket, threading.Event()))
            self._admit()
        failure: PassingError | None = None
        try:
            wait_for(place[1])
            while (pause := self._paused_until - time.monotonic()) > 0:
                wait_for(threading.Event(), pause)
            yield
            self._has_answered = True
        except PassingError as error:
            failure = error
            raise
        finally:
            with self._lock:
                self._leave(place, failure)
            del failure  # which refers to this frame

    def _leave(self, place: tuple[int, threading.Event], failure: PassingError | None) -> None:
        if not place[1].is_set():
            self._waiting.remove(place)
            heapq.heapify(self._waiting)
            return
        self._under_way -= 1
        if not failure:
            self._allowed = min(self._allowed + 1 / _ANSWERS_PER_RISE, _MOST_AT_ONCE)
        elif failure.trouble is Trouble.THROTTLED:  # refusals come first, so those that are left have been accepted
            self._allowed = min(self._allowed, max(self._under_way, 1))
        if failure and failure.wait_seconds < self._patience.retry_timeout:
            self._paused_until = max(self._paused_until, time.monotonic() + failure.wait_seconds)
        self._admit()

    def _admit(self) -> None:
        while self._waiting and self._under_way + 1 <= self._allowed:
            self._under_way += 1
            heapq.heappop(self._waiting)[1].set()
