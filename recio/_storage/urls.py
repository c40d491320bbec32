"""URLs, with as much of a Path's interface as reading a data set needs."""

import io
import os
import re
import secrets
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from pathlib import Path, PurePosixPath
from typing import Any
from urllib.parse import quote, unquote, urlsplit

from recio._caching import cached_property
from recio._errors import FormatError
from recio._storage.disk_cache import DiskCache
from recio._storage.store import WEB_SCHEMES, Store
from recio._storage.store_errors import DeniedError, MissingError

_SCHEMES = ("s3", "gs", "az", "hf", *WEB_SCHEMES)
_SCHEME = re.compile(r"([a-z][a-z0-9+]+):/(/?)", re.IGNORECASE)  # one slash is what pathlib leaves of two
_WILDCARD = re.compile(r"[*?[]")
# A revision's slashes are escaped, except in these two kinds.
_REPOSITORY = re.compile(r"(datasets/[^/@]+/[^/@]+(?:@(?:refs/pr/\d+|refs/convert/[^/]+|[^/]+))?)(?:/(.*))?", re.DOTALL)


@dataclass(frozen=True, repr=False)
class Url:
    """An object, or a folder of them. Its text has no credentials and no query."""

    store: Store
    key: str
    as_given: str = ""  # a web address's key, whose escapes the server may need as they are

    def __str__(self) -> str:
        return f"{self.store.root}/{self.escaped_key if self.store.scheme in WEB_SCHEMES else self.key}"

    def __repr__(self) -> str:
        return f"Url({str(self)!r})"

    def __truediv__(self, name: str) -> "Url":
        return Url(self.store, f"{self.key.rstrip('/')}/{name}".removeprefix("/"))

    @property
    def escaped_key(self) -> str:
        return self.as_given or quote(self.key, "/*[]=,+")

    @property
    def name(self) -> str:
        return self.key.rpartition("/")[2]

    def with_name(self, name: str) -> "Url":
        return self._with_end(self.name, name)

    def with_suffix(self, suffix: str) -> "Url":
        return self._with_end(PurePosixPath(self.name).suffix, suffix)

    def absolute(self) -> "Url":
        return self

    def is_dir(self) -> bool:
        """Folders are resolved into their objects before anything asks this."""
        return False

    def exists(self) -> bool:
        return self._is_found_by(lambda: self.store.head(self))

    def is_file(self) -> bool:
        """For a text file that is read next. It is downloaded now, which saves a round trip."""
        return self._is_found_by(lambda: self._content)

    def open(self, mode: str) -> io.BytesIO:
        return io.BytesIO(self._content)

    @property
    def is_pattern(self) -> bool:
        return "*" in self.key if self.store.scheme in WEB_SCHEMES else bool(_WILDCARD.search(self.key))

    def matches(self) -> list["Url"]:
        """The objects that match it as a pattern, in name order. One that really has the name wins."""
        from wcmatch import glob

        start = _WILDCARD.split(self.key)[0].rpartition("/")[0]
        is_deep = "/" in self.key[len(start) + 1 :] or "**" in self.key
        keys = self.store.list(Url(self.store, start), is_deep)
        if self.key in keys:
            return [self]
        # So does a folder, which may have brackets in its name.
        name = self.name.replace("\\", "\\\\")
        patterns = [self.key.replace("\\", "\\\\"), glob.escape(self.key.removesuffix(self.name)) + name]
        found = glob.globfilter(keys, patterns, flags=glob.GLOBSTAR)
        return [Url(self.store, key) for key in sorted(found)]

    @cached_property
    def _content(self) -> bytes:
        return self.store.read_whole(self)

    def _with_end(self, old: str, new: str) -> "Url":
        kept, given = self.key.removesuffix(old), self.as_given
        while len(unquote(given)) > len(kept) or not kept.startswith(unquote(given)):
            given = given[:-1]
        return Url(self.store, kept + new, self.as_given and given + quote(new))

    def _is_found_by(self, request: Callable[[], object]) -> bool:
        try:
            request()
        except MissingError:
            return False
        except DeniedError:
            if self._is_denial_absence():
                return False
            raise
        return True

    def _is_denial_absence(self) -> bool:
        """S3 denies what it lacks to those who may not list. So it does a made-up name, but not what was opened."""
        try:
            self.store.look_at(self.with_name(secrets.token_hex(8) + PurePosixPath(self.name).suffix))
        except MissingError:
            return False
        except DeniedError:
            return self.store.still_has_access()
        return False


Place = Path | Url


def is_url(location: object) -> bool:
    """A local path that looks like one wins."""
    if not isinstance(location, str | os.PathLike) or not (found := _SCHEME.match(os.fspath(location))):
        return False
    return bool(found[2] or found[1].lower() in _SCHEMES) and not os.path.lexists(Path(location).parts[0])


class Stores:
    """Reads the URLs of one data set, which share a client for each bucket or server."""

    def __init__(self, options: Mapping[str, Any] | None = None, cache: DiskCache | None = None) -> None:
        self._options, self._cache = options or {}, cache
        self._stores: dict[tuple[str, str, str], Store] = {}

    def place(self, location: str | os.PathLike[str]) -> Place:
        if not is_url(location):
            return Path(location)
        _, scheme, _, rest = _SCHEME.split(os.fspath(location), 1)
        if (scheme := scheme.lower()) in WEB_SCHEMES:
            _, host, path, query, _ = urlsplit(f"//{rest}")
            return Url(self._store(scheme, host, query), unquote(path[1:]), quote(path[1:], "/%*[]=,+:@!$&'();"))
        if scheme == "hf" and (found := _REPOSITORY.fullmatch(rest)):
            return Url(self._store(scheme, found[1], ""), found[2] or "")
        # In a bucket, a question mark without a later = is a wildcard.
        before, _, query = rest.rpartition("?")
        rest, query = (before, query) if before and "=" in query else (rest, "")
        host, _, key = rest.partition("/")
        url = Url(self._store(scheme, host, query), key)
        if scheme not in _SCHEMES:
            raise FormatError("recio reads s3://, gs://, az://, hf://, http:// and https://. Use one of those.", url)
        if scheme == "hf":
            raise FormatError("write it as hf://datasets/OWNER/NAME/FILE, with any revision as NAME@REVISION.", url)
        if scheme in ("s3", "gs") and (query or "@" in host):
            raise FormatError("such a URL takes no query or password. Pass them as storage_options.", url)
        return url

    def _store(self, scheme: str, host: str, query: str) -> Store:
        if (scheme, host, query) not in self._stores:
            self._stores[scheme, host, query] = Store(scheme, host, query, self._options, self._cache)
        return self._stores[scheme, host, query]


def refuse_url(location: object, remedy: str) -> None:
    if isinstance(location, str | os.PathLike) and is_url(location):
        raise FormatError(f"this needs a local path, not a URL. {remedy}", Stores().place(location))
