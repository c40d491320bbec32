"""URLs, with as much of a Path's interface as reading a data set needs."""

import fnmatch
import io
import os
import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from pathlib import Path, PurePosixPath
from typing import Any
from urllib.parse import quote, unquote

from recio._caching import cached_property
from recio._errors import FormatError
from recio._storage.disk_cache import DiskCache
from recio._storage.store import Store
from recio._storage.store_errors import DeniedError, MissingError

_SCHEMES = ("s3", "gs", "az", "http", "https")
# One slash is what pathlib leaves of two. In a bucket, a question mark without a later = is a wildcard.
_URL = re.compile(r"([a-z][a-z0-9+]+):/(/?)([^/?]*)/?(.*?)(?:\?([^?]*=.*))?", re.IGNORECASE | re.DOTALL)
_WILDCARD = re.compile(r"[*?[]")


@dataclass(frozen=True, repr=False)
class Url:
    """An object, or a folder of them. Its text has no credentials and no query."""

    store: Store
    key: str

    def __str__(self) -> str:
        return f"{self.store.root}/{quote(self.key, '/*[]=,+') if self.store.scheme.startswith('http') else self.key}"

    def __repr__(self) -> str:
        return f"Url({str(self)!r})"

    def __truediv__(self, name: str) -> "Url":
        return replace(self, key=f"{self.key.rstrip('/')}/{name}".removeprefix("/"))

    @property
    def name(self) -> str:
        return self.key.rpartition("/")[2]

    def with_name(self, name: str) -> "Url":
        return replace(self, key=self.key.removesuffix(self.name) + name)

    def with_suffix(self, suffix: str) -> "Url":
        return self.with_name(PurePosixPath(self.name).stem + suffix)

    def absolute(self) -> "Url":
        return self

    def is_dir(self) -> bool:
        """Folders are resolved into their objects before anything asks this."""
        return False

    def exists(self) -> bool:
        try:
            return self.store.head(self) is not None
        except (MissingError, DeniedError):
            return False

    def is_file(self) -> bool:
        """For a text file that is read next. It is downloaded now, which saves a round trip."""
        try:
            return self._content is not None
        except (MissingError, DeniedError):
            return False

    def open(self, mode: str) -> io.BytesIO:
        return io.BytesIO(self._content)

    @property
    def is_pattern(self) -> bool:
        return bool(_WILDCARD.search(self.key))

    def matches(self) -> list["Url"]:
        """The objects that match it as a pattern, in name order. One that really has the name wins."""
        if self.store.scheme.startswith("http") and "*" not in self.key:
            return [self]
        folder = _WILDCARD.split(self.key)[0].rpartition("/")[0]
        is_deep = "/" in self.key[len(folder) + 1 :] or "**" in self.key
        keys = self.store.list(replace(self, key=folder), is_deep)
        if self.key in keys:
            return [self]
        return [replace(self, key=key) for key in sorted(keys) if _matches(key.split("/"), self.key.split("/"))]

    @cached_property
    def _content(self) -> bytes:
        return self.store.read_whole(self)


Place = Path | Url


def is_url(location: object) -> bool:
    """A local path that looks like one wins."""
    if not isinstance(location, str | os.PathLike) or not (found := _URL.fullmatch(os.fspath(location))):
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
        found = _URL.fullmatch(os.fspath(location))
        assert found
        scheme, host, key, query = found[1].lower(), found[3], found[4], found[5] or ""
        if scheme.startswith("http"):
            key, _, bare_query = key.partition("?")
            key, query = unquote(key.partition("#")[0]), "?".join(filter(None, [bare_query, query]))
        new = Store(scheme, host, query, self._options, self._cache)
        url = Url(self._stores.setdefault((scheme, host, query), new), key)
        if scheme not in _SCHEMES:
            raise FormatError("recio reads s3://, gs://, az://, http:// and https://. Use one of those.", url)
        if scheme in ("s3", "gs") and (query or "@" in host):
            raise FormatError("such a URL takes no query or password. Pass them as storage_options.", url)
        return url


def refuse_url(location: object, remedy: str) -> None:
    if isinstance(location, str | os.PathLike) and is_url(location):
        raise FormatError(f"this needs a local path, not a URL. {remedy}", Stores().place(location))


def _matches(names: Sequence[str], patterns: Sequence[str]) -> bool:
    """As glob does: ** stands for any folders, and a wildcard passes over hidden names."""
    if not names or not patterns:
        return not names and not patterns
    is_hidden = names[0].startswith(".") and not patterns[0].startswith(".")
    if patterns[0] == "**":
        return _matches(names, patterns[1:] or ["*"]) or (not is_hidden and _matches(names[1:], patterns))
    is_match = names[0] == patterns[0] or (not is_hidden and fnmatch.fnmatchcase(names[0], patterns[0]))
    return is_match and _matches(names[1:], patterns[1:])
