"""The client for S3, Google Cloud Storage and Azure: obstore, with the user's settings and credentials."""

import contextlib
import importlib.util
import os
import re
from collections.abc import Iterator, Mapping
from datetime import timedelta
from typing import Any

from recio._errors import RecioError, StorageError
from recio._storage.client import PIECE_BYTES, Addressed, Answer, Client, Head, Span
from recio._storage.store_errors import (
    PassingError,
    Trouble,
    code_in,
    error_of_status,
    ignores_ranges,
    lacks_tls,
    untrusted,
)

# A stalled request is tried again soon, and one that is only slow gets time. Idle connections close.
_TIMES: dict[str, Any] = {"read_timeout": "20s", "timeout": "180s", "pool_idle_timeout": "20s"}
# botocore renews credentials 10 to 15 minutes before they expire.
_CREDENTIALS_KEPT = timedelta(minutes=9)
_OWN_CREDENTIALS = ("access_key_id", "skip_signature", "role_arn", "web_identity_token_file", "credential_provider")
_ENDPOINT_VARIABLES = ("AWS_ENDPOINT_URL", "AWS_ENDPOINT_URL_S3", "AWS_ENDPOINT", "AZURE_STORAGE_ENDPOINT")
_USUAL_ENDPOINT = re.compile(r"https://s3(\.[a-z0-9-]+)?\.amazonaws\.com")

# obstore has few kinds of error, so the cause is found in its text.
_STATUS = re.compile(r"status code: (\d{3})")
_UNKNOWN_OPTION = re.compile(r"Configuration key: '(\w{1,60})'")
_METADATA_SERVICE = "latest/api/token|computeMetadata|oauth2/token"
_CAUSES = {
    "Config error|BadScheme|Missing[A-Z]": "the store's settings are incomplete or wrong. Check storage_options and "
    "the environment.",
    "(Decode|Open)Credentials": "Google's credentials file cannot be read, or is neither a service account's nor a "
    "user's. Check GOOGLE_APPLICATION_CREDENTIALS, or pass a credential_provider of obstore.auth.google in "
    "storage_options.",
    "BadSegment|EmptySegment": "it or another object in its folder has a control character or an empty folder name "
    "in its key, which obstore refuses. Remove that one, or name the files in a list or with braces.",
}
_TROUBLES = {
    "dns error": Trouble.UNKNOWN_HOST,
    "kind: Timeout|TimedOut": Trouble.NO_ANSWER,
    "kind: Connect": Trouble.NO_CONNECTION,
    "kind: (Interrupted|Request|Decode|Unknown)": Trouble.BROKEN,
}


class BucketClient(Client):
    def __init__(self, scheme: str, bucket: str, query: str, options: Mapping[str, Any]) -> None:
        super().__init__()
        self._scheme, self._bucket, self._query, self._options = scheme, bucket, query, options

    @contextlib.contextmanager
    def get(self, url: Addressed, span: Span | None, if_match: str | None = None) -> Iterator[Answer]:
        options = {name: value for name, value in (("range", span), ("if_match", if_match)) if value}
        with _translating(url):
            result = self._connected(url).get(url.key, options=options)
            meta = result.meta
            yield Head(meta["size"], meta["e_tag"], meta["last_modified"].isoformat()), iter(result.stream(PIECE_BYTES))

    def list(self, folder: Addressed, is_deep: bool) -> list[str]:
        with _translating(folder):
            store, prefix = self._connected(folder), folder.key.rstrip("/") or None
            pages = store.list(prefix, chunk_size=1000) if is_deep else [store.list_with_delimiter(prefix)["objects"]]
            return [each["path"] for page in pages for each in page]

    def _connect(self, url: Addressed) -> Any:
        options = dict(self._options)
        config = {name.lower(): value for name, value in (options.pop("config", None) or {}).items()}
        client = _TIMES | (options.pop("client_options", None) or {})
        config |= {name.lower(): value for name, value in options.items()}
        if self._scheme == "s3":
            config = _s3_settings({name.removeprefix("aws_"): value for name, value in config.items()}, url)
        if self._query:
            config["sas_key"] = self._query
        if any(str(each).startswith("http://") for each in (*config.values(), *map(os.getenv, _ENDPOINT_VARIABLES))):
            client = {"allow_http": True} | client
        stores, settings = _import_obstore(url).store, {"client_options": client, "retry_config": {"max_retries": 0}}
        if self._scheme == "s3":  # from_url does not take every key
            return stores.S3Store(self._bucket, **settings, **config)
        return stores.from_url(f"{self._scheme}://{self._bucket}", **settings, **config)


