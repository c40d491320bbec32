"""What a Store needs of the code that speaks to a bucket or a web server."""

import os
import threading
from abc import ABC, abstractmethod
from collections.abc import Iterator
from contextlib import AbstractContextManager
from typing import Any, NamedTuple, Protocol

PIECE_BYTES = 128 << 10
NEVER_MODIFIED = "1970-01-01T00:00:00+00:00"  # as obstore gives it where a server does not say

_CONNECTIONS_OF_PARENT: list[object] = []  # closing them in a forked child would hang

Span = tuple[int, int]  # the first byte and the one after the last


class Addressed(Protocol):
    """A Url."""

    @property
    def key(self) -> str: ...
    @property
    def escaped_key(self) -> str: ...
    @property
    def name(self) -> str: ...


class Address(NamedTuple):
    """A Url without its store, which can thus keep it and still be freed at once."""

    key: str
    escaped_key: str
    name: str
    text: str

    def __str__(self) -> str:
        return self.text


class Head(NamedTuple):
    """Which version of an object was opened, and how it begins."""

    size: int
    e_tag: str | None
    modified: str
    start: bytes = b""

    @property
    def version(self) -> tuple[int, str]:
        return self.size, self.e_tag or self.modified

    @property
    def strong_tag(self) -> str | None:
        """A weak one never matches a condition."""
        return self.e_tag if self.e_tag and not self.e_tag.startswith("W/") else None


Answer = tuple[Head, Iterator[bytes]]


class Client(ABC):
    """Makes each request once, and raises only the errors of store_errors.py, which hold no secret."""

    def __init__(self) -> None:
        self.__setstate__({})

    def __getstate__(self) -> dict[str, Any]:
        return vars(self) | {"_connections": None, "_lock": None}

    def __setstate__(self, state: dict[str, Any]) -> None:
        vars(self).update(state)
        self._connections: Any = None
        self._lock, self._pid = threading.Lock(), os.getpid()

    def __del__(self) -> None:
        self.release()

    def release(self) -> None:
        """Closes the connections, once the requests under way have ended."""
        if self._connections is not None and self._pid != os.getpid():
            _CONNECTIONS_OF_PARENT.append(self._connections)
        self._connections = None

    def rest(self) -> None:  # noqa: B027
        """Closes idle connections, unless the library does that by itself."""

    @abstractmethod
    def get(self, url: Addressed, span: Span | None, if_match: str | None = None) -> AbstractContextManager[Answer]:
        """The whole object, or what it has of the span."""

    @abstractmethod
    def list(self, folder: Addressed, is_deep: bool) -> list[str]:
        """The keys in a folder, and if deep, in those below it."""

    @abstractmethod
    def _connect(self, url: Addressed) -> Any:
        """The library's pool of connections. `url` is for messages."""

    def _connected(self, url: Addressed) -> Any:
        with self._lock:
            if (connections := self._connections) is None:
                connections = self._connections = self._connect(url)
                self._pid = os.getpid()
        return connections
