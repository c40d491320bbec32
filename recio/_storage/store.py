"""A bucket or a web server: the requests that recio makes of it."""

import os
import threading
from collections.abc import Callable, Mapping
from typing import Any, NamedTuple, Protocol, TypeVar

import numpy as np
from numpy.typing import NDArray

from recio._errors import RecioError, StorageError
from recio._storage.clients import import_obstore, new_client, public_options
from recio._storage.disk_cache import DiskCache
from recio._storage.store_errors import MissingError, NoSuchRangeError, replaced, translated
from recio._storage.waiting import interruptibly

Result = TypeVar("Result")

_HEAD_BYTES = 128  # the header of a .rix, or of a .rec's first record
_PIECE_BYTES = 128 << 10

# obstore's threads do not survive a fork, so a request in the child would never return.
_first_user: int | None = None
_CLIENTS_OF_PARENT: list[object] = []


class Addressed(Protocol):
    """A Url."""

    @property
    def key(self) -> str: ...
    @property
    def name(self) -> str: ...


class Head(NamedTuple):
    """Which version of an object was opened, and how it begins."""

    size: int
    e_tag: str | None
    modified: str
    start: bytes = b""

    @property
    def version(self) -> tuple[int, str]:
        return self.size, self.e_tag or self.modified


class Store:
    """It pins each object at the first sight of it. It holds secrets, so it is pickled only for a worker process."""

    def __init__(self, scheme: str, host: str, query: str, options: Mapping[str, Any], cache: DiskCache | None) -> None:
        self.scheme, self.cache = scheme, cache
        self.root = f"{scheme}://{host.rpartition('@')[2]}"  # without a password
        self._host, self._query, self._options = host, query, dict(options)
        self._heads: dict[str, Head] = {}
        self._client: Any = None
        self._lock = threading.Lock()

    def __getstate__(self) -> dict[str, Any]:
        return {**vars(self), "_client": None, "_lock": None}

    def __setstate__(self, state: dict[str, Any]) -> None:
        vars(self).update(state, _lock=threading.Lock())

    def __del__(self) -> None:
        self.release()

    def public_arguments(self) -> dict[str, Any]:
        """Those of RecordFile, without secrets."""
        return {"storage_options": public_options(self._options), **(self.cache.arguments() if self.cache else {})}

    @property
    def has_secrets(self) -> bool:
        return bool("@" in self._host or self._query or public_options(self._options) != self._options)

    def release(self) -> None:
        """Closes the connections, once the requests under way have ended."""
        if self._client is not None and _first_user != os.getpid():
            _CLIENTS_OF_PARENT.append(self._client)
        self._client = None

    def head(self, url: Addressed) -> Head:
        """A ranged GET, as a signed URL may not allow HEAD, and this shows at once whether ranges work."""

        def request(client: Any) -> Head:
            result = client.get(url.key, options={"range": (0, _HEAD_BYTES)})
            return _head_of(result)._replace(start=bytes(result.bytes()))

        if url.key not in self._heads:
            try:
                self._heads.setdefault(url.key, self._ask(url, request))
            except NoSuchRangeError:
                return Head(0, None, "")
        return self._heads[url.key]

    def read_whole(self, url: Addressed) -> bytes:
        return self._ask(url, lambda client: bytes(client.get(url.key).bytes()))

    def read_into(self, url: Addressed, into: NDArray[np.uint8], offset: int) -> None:
        head = self.head(url)
        # A weak tag never matches. A server may also ignore the condition, so the answer is compared too.
        condition = {"if_match": head.e_tag} if head.e_tag and not head.e_tag.startswith("W/") else {}

        def request(client: Any) -> None:
            result, done = client.get(url.key, options={"range": (offset, offset + len(into)), **condition}), 0
            if _head_of(result).version != head.version:
                raise replaced(url)
            for piece in result.stream(_PIECE_BYTES):
                into[done : done + len(piece)] = np.frombuffer(piece, np.uint8)
                done += len(piece)
                del piece  # or each thread would hold two, and malloc keeps what a thread once needed
            if done != len(into):
                raise StorageError(f"{url}: the server sent {done:,} of {len(into):,} bytes. Check it and any proxy.")

        self._ask(url, request, is_pinned=True)

    def list(self, folder: Addressed, is_deep: bool) -> list[str]:
        """The keys in a folder, and if deep, in those below it."""
        if self.scheme.startswith("http"):
            raise MissingError("a web server cannot list its files. Name the .rec, or pass a list of URLs.", folder)

        def request(client: Any) -> list[str]:
            prefix = folder.key.rstrip("/") or None
            pages = client.list(prefix, chunk_size=1000) if is_deep else [client.list_with_delimiter(prefix)["objects"]]
            return [each["path"] for page in pages for each in page]

        return self._ask(folder, request)

    def check_not_forked(self, url: Addressed) -> None:
        if _first_user not in (None, os.getpid()):
            raise RecioError(
                f"{url}: this process was forked from one that had read from a store, where the client would hang. "
                'Start processes with "spawn", as with multiprocessing_context="spawn" in a DataLoader.'
            )

    def _ask(self, url: Addressed, request: Callable[[Any], Result], is_pinned: bool = False) -> Result:
        global _first_user
        self.check_not_forked(url)
        obstore = import_obstore(url)
        _first_user = os.getpid()

        def attempt() -> Result:
            try:
                return request(self._connected(url))
            except (obstore.exceptions.BaseError, OSError) as error:
                failure = translated(url, error, is_pinned)
            raise failure  # out here, so that it does not keep the other as its context

        return interruptibly(attempt)

    def _connected(self, url: Addressed) -> Any:
        with self._lock:
            if (client := self._client) is None:
                client = self._client = new_client(self.scheme, self._host, self._query, self._options, url)
        return client


def _head_of(result: Any) -> Head:
    meta = result.meta
    return Head(meta["size"], meta["e_tag"], meta["last_modified"].isoformat())
