"""Fuzzes the Python around the C parsers. Input: a .rec, its .idx and its .rix, with SEPARATOR between them.

Opening, loading and the tools may raise a RecioError, and nothing else.
"""

import contextlib
import logging
import struct
import sys
import tempfile
import warnings
import zlib
from pathlib import Path

import atheris

with atheris.instrument_imports(include=["recio"], exclude=["recio.mx", "recio._cuda", "recio.transforms"]):
    import recio
    from recio import _native
    from recio._recordio import rix
    from recio._tools.check import check
    from recio._tools.index import index
    from recio._tools.info import info

from tests.fuzz.seeds import SEPARATOR


def with_forged_checksums(data):
    """Otherwise hardly any change to a .rix would get past its header."""
    if len(data) < rix._HEADER.size + 4:
        return data
    *fields, at = rix._HEADER.unpack_from(data)[:6]
    checksums, start = [], at
    for name, code in rix.COLUMNS.items():
        end = start + (fields[2] + (name == "starts")) * struct.calcsize(code)
        checksums.append(_native.crc32c(data[start:end]))
        start = end
    header = rix._HEADER.pack(*fields, at, *checksums)
    return header + struct.pack("<I", _native.crc32c(header)) + data[len(header) + 4 :]


def read(path):
    dataset = recio.RecordFile(path)
    assert len(dataset.keys) == len(dataset)
    for record in dataset[:4]:
        assert dataset.get(record.key) == record
    assert len(dataset.labels) == len(dataset)


def load(path, labels):
    options = {"transform": [recio.transforms.CenterCrop(4)], "on_error": "skip", "threads": 1, "prefetch": 1}
    with recio.Loader(path, 3, labels=labels, **options) as loader:
        real_rows = sum(len(batch.trim().keys) for batch in loader)
        assert real_rows + loader.stats()["skipped"] == len(loader.dataset)


def repair(path):
    mended = path.with_name("mended.rec")
    kept = check(path, repair=mended, threads=1, force=True, quiet=True).repaired
    # A face set gets new metadata records, which are not counted as kept.
    assert check(mended, threads=1, quiet=True).records == kept or len(recio.RecordFile(mended)) == kept


ACTIONS = [
    *[read] * 8,
    *[info] * 2,
    lambda path: load(path, "class"),
    lambda path: load(path, "boxes"),
    lambda path: check(path, threads=1, quiet=True),
    lambda path: index(path, rebuild=True, threads=1, quiet=True),
    repair,
]


def run_one(folder, data):
    rec, idx, rix_data = [*data.split(SEPARATOR, 2), b"", b""][:3]
    for suffix, content in {".rec": rec, ".idx": idx, ".rix": with_forged_checksums(rix_data)}.items():
        path = Path(folder, "a" + suffix)
        path.unlink(missing_ok=True)
        if content:
            path.write_bytes(content)
    with contextlib.suppress(recio.RecioError):
        ACTIONS[zlib.crc32(data) % len(ACTIONS)](Path(folder, "a.rec"))


if __name__ == "__main__":
    logging.disable()
    warnings.simplefilter("error")
    warnings.simplefilter("ignore", UserWarning)
    folder = tempfile.mkdtemp()  # left behind, as libFuzzer exits without unwinding
    atheris.Setup(sys.argv, lambda data: run_one(folder, data))
    atheris.Fuzz()
