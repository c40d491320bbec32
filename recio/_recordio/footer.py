"""The footer: a record's second picture, segmentation map and meta, which lie behind its image (docs/formats.md).

Decoders ignore what follows an image, so other readers see a plain record.
"""

import json
import struct
from collections.abc import Mapping
from typing import Any, NamedTuple

import numpy as np

from recio import _native
from recio._errors import Failure, FormatError, UnsuitableError

_MAGIC = b"RECIOEXT"
# A second picture has a seal of its own, and comes first. So a reader of maps and meta takes it for the image's end.
_PAIR_MAGIC, _PAIR_SIZE = b"RECIOTWO", struct.Struct("<I")
_VERSION = 1
_FIELDS = struct.Struct("<III")  # the sizes of the map and of the meta, and the version
_SEAL = struct.Struct("<I8s")  # the checksum of the footer so far, and the magic


class Body(NamedTuple):
    """What follows a record's labels. A part that is absent is empty."""

    image: bytes
    segmentation: bytes = b""  # a PNG
    meta: bytes = b""  # a JSON object
    paired: bytes = b""  # an image of any format


class NewerFooterError(FormatError):
    """A footer is intact, but of a version that this release does not know."""


def join_body(body: Body) -> bytes:
    pair = body.paired and _sealed(body.paired + _PAIR_SIZE.pack(len(body.paired)), _PAIR_MAGIC)
    fields = _FIELDS.pack(len(body.segmentation), len(body.meta), _VERSION)
    rest = (body.segmentation or body.meta) and _sealed(body.segmentation + body.meta + fields, _MAGIC)
    return b"".join([body.image, pair, rest]) if pair or rest else body.image


def split_body(data: bytes) -> Body:
    """The inverse of `join_body`. Its errors name no file."""
    body = _split_map_and_meta(data)
    seal_at = len(data := body.image) - _SEAL.size
    if (size_at := seal_at - _PAIR_SIZE.size) < 0 or not data.endswith(_PAIR_MAGIC):
        return body
    _check_seal(data, start := size_at - _PAIR_SIZE.unpack_from(data, size_at)[0], seal_at)
    return body._replace(image=data[:start], paired=data[start:size_at])


def _sealed(content: bytes, magic: bytes) -> bytes:
    return content + _SEAL.pack(_native.crc32c(content), magic)


def _check_seal(data: bytes, start: int, seal_at: int) -> None:
    if start < 0 or _native.crc32c(memoryview(data)[start:seal_at]) != _SEAL.unpack_from(data, seal_at)[0]:
        raise Failure("BAD_FOOTER").error()


def _split_map_and_meta(data: bytes) -> Body:
    seal_at = len(data) - _SEAL.size
    if (fields_at := seal_at - _FIELDS.size) < 0 or not data.endswith(_MAGIC):
        return Body(data)
    map_size, meta_size, version = _FIELDS.unpack_from(data, fields_at)
    map_at, meta_at = fields_at - meta_size - map_size, fields_at - meta_size
    _check_seal(data, map_at, seal_at)
    if version != _VERSION:
        raise NewerFooterError(f"its footer has version {version}, and this recio reads {_VERSION}. Upgrade recio.")
    return Body(data[:map_at], data[map_at:meta_at], data[meta_at:fields_at])


def encode_meta(meta: Mapping[str, Any] | None) -> bytes:
    if meta is None:
        return b""
    if not isinstance(meta, Mapping):
        raise TypeError(f"meta must be a dict of JSON values, not {meta!r:.80}")
    try:
        text = json.dumps(dict(meta), ensure_ascii=False, allow_nan=False, separators=(",", ":"), default=_plain)
        _check_keys(meta)
    except (TypeError, ValueError, RecursionError) as error:
        remedy = "Use text, finite numbers, booleans, None, lists, and dicts with text for keys."
        raise UnsuitableError(f"its meta is not JSON ({error}). {remedy}") from None
    # A file name's undecodable bytes are lone surrogates, and this gives them JSON's own escape.
    return text.encode(errors="backslashreplace")


def decode_meta(data: bytes) -> dict[str, Any] | None:
    if not data:
        return None
    try:
        meta = json.loads(data)
    except (ValueError, RecursionError):
        meta = None
    if not isinstance(meta, dict):
        raise FormatError("its meta is not a JSON object. Write it again as one.")
    return meta


def _plain(value: object) -> Any:
    if not isinstance(value, np.ndarray | np.generic):
        raise TypeError(f"it holds a value of type {type(value).__name__}")
    return value.tolist()


def _check_keys(value: object) -> None:
    """json would turn other keys into text, so that they would not be found again."""
    if isinstance(value, Mapping):
        if odd := [key for key in value if not isinstance(key, str)]:
            raise TypeError(f"it has the key {odd[0]!r:.80}")
        value = list(value.values())
    for item in value if isinstance(value, list | tuple) else ():
        _check_keys(item)
