"""The client for web servers. It is urllib3, as obstore hides redirects and Retry-After, and rewrites escapes."""

import contextlib
import email.utils
import logging
import re
import ssl
import threading
import urllib.request
from collections.abc import Iterator, Mapping
from datetime import UTC, timedelta
from typing import Any
from urllib.parse import unquote, urljoin, urlsplit

import urllib3
from urllib3 import exceptions

from recio._errors import StorageError
from recio._storage.client import NEVER_MODIFIED, PIECE_BYTES, Addressed, Answer, Client, Head, Span
from recio._storage.store_errors import (
    DeniedError,
    MissingError,
    PassingError,
    Trouble,
    code_in,
    error_of_status,
    ignores_ranges,
    is_web_page,
    lacks_tls,
    untrusted,
)

_MOST_REDIRECTS, _MOST_CONNECTIONS, _ERROR_BYTES = 10, 256, 4096
_CONNECT_SECONDS, _READ_SECONDS = 5, 20
_SECONDS_IN = {"ms": 0.001, "s": 1, "m": 60, "h": 3600}
_SIGNATURE = re.compile(r"(^|&)((x-amz-|x-goog-)?signature=|sr=b(&|$))", re.IGNORECASE)
_TROUBLES: dict[Any, Trouble] = {
    exceptions.NameResolutionError: Trouble.UNKNOWN_HOST,
    exceptions.NewConnectionError | exceptions.ProxyError: Trouble.NO_CONNECTION,
    exceptions.TimeoutError: Trouble.NO_ANSWER,
    exceptions.ProtocolError | exceptions.SSLError | exceptions.DecodeError: Trouble.BROKEN,
}

# urllib3 logs each URL with its query. Only recio's own threads make its requests.
for _name in ("urllib3.connectionpool", "urllib3.connection"):
    logging.getLogger(_name).addFilter(lambda record: not threading.current_thread().name.startswith("recio-"))


