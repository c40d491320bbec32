"""Making obstore's client for a bucket or a web server, with the user's settings and credentials."""

import base64
import importlib.util
import os
import re
from collections.abc import Mapping
from datetime import timedelta
from typing import Any
from urllib.parse import unquote_to_bytes

from recio._errors import RecioError, StorageError

# A stalled request is tried again soon, and one that is only slow gets time. Idle connections close.
_TIMES: dict[str, Any] = {"read_timeout": "20s", "timeout": "180s", "pool_idle_timeout": "20s"}
# With obstore's 10, a server that restarts has about 6 seconds.
_RETRIES = {"max_retries": 15}
# botocore renews credentials 10 to 15 minutes before they expire.
_CREDENTIALS_KEPT = timedelta(minutes=9)
_OWN_CREDENTIALS = ("access_key_id", "skip_signature", "role_arn", "web_identity_token_file", "credential_provider")
_ENDPOINT_VARIABLES = ("AWS_ENDPOINT_URL", "AWS_ENDPOINT_URL_S3", "AWS_ENDPOINT", "AZURE_STORAGE_ENDPOINT")


# The settings that are known to hold no secret, without a cloud's prefix.
_PUBLIC_OPTIONS = re.compile(
    r"(aws_|azure_storage_|azure_|google_)?((default_)?region|endpoint(_url)?|profile|skip_signature|request_payer|"
    r"virtual_hosted_style_request|s3_express|account_name|use_emulator|use_azure_cli|config|client_options|retry_config|"
    r"max_retries|backoff|init_backoff|max_backoff|base|allow_http|allow_invalid_certificates|http[12]_only|\w*timeout)"
)


def public_options(options: Mapping[str, Any]) -> dict[str, Any]:
    """What may be stored of `storage_options`."""
    return {
        name: public_options(value) if isinstance(value, Mapping) else value
        for name, value in options.items()
        if _PUBLIC_OPTIONS.fullmatch(name.lower()) and not (isinstance(value, str) and re.search("[@?]", value))
    }


def import_obstore(url: object) -> Any:
    try:
        import obstore
    except ImportError:
        raise RecioError(
            f'{url}: reading from a URL needs obstore. Install recio with its extra "remote", as in '
            '`pip install -e ".[remote]"` in a clone, or run `pip install obstore`.'
        ) from None
    return obstore


def new_client(scheme: str, host: str, query: str, given: Mapping[str, Any], url: object) -> Any:
    """`url` is for messages."""
    stores = import_obstore(url).store
    options = dict(given)
    config = {name.lower(): value for name, value in (options.pop("config", None) or {}).items()}
    client, retries = _TIMES | (options.pop("client_options", None) or {}), options.pop("retry_config", None) or {}
    config |= {name.lower(): value for name, value in options.items()}
    if scheme == "s3":
        config = _with_profile({name.removeprefix("aws_"): value for name, value in config.items()}, url)
    if scheme == "az" and query:
        config["sas_key"] = query
    places = f"{scheme}://", *config.values(), *map(os.environ.get, _ENDPOINT_VARIABLES)
    if any(str(place).startswith("http://") for place in places):
        client = {"allow_http": True} | client
    settings = {"client_options": client, "retry_config": _RETRIES | retries}
    if not scheme.startswith("http"):
        return stores.from_url(f"{scheme}://{host}", **settings, **config)
    if config:
        raise ValueError(f"{url}: a web server takes client_options and retry_config, not {', '.join(config)}")
    login, _, host = host.rpartition("@")
    if login:  # obstore would drop it
        basic = base64.b64encode(unquote_to_bytes(login if ":" in login else f"{login}:")).decode()
        client["default_headers"] = {"Authorization": f"Basic {basic}"} | dict(client.get("default_headers", {}))
    # from_url would take some hosts for S3 or Azure, and ask for credentials.
    return stores.HTTPStore(f"{scheme}://{host}/{'?' * bool(query)}{query}", **settings)


def _with_profile(config: dict[str, Any], url: object) -> dict[str, Any]:
    """obstore knows no profiles and no SSO, so boto3 finds the credentials, the region and the endpoint."""
    profile = config.pop("profile", None)
    is_anonymous = os.environ.get("AWS_SKIP_SIGNATURE", "").lower() in ("1", "true", "on", "yes", "y")
    if not profile and (is_anonymous or any(map(config.get, _OWN_CREDENTIALS))):
        return config
    if not importlib.util.find_spec("boto3"):
        if profile or (os.environ.get("AWS_PROFILE") and not os.environ.get("AWS_ACCESS_KEY_ID")):
            raise StorageError(f"{url}: an AWS profile needs boto3. Run `pip install boto3`.")
        return config
    import boto3
    from botocore.exceptions import BotoCoreError, ClientError, NoCredentialsError
    from obstore.auth.boto3 import Boto3CredentialProvider

    try:
        session = boto3.Session(profile_name=profile)
        if session.get_credentials() is None:
            raise NoCredentialsError
        (provider := Boto3CredentialProvider(session, ttl=_CREDENTIALS_KEPT))()
        endpoint = session.client("s3").meta.endpoint_url
    except (BotoCoreError, ClientError) as error:
        problem = type(error).__name__  # its text may quote a credential process
    else:
        has_endpoint = ".amazonaws.com" in endpoint or any("endpoint" in name for name in config)
        return {"credential_provider": provider} | ({} if has_endpoint else {"endpoint": endpoint}) | config
    raise StorageError(
        f"{url}: boto3 finds no usable credentials ({problem}). Set AWS_PROFILE or the keys, or log in again. For a "
        'public bucket, set AWS_SKIP_SIGNATURE=true or pass storage_options={"skip_signature": True}.'
    )
