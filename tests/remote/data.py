"""Data sets that are large and quick to decode, and what identifies a loader's output."""

import hashlib
from datetime import timedelta

import numpy as np

import recio
from recio import transforms as T
from tests.helpers import encode, picture

CROP = [T.RandomResizedCrop(8), T.RandomHorizontalFlip()]


def impatient(retries=1):
    backoff = {"init_backoff": timedelta(milliseconds=5), "max_backoff": timedelta(milliseconds=50)}
    return {"retry_config": {"max_retries": retries, "backoff": backoff}, "client_options": {"read_timeout": "1s"}}


def opened(scheme, server, name="train.rec", **options):
    """Through the client for web servers, or the one for buckets."""
    if scheme == "http":
        return recio.RecordFile(f"{server.url}/data/{name}", storage_options=options)
    return recio.RecordFile(
        f"s3://data/{name}", storage_options={"endpoint": server.url, "skip_signature": True} | options
    )


def write_padded(path, count, record_bytes, classes=10):
    """Small images with bytes behind their ends, of about this size, sorted by class."""
    images, rng = [encode(picture(seed, 40, 32), "JPEG") for seed in range(8)], np.random.default_rng(0)
    with recio.RecordWriter(path, classes=[f"class {number}" for number in range(classes)]) as writer:
        for row, size in enumerate(rng.integers(record_bytes // 2, record_bytes * 3 // 2, count)):
            writer.write(images[row % 8].ljust(size, bytes([1 + row % 9])), row * classes // count)
    recio.index(path, quiet=True)
    return path


def digests(batches):
    return [
        hashlib.md5(b"".join(map(np.ndarray.tobytes, (b.images, b.labels, b.keys, b.mask)))).digest() for b in batches
    ]


def loader_of(source, batch_size=50, **options):
    return recio.Loader(
        source, batch_size, **{"transform": CROP, "shuffle": "stream", "seed": 0, "threads": 2} | options
    )


def epoch_of(source, batch_size=50, **options):
    with loader_of(source, batch_size, **options) as loader:
        return digests(loader)