class WebClient(Client):
    """The client for http(s).

    It remembers where each object was redirected to, until that fails. Only the URL's host gets credentials."""

    def __init__(self, root: str, query: str, options: Mapping[str, Any]) -> None:
        super().__init__()
        if unknown := options.keys() - {"client_options"}:
            raise ValueError(f"a web server takes client_options and retry_config, not {', '.join(sorted(unknown))}")
        self._root, self._query, self._options = urlsplit(root), query, options.get("client_options") or {}
        self._targets: dict[str, str] = {}

    def __getstate__(self) -> dict[str, Any]:
        return super().__getstate__() | {"_asking": None}

    def __setstate__(self, state: dict[str, Any]) -> None:
        super().__setstate__(state)
        self._asking: dict[str, threading.Lock] = {}

    @contextlib.contextmanager
    def get(self, url: Addressed, span: Span | None, if_match: str | None = None) -> Iterator[Answer]:
        headers = {"Range": f"bytes={span[0]}-{span[1] - 1}"} if span else {}
        headers |= {"If-Match": if_match} if if_match else {}
        with self._translating(url), closing(self._request(url, headers)) as response:
            self._raise_for_status(url, response)
            yield _head_of(url, response, span), response.stream(PIECE_BYTES)

    def rest(self) -> None:
        self.release()

    def list(self, folder: Addressed, is_deep: bool) -> list[str]:
        raise MissingError("a web server cannot list its files. Name them in a list or with braces.", folder)

    def _address_of(self, url: Addressed) -> str:
        host = self._root.netloc.rpartition("@")[2]
        return self._root._replace(netloc=host, path=f"/{url.escaped_key}", query=self._query).geturl()

    def _credentials(self) -> dict[str, str]:
        given = self._options.get("default_headers", {})
        headers = {name.lower(): each.decode() if isinstance(each, bytes) else each for name, each in given.items()}
        return _login_in(self._root.geturl(), "basic_auth") | headers

    def _notice(self, response: Any) -> None:
        """Sees each answer of the URL's own host."""

    def _connect(self, url: Addressed) -> dict[tuple[str, str], Any]:
        """The pools, by scheme and host."""
        return {}

    def _request(self, url: Addressed, headers: dict[str, str]) -> Any:
        if known := self._targets.get(url.key):
            if known == self._address_of(url):
                return self._ask_origin(url, headers)
            try:
                response = self._follow(url, known, headers)[1]
            except Exception:  # the next try may be sent to another mirror
                self._forget(url, known)
                raise
            if response.status < 400 or response.status in (412, 416, 429, 503):
                return response
            _close(response)
            self._forget(url, known)
        # Of the threads that find a redirect expired, one asks for the next.
        if not (asking := self._asking.setdefault(url.key, threading.Lock())).acquire(timeout=_READ_SECONDS):
            raise PassingError(Trouble.NO_ANSWER)
        try:
            if url.key not in self._targets:
                return self._ask_origin(url, headers)
        finally:
            asking.release()
        return self._request(url, headers)

    def _ask_origin(self, url: Addressed, headers: dict[str, str]) -> Any:
        target, response = self._follow(url, self._address_of(url), headers)
        if response.status < 300:
            self._targets[url.key] = target
        return response

    def _forget(self, url: Addressed, target: str) -> None:
        with self._lock:
            if self._targets.get(url.key) is target:
                del self._targets[url.key]

    def _follow(self, url: Addressed, address: str, headers: dict[str, str]) -> tuple[str, Any]:
        """The last address, and its answer."""
        for _ in range(_MOST_REDIRECTS):
            parts = urlsplit(address)
            is_own = _origin(parts) == _origin(self._root) or _is_upgrade(self._root, parts)
            if parts.scheme not in ("https", self._root.scheme, "http" * bool(self._options.get("allow_http"))):
                raise StorageError(f"{url}: it is redirected to an address without TLS. Use that address itself.")
            sent = {"user-agent": self._options.get("user_agent", "recio")} | (self._credentials() if is_own else {})
            response = self._pool_for(url, address).request(
                "GET", address, headers=sent | headers, retries=False, redirect=False, preload_content=False
            )
            if is_own:
                self._notice(response)
            if not (location := response.get_redirect_location()):
                return address, response
            _close(response)
            address = urljoin(address, location)
        raise StorageError(f"{url}: the server redirects in a circle, as some do for a login. Check the credentials.")

    def _pool_for(self, url: Addressed, address: str) -> Any:
        pools, parts = self._connected(url), urlsplit(address)
        if (pool := pools.get(place := (parts.scheme, parts.netloc))) is None:
            proxies = urllib.request.getproxies()
            proxy = None if urllib.request.proxy_bypass(parts.netloc) else proxies.get(parts.scheme, proxies.get("all"))
            with self._lock:
                pool = pools.get(place) or self._new_pool(parts.scheme, self._options.get("proxy_url", proxy))
                pools[place] = pool
        return pool

    def _new_pool(self, scheme: str, proxy: str | None) -> Any:
        options = self._options
        times = options.get("connect_timeout", _CONNECT_SECONDS), options.get("read_timeout", _READ_SECONDS)
        settings: dict[str, Any] = {
            "maxsize": _MOST_CONNECTIONS,
            "timeout": urllib3.Timeout(None, *map(_seconds, times)),
        }
        if scheme == "https":  # once, as reading the system's certificates takes longer than a request
            settings["ssl_context"] = context = ssl.create_default_context()
            for certificate in filter(None, map(options.get, ("root_certificate", "proxy_ca_certificate"))):
                context.load_verify_locations(
                    cadata=str(certificate, "ascii") if isinstance(certificate, bytes) else certificate
                )
            if options.get("allow_invalid_certificates"):
                context.check_hostname, settings["cert_reqs"] = False, ssl.CERT_NONE
        if not proxy:
            return urllib3.PoolManager(**settings)
        proxy = proxy if "://" in proxy else f"http://{proxy}"
        return urllib3.ProxyManager(proxy, proxy_headers=_login_in(proxy, "proxy_basic_auth"), **settings)

    def _raise_for_status(self, url: Addressed, response: Any) -> None:
        if response.status in (200, 206):
            return
        code = re.sub(r"\W", "", response.headers.get("X-Error-Code", ""))[:40]
        code = code or code_in(response.read(_ERROR_BYTES).decode("latin-1"))
        wait = 0.0
        with contextlib.suppress(exceptions.InvalidHeader):
            wait = urllib3.Retry().get_retry_after(response) or 0
        error = error_of_status(url, response.status, code, wait)
        if response.status in (400, 401, 403) and _SIGNATURE.search(self._query):
            error = DeniedError(
                f"{url}: access is denied (HTTP {response.status}). The URL's signature has expired, or is for one "
                "object, though the index beside it is needed too. Use the bucket's own URL with credentials, or a "
                "signature for the whole folder."
            )
        raise error

    @contextlib.contextmanager
    def _translating(self, url: Addressed) -> Iterator[None]:
        try:
            yield
        except exceptions.HTTPError as error:
            cause = error.args[0] if isinstance(error, exceptions.SSLError) else None
            if isinstance(cause, ssl.CertificateError):
                raise untrusted(url) from None
            if getattr(cause, "reason", None) in ("WRONG_VERSION_NUMBER", "RECORD_LAYER_FAILURE"):
                raise lacks_tls(url) from None
            if trouble := next((each for kinds, each in _TROUBLES.items() if isinstance(error, kinds)), None):
                raise PassingError(trouble) from None
            raise StorageError(
                f"{url}: reading failed ({type(error).__name__}). Check the URL and any proxy."
            ) from None


