"""A bucket, a web server or a repository of the Hub: the requests that recio makes of it."""

import os
import re
import threading
from collections.abc import Callable, Mapping
from typing import Any, TypeVar

import numpy as np
from numpy.typing import NDArray

from recio._errors import RecioError, StorageError
from recio._storage.bucket_client import BucketClient
from recio._storage.client import NEVER_MODIFIED, Address, Addressed, Client, Head
from recio._storage.disk_cache import DiskCache
from recio._storage.retries import Patience, Retries
from recio._storage.store_errors import (
    DeniedError,
    MissingError,
    NoSuchRangeError,
    PassingError,
    Trouble,
    is_web_page,
    replaced,
)
from recio._storage.waiting import interruptibly

Result = TypeVar("Result")

WEB_SCHEMES = ("http", "https")
_HEAD_BYTES = 128  # the header of a .rix, or of a .rec's first record
_MARKUP = re.compile(
    rb"(\xef\xbb\xbf)?\s*<(!doctype |!--|\?xml |(html|head|body|meta|script|title)[\s>])", re.IGNORECASE
)
# The settings that are known to hold no secret, without a cloud's prefix.
_PUBLIC_OPTIONS = re.compile(
    r"(aws_|azure_storage_|azure_|google_)?((default_)?region|endpoint(_url)?|profile|skip_signature|request_payer|"
    r"virtual_hosted_style_request|s3_express|account_name|use_emulator|use_azure_cli|config|client_options|retry_config|"
    r"max_retries|backoff|init_backoff|max_backoff|base|allow_http|allow_invalid_certificates|root_certificate|"
    r"http[12]_only|\w*timeout)"
)

# A client's threads and connections do not survive a fork, so a request in the child might never return.
_first_user: int | None = None