def _import_obstore(url: Addressed) -> Any:
    try:
        import obstore
    except ImportError:
        raise RecioError(
            f'{url}: reading from a bucket needs obstore. Install recio with its extra "remote", as in '
            '`pip install -e ".[remote]"` in a clone, or run `pip install obstore`.'
        ) from None
    return obstore


@contextlib.contextmanager
def _translating(url: Addressed) -> Iterator[None]:
    obstore = _import_obstore(url)
    try:
        yield
    except (obstore.exceptions.BaseError, OSError, ValueError) as error:
        raise _translated(url, error) from None


def _translated(url: Addressed, error: Exception) -> Exception:
    text, kind = str(error), type(error).__name__
    if re.search(_METADATA_SERVICE, text):
        return PassingError(Trouble.NO_CREDENTIALS)
    if status := _STATUS.search(text):
        return error_of_status(url, int(status[1]), code_in(text))
    if "BareRedirect" in text:
        return error_of_status(url, 301)
    if re.search("RangeNotSupported|NotPartial", text):
        return ignores_ranges(url)
    if "InvalidContentType" in text:
        return lacks_tls(url)
    if "InvalidCertificate" in text:
        return untrusted(url)
    if option := _UNKNOWN_OPTION.search(text):
        return ValueError(f"{url}: storage_options has {option[1]!r}, which obstore does not know for this store")
    if trouble := next((trouble for pattern, trouble in _TROUBLES.items() if re.search(pattern, text)), None):
        return PassingError(trouble)
    cause = next((cause for pattern, cause in _CAUSES.items() if re.search(pattern, text)), None)
    return StorageError(f"{url}: {cause or f'reading failed ({kind}). Check the URL and storage_options.'}")


def _s3_settings(config: dict[str, Any], url: Addressed) -> dict[str, Any]:
    """What the user passes comes first, then the environment, and then the profile, which only boto3 can read."""
    profile = config.pop("profile", None)
    is_anonymous = os.getenv("AWS_SKIP_SIGNATURE", "").lower() in ("1", "true", "on", "yes", "y")
    needs_credentials = bool(profile) or not (is_anonymous or any(map(config.get, _OWN_CREDENTIALS)))
    region = _first(config, ["region", "default_region"], ["AWS_REGION", "AWS_DEFAULT_REGION"])
    endpoint = _first(config, ["endpoint", "endpoint_url"], ["AWS_ENDPOINT"])
    if importlib.util.find_spec("boto3"):
        region, endpoint, provider = _ask_boto3(profile, region, endpoint, needs_credentials, url)
        config |= {"credential_provider": provider} if provider else {}
    elif profile or (needs_credentials and os.getenv("AWS_PROFILE") and not os.getenv("AWS_ACCESS_KEY_ID")):
        raise StorageError(f"{url}: an AWS profile needs boto3. Run `pip install boto3`.")
    else:
        endpoint = endpoint or os.getenv("AWS_ENDPOINT_URL_S3")
    # Without the last, obstore lets AWS_ENDPOINT_URL_S3 win over the endpoint that is passed.
    found = {"region": region, "endpoint": endpoint, "aws_endpoint_url_s3": endpoint}
    return config | {name: value for name, value in found.items() if value}


def _first(config: dict[str, Any], options: list[str], variables: list[str]) -> str | None:
    """It takes the options out."""
    return next(filter(None, [*(config.pop(name, None) for name in options), *map(os.getenv, variables)]), None)


def _ask_boto3(
    profile: str | None, region: str | None, endpoint: str | None, needs_credentials: bool, url: Addressed
) -> tuple[str | None, str | None, Any]:
    """The region, any unusual endpoint, and any provider of credentials."""
    import boto3
    from botocore import UNSIGNED
    from botocore.config import Config
    from botocore.exceptions import BotoCoreError, ClientError, NoCredentialsError
    from obstore.auth.boto3 import Boto3CredentialProvider

    try:
        session, provider = boto3.Session(profile_name=profile, region_name=region), None
        if needs_credentials:
            if session.get_credentials() is None:
                raise NoCredentialsError
            (provider := Boto3CredentialProvider(session, ttl=_CREDENTIALS_KEPT))()
        found = endpoint or session.client("s3", config=Config(signature_version=UNSIGNED)).meta.endpoint_url
    except (BotoCoreError, ClientError) as error:
        if not needs_credentials:  # a profile that is not used may be broken
            return region, endpoint, None
        raise StorageError(  # without its text, which may quote a credential process
            f"{url}: boto3 finds no usable credentials ({type(error).__name__}). Set AWS_PROFILE or the keys, or log "
            'in again. For a public bucket, set AWS_SKIP_SIGNATURE=true or pass storage_options={"skip_signature": '
            "True}."
        ) from None
    return session.region_name, endpoint or (None if _USUAL_ENDPOINT.fullmatch(found) else found), provider
