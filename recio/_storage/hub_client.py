"""The client for a repository of the Hugging Face Hub, which stays at the commit that it saw first."""

import contextlib
import json
import os
import re
import threading
from collections.abc import Mapping
from pathlib import Path
from typing import Any
from urllib.parse import quote, unquote

from recio._storage.client import Addressed
from recio._storage.store_errors import is_web_page
from recio._storage.web_client import WebClient, closing

_COMMIT = re.compile("[0-9a-f]{40}")
_NEXT_PAGE = re.compile(r'<([^>]+)>; *rel="next"')


class HubClient(WebClient):
    def __init__(self, repository: str, options: Mapping[str, Any]) -> None:
        others = dict(options)
        self._token = others.pop("token", None)
        self._endpoint = (others.pop("endpoint", None) or os.getenv("HF_ENDPOINT") or "https://huggingface.co").rstrip(
            "/"
        )
        super().__init__(self._endpoint, "", others)
        self._repository, _, revision = repository.partition("@")
        self._revision = quote(unquote(revision or "main"), "")
        self._token = _users_token() if self._token in (None, True) else self._token

    def __getstate__(self) -> dict[str, Any]:
        return super().__getstate__() | {"_pinning": None}

    def __setstate__(self, state: dict[str, Any]) -> None:
        super().__setstate__(state)
        self._pinning = threading.RLock()

    def list(self, folder: Addressed, is_deep: bool) -> list[str]:
        keys = []
        with self._translating(folder):
            self._pin(folder)
            path = f"{self._repository}/tree/{self._revision}/{folder.escaped_key}".rstrip("/")
            page: str | None = f"{self._endpoint}/api/{path}?recursive={str(is_deep).lower()}"
            while page:
                with closing(self._follow(folder, page, {})[1]) as response:
                    self._raise_for_status(folder, response)
                    try:
                        keys += [each["path"] for each in json.load(response) if each["type"] == "file"]
                    except ValueError:
                        raise is_web_page(folder) from None
                page = found[1] if (found := _NEXT_PAGE.search(response.headers.get("Link", ""))) else None
        return keys

    def _request(self, url: Addressed, headers: dict[str, str]) -> Any:
        """Until the commit is known, one at a time."""
        with self._pinning:
            if not _COMMIT.fullmatch(self._revision):
                return super()._request(url, headers)
        return super()._request(url, headers)

    def _pin(self, folder: Addressed) -> None:
        """A listing does not name its commit. The answer about a file does, also about one that is missing."""
        with self._pinning:
            if not _COMMIT.fullmatch(self._revision):
                address = f"{self._endpoint}/{self._repository}/resolve/{self._revision}/.gitattributes"
                with closing(self._follow(folder, address, {})[1]) as response:
                    if response.status != 404:
                        self._raise_for_status(folder, response)

    def _address_of(self, url: Addressed) -> str:
        return f"{self._endpoint}/{self._repository}/resolve/{self._revision}/{url.escaped_key}"

    def _credentials(self) -> dict[str, str]:
        return ({"authorization": f"Bearer {self._token}"} if self._token else {}) | super()._credentials()

    def _notice(self, response: Any) -> None:
        if not _COMMIT.fullmatch(self._revision) and _COMMIT.fullmatch(
            commit := response.headers.get("X-Repo-Commit", "")
        ):
            self._revision = commit


def _users_token() -> str:
    """Where `hf auth login` leaves it."""
    home = os.getenv("HF_HOME") or Path(os.getenv("XDG_CACHE_HOME") or "~/.cache", "huggingface")
    with contextlib.suppress(OSError):
        return (
            os.getenv("HF_TOKEN") or Path(os.getenv("HF_TOKEN_PATH") or f"{home}/token").expanduser().read_text()
        ).strip()
    return ""