class Store:
    """A bucket or a web server.

    It pins each object at the first sight of it. It holds secrets, so it is pickled only for a worker process."""

    _first_opened: Address | None = None

    def __init__(self, scheme: str, host: str, query: str, options: Mapping[str, Any], cache: DiskCache | None) -> None:
        self.scheme, self.cache = scheme, cache
        self.root = f"{scheme}://{host if scheme == 'hf' else host.rpartition('@')[2]}"  # without a password
        self._host, self._query, self._options = host, query, dict(options)
        self._heads: dict[str, Head] = {}
        self._client: Client | None = None
        self.__setstate__({})

    def __getstate__(self) -> dict[str, Any]:
        return vars(self) | {"_retries": None, "_lock": None}

    def __setstate__(self, state: dict[str, Any]) -> None:
        vars(self).update(state)
        self._lock = threading.Lock()
        self._retries = Retries(Patience.of(self._options.get("retry_config") or {}))

    def public_arguments(self) -> dict[str, Any]:
        """Those of RecordFile, without secrets."""
        return {"storage_options": _public(self._options), **(self.cache.arguments() if self.cache else {})}

    @property
    def has_secrets(self) -> bool:
        return bool(self._host not in self.root or self._query or _public(self._options) != self._options)

    def release(self) -> None:
        if self._client:
            self._client.release()

    def rest(self) -> None:
        if self._client:
            self._client.rest()

    def head(self, url: Addressed) -> Head:
        if url.key not in self._heads:
            try:
                self._heads.setdefault(url.key, self.look_at(url))
                self._first_opened = self._first_opened or Address(url.key, url.escaped_key, url.name, str(url))
            except NoSuchRangeError:
                return Head(0, None, "")
        return self._heads[url.key]

    def cached_name(self, url: Addressed) -> str:
        """What the disk cache calls this version of the object."""
        head = self.head(url)
        if not head.e_tag and head.modified == NEVER_MODIFIED:
            raise StorageError(
                f"{url}: the server gives no ETag and no Last-Modified, so a cache could not tell when the file "
                "changes. Leave `cache` out, or download the file."
            )
        return f"{url} {head.version}" + ("" if head.strong_tag else head.start.hex())

    def still_has_access(self) -> bool:
        """To the first object that was opened, if any was."""
        try:
            if self._first_opened:
                self.look_at(self._first_opened)
        except DeniedError:
            return False
        return True

    def read_whole(self, url: Addressed) -> bytes:
        def request(client: Client) -> bytes:
            with client.get(url, None) as (_, pieces):
                return _unless_web_page(url, b"".join(pieces))

        return self._ask(url, request)

    def read_into(self, url: Addressed, into: NDArray[np.uint8], offset: int) -> None:
        head, done = self.head(url), 0

        def request(client: Client) -> None:
            """After a cut, it asks for the rest."""
            nonlocal done
            with client.get(url, (offset + done, offset + len(into)), head.strong_tag) as (sent, pieces):
                if sent.version != head.version:  # a server may ignore the condition
                    raise replaced(url)
                for piece in pieces:
                    size = min(len(piece), len(into) - done)
                    into[done : done + size] = np.frombuffer(piece, np.uint8, size)
                    done += size
                    del piece  # or each thread would hold two, and malloc keeps what a thread once needed
            if done < len(into):
                raise PassingError(Trouble.BROKEN)

        try:
            return self._ask(url, lambda client: request(client) if done < len(into) else None)
        except (MissingError, NoSuchRangeError):
            pass
        raise replaced(url)

    def list(self, folder: Addressed, is_deep: bool) -> list[str]:
        """The keys in a folder, and if deep, in those below it."""
        return self._ask(folder, lambda client: client.list(folder, is_deep))

    def check_not_forked(self, url: Addressed) -> None:
        if _first_user not in (None, os.getpid()):
            raise RecioError(
                f"{url}: this process was forked from one that had read from a store, where the client would hang. "
                'Start processes with "spawn", as with multiprocessing_context="spawn" in a DataLoader.'
            )

    def look_at(self, url: Addressed) -> Head:
        """A ranged GET, as a signed URL may not allow HEAD, and this shows at once whether ranges work."""

        def request(client: Client) -> Head:
            with client.get(url, (0, _HEAD_BYTES)) as (head, pieces):
                start = _unless_web_page(url, b"".join(pieces))
            if len(start) < min(head.size, _HEAD_BYTES):
                raise PassingError(Trouble.BROKEN)
            return head._replace(start=start)

        return self._ask(url, request)

    def _ask(self, url: Addressed, request: Callable[[Client], Result]) -> Result:
        global _first_user
        self.check_not_forked(url)
        _first_user = os.getpid()
        with self._lock:
            client = self._client = self._client or self._new_client()
        try:
            return interruptibly(lambda: self._retries.run(url, lambda: request(client)))
        except (RecioError, ValueError) as error:
            failure = error
        failure.__context__ = None  # the client's own error may hold secrets
        raise failure

    def _new_client(self) -> Client:
        from recio._storage.hub_client import HubClient  # not at the top, as ssl and email are slow to import
        from recio._storage.web_client import WebClient

        options = {name: value for name, value in self._options.items() if name != "retry_config"}
        if self.scheme == "hf":
            return HubClient(self._host, options)
        if self.scheme in WEB_SCHEMES:
            return WebClient(f"{self.scheme}://{self._host}", self._query, options)
        return BucketClient(self.scheme, self._host, self._query, options)


def _unless_web_page(url: Addressed, content: bytes) -> bytes:
    if _MARKUP.match(content):
        raise is_web_page(url)
    return content


def _public(options: Mapping[str, Any]) -> dict[str, Any]:
    """What may be stored of `storage_options`."""
    return {
        name: _public(value) if isinstance(value, Mapping) else value
        for name, value in options.items()
        if _PUBLIC_OPTIONS.fullmatch(name.lower()) and not (isinstance(value, str) and re.search("[@?]", value))
    }
