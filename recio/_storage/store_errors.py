"""obstore's errors in our words.

Its texts hold the signed URL and the server's answer, which may repeat keys and tokens. So none of that is passed on:
a message is made only of what the patterns here pick out.
"""

import re

from recio._errors import FormatError, Named, ReplacedError, StorageError

_STATUS = re.compile(r"status code: (\d{3})")
_S3_CODE = re.compile(r"<Code>([A-Za-z]{1,40})</Code>")
_UNKNOWN_OPTION = re.compile(r"Configuration key: '(\w{1,60})'")
_METADATA_SERVICE = "latest/api/token|computeMetadata|oauth2/token"
_CONNECTION = "Check the network and the server; the loader's state_dict() still resumes."
_CAUSES = {
    "RangeNotSupported|NotPartial": "the server ignores Range requests. Use one that follows them, such as nginx, or "
    "download the file.",
    "BareRedirect": 'the bucket is in another region. Set AWS_REGION, or pass storage_options={"region": ...}.',
    "Config error|BadScheme|Missing[A-Z]": "the store's settings are incomplete or wrong. Check storage_options and "
    "the environment.",
    _METADATA_SERVICE: "no credentials were found. Set them in the environment or in "
    'storage_options, or for public data pass storage_options={"skip_signature": True}.',
    "InvalidCertificate": "the server's certificate is not trusted. Add its authority to the system's, or to "
    "client_options.",
    "dns error": f"the host's name is unknown. {_CONNECTION}",
    "kind: Timeout|TimedOut": f"the server did not answer in time, also when tried again. {_CONNECTION}",
    "kind: Connect": f"no connection could be made, also when tried again. {_CONNECTION}",
    "kind: Interrupted|kind: Request": f"the connection broke, also when tried again. {_CONNECTION}",
}


class MissingError(FormatError):
    """There is no such object."""


class DeniedError(StorageError):
    """S3 says this of a missing object too, to those who may not list."""


class NoSuchRangeError(StorageError):
    """The object ends before the range starts."""


def replaced(url: Named) -> ReplacedError:
    return ReplacedError("the object has been replaced, changed or deleted since it was opened. Open it again.", url)


def translated(url: Named, error: Exception, is_pinned: bool) -> Exception:
    text, kind = str(error), type(error).__name__
    status = found[1] if (found := _STATUS.search(text)) else ""
    code = f" {found[1]}" if (found := _S3_CODE.search(text)) else ""
    if is_pinned and (status in ("404", "412", "416") or kind == "PreconditionError"):
        return replaced(url)
    if status == "404" or kind == "FileNotFoundError":
        return MissingError(f"there is no such object (HTTP 404{code}). Check the URL.", url)
    if status == "416":
        return NoSuchRangeError(f"{url}: the object is empty.")
    if status in ("401", "403"):
        return DeniedError(f"{url}: access is denied (HTTP {status}{code}). Check the credentials, and their expiry.")
    if option := _UNKNOWN_OPTION.search(text):
        return ValueError(f"{url}: storage_options has {option[1]!r}, which obstore does not know for this store")
    if status and not re.search(_METADATA_SERVICE, text):
        return StorageError(f"{url}: the server answered HTTP {status}{code}. {_CONNECTION}")
    cause = next((cause for pattern, cause in _CAUSES.items() if re.search(pattern, text)), None)
    return StorageError(f"{url}: {cause or f'reading failed ({kind}). Check the URL and storage_options.'}")