def _head_of(url: Addressed, response: Any, span: Span | None) -> Head:
    headers, size = response.headers, response.length_remaining
    is_whole = response.status == 200
    if is_whole and "html" in headers.get("Content-Type", "") and (span or url.name.endswith(".txt")):
        raise is_web_page(url)
    if span and not (is_whole and span[0] == 0 and size is not None and size <= span[1]):
        sent = re.fullmatch(rf"bytes {span[0]}-\d+/(\d+)", headers.get("Content-Range", ""))
        if is_whole or not sent or headers.get("Content-Encoding", "identity") != "identity":
            raise ignores_ranges(url)
        size = int(sent[1])
    modified = NEVER_MODIFIED
    with contextlib.suppress(ValueError):
        modified = email.utils.parsedate_to_datetime(headers.get("Last-Modified", "")).replace(tzinfo=UTC).isoformat()
    return Head(size or 0, headers.get("ETag"), modified)


@contextlib.contextmanager
def closing(response: Any) -> Iterator[Any]:
    try:
        yield response
    finally:
        _close(response)


def _close(response: Any) -> None:
    """The connection is used again, unless much is left to read on it."""
    if response.length_remaining is not None and response.length_remaining <= _ERROR_BYTES:
        response.drain_conn()
    else:
        response.close()
    response.release_conn()


def _origin(address: Any) -> tuple[str, str, int | None]:
    return address.scheme, address.hostname, address.port or {"http": 80, "https": 443}.get(address.scheme)


def _is_upgrade(root: Any, address: Any) -> bool:
    return (_origin(root), _origin(address)) == (("http", root.hostname, 80), ("https", root.hostname, 443))


def _login_in(address: str, kind: str) -> dict[str, str]:
    if (parts := urlsplit(address)).username is None:
        return {}
    login: dict[str, Any] = {kind: unquote(f"{parts.username}:{parts.password or ''}", "latin-1")}
    return urllib3.make_headers(**login)


def _seconds(time: float | str | timedelta) -> float:
    """Of a duration as obstore takes it, such as "1m 30s"."""
    if not isinstance(time, str):
        return time.total_seconds() if isinstance(time, timedelta) else time
    if not (terms := re.findall(r"([\d.]+) *(ms|s|m|h)", time.replace("milli", "ms"))):
        raise ValueError(f'a time in client_options must be a timedelta or like "30s", not {time!r}')
    return sum(float(count) * _SECONDS_IN[unit] for count, unit in terms)
