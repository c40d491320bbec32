"""A store's failures in our words.

A client's texts hold the signed URL and the server's answer, which may repeat keys and tokens. So none of that is
passed on: a message is made only of a status, an error code and the sentences here.
"""

import re
from enum import Enum

from recio._errors import FormatError, Named, ReplacedError, StorageError

_S3_CODE = re.compile(r"<Code>([A-Za-z]{1,40})</Code>")
_OTHER_REGION = 'the bucket is in another region. Set AWS_REGION, or pass storage_options={"region": ...}.'
# The codes of S3, Azure and the Hugging Face Hub that say more than their status.
_CAUSES_BY_CODE = {
    "NoSuchBucket|ContainerNotFound": "there is no such bucket. Check its name, and the endpoint.",
    "PermanentRedirect|AuthorizationHeaderMalformed|IllegalLocationConstraintException": _OTHER_REGION,
    "ExpiredToken|TokenRefreshRequired": "the credentials have expired. Renew them.",
    "InvalidAccessKeyId|SignatureDoesNotMatch|InvalidToken": "the store does not accept these keys. Check them, and "
    "the endpoint.",
    "RequestTimeTooSkewed": "this machine's clock is wrong, so its signatures are refused. Set it.",
    "InvalidObjectState|BlobArchived": "the object is archived. Restore it.",
    "GatedRepo": "the repository is gated. Accept its terms on the Hub, and run `hf auth login` or set HF_TOKEN.",
    "RepoNotFound": "there is no such repository, or it is private. Check its name, and run `hf auth login` or set "
    "HF_TOKEN.",
    "RevisionNotFound": "the repository has no such revision. Check what follows the @.",
}


class MissingError(FormatError):
    """There is no such object."""


class DeniedError(StorageError):
    """S3 says this of a missing object too, to those who may not list."""


class NoSuchRangeError(StorageError):
    """The object ends before the range starts."""


class Trouble(Enum):
    """A failure that may pass."""

    THROTTLED = "the server is too busy"
    FAILED = "the server has failed"
    UNKNOWN_HOST = "the host's name is unknown"
    NO_CONNECTION = "no connection could be made"
    NO_ANSWER = "the server did not answer in time"
    BROKEN = "the connection broke"
    NO_CREDENTIALS = "no credentials were found"


class PassingError(Exception):
    """Asks for another try."""

    def __init__(self, trouble: Trouble, answer: str = "", wait_seconds: float = 0) -> None:
        super().__init__(trouble.value + (f" ({answer})" if answer else ""))
        self.trouble, self.wait_seconds = trouble, wait_seconds


def replaced(url: Named) -> ReplacedError:
    return ReplacedError("the object has been replaced, changed or deleted since it was opened. Open it again.", url)


def ignores_ranges(url: Named) -> StorageError:
    return StorageError(
        f"{url}: the server ignores Range requests. Use one that follows them, such as nginx, or download the file."
    )


def is_web_page(url: Named) -> StorageError:
    return StorageError(
        f"{url}: the server sent a web page in its place, as for a login, a preview or a missing file. Use the "
        "address of the file itself, on a server that answers 404 for what it lacks."
    )


def code_in(body: str) -> str:
    return found[1] if (found := _S3_CODE.search(body)) else ""


def error_of_status(url: Named, status: int, code: str = "", wait_seconds: float = 0) -> Exception:
    answer = f"HTTP {status} {code}".strip()
    if cause := next((cause for codes, cause in _CAUSES_BY_CODE.items() if code in codes.split("|")), None):
        return StorageError(f"{url}: {answer}: {cause}")
    if status in (429, 503):
        return PassingError(Trouble.THROTTLED, answer, wait_seconds)
    if status == 408 or code == "RequestTimeout" or (status >= 500 and status not in (501, 505, 511)):
        return PassingError(Trouble.FAILED, answer, wait_seconds)
    if status in (404, 410):
        return MissingError(f"there is no such object ({answer}). Check the URL.", url)
    if status == 412:
        return replaced(url)
    if status == 416:
        return NoSuchRangeError(f"{url}: the object is empty.")
    if status in (401, 403):
        return DeniedError(f"{url}: access is denied ({answer}). Check the credentials, and their expiry.")
    if status in (407, 511):
        return StorageError(f"{url}: a proxy on the way asks for a login ({answer}). Check its settings.")
    if 300 <= status < 400:
        return StorageError(f"{url}: {answer}: {_OTHER_REGION}")
    return StorageError(f"{url}: the server answered {answer}. Check the URL and storage_options.")


def untrusted(url: Named) -> StorageError:
    return StorageError(
        f"{url}: the server's certificate is not trusted. Add its authority to the system's or to SSL_CERT_FILE, or "
        'pass its text as storage_options={"client_options": {"root_certificate": ...}}.'
    )


def lacks_tls(url: Named) -> StorageError:
    return StorageError(f"{url}: the server does not speak TLS. Use http://, or another port.")
