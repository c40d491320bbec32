"""`make bench-cores`: the serial costs that would cap a host with many cores. It draws its own images.

All workers run in parallel, but one thread hands out their batches. So its CPU time sets a loader's highest rate.
"""

import argparse
import io
import itertools
import resource
import statistics
import tempfile
import time
from collections import deque
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np
from PIL import Image

import recio
from benchmarks.measure import endless
from recio import transforms as T

_ROUNDS = 7
_RECORDS, _SHARDS, _CLASSES = 100_000, 2000, 200
_LABELS = {"class": [1], "vector": [0.5] * 10, "boxes": [2, 5, *[1, 0.1, 0.1, 0.6, 0.6] * 4]}
_THREADS, _BATCH_SIZE, _USUAL_SECONDS, _SLOW_FACTOR, _SLOW_SHARE = 64, 64, 0.02, 30, 1 / 500


def _jpeg(width: int, height: int) -> bytes:
    pixels = np.random.default_rng(0).integers(0, 256, (height // 4, width // 4, 3), np.uint8)
    Image.fromarray(pixels).resize((width, height)).save(data := io.BytesIO(), "JPEG", optimize=True)
    return data.getvalue()


def _write(path: Path, image: bytes, labels: Sequence[Any]) -> Path:
    with recio.RecordWriter(path) as writer:
        for label in labels:
            writer.write(image, label)
    return path


def _microseconds_per_batch(loaders: dict[str, recio.Loader], steps: int) -> dict[str, float]:
    """The CPU time of the thread that iterates, as medians of turns."""
    streams = {name: endless(loader) for name, loader in loaders.items()}
    rounds: dict[str, list[float]] = {name: [] for name in loaders}
    for _, (name, batches) in itertools.product(range(_ROUNDS), streams.items()):
        deque(itertools.islice(batches, 16), 0)  # what was made ahead, which needs no waiting
        start = time.thread_time()
        deque(itertools.islice(batches, steps), 0)
        rounds[name].append((time.thread_time() - start) / steps * 1e6)
    for loader in loaders.values():
        loader.close()
    return {name: statistics.median(each) for name, each in rounds.items()}


def per_batch(folder: Path) -> None:
    """Few rows. The thread sleeps before each batch, and the longer it does, the colder are the caches it wakes to."""
    cases = {
        "64 tiny images": (_jpeg(8, 8), 64, []),
        "16 photograph-sized images": (_jpeg(500, 375), 16, [T.RandomResizedCrop(224), T.RandomHorizontalFlip()]),
    }
    for name, (image, size, steps) in cases.items():
        recs = {kind: _write(folder / f"{kind}{size}.rec", image, [label] * 8192) for kind, label in _LABELS.items()}
        loaders = {
            kind: recio.Loader(rec, size, transform=steps, shuffle=True, labels=kind) for kind, rec in recs.items()
        }
        for kind, cost in _microseconds_per_batch(loaders, 128).items():
            print(f"for each batch of {name}, {kind}: {cost:.0f} µs")
    start = time.thread_time()
    for _ in range(200):
        time.sleep(0.005)
    print(f"for comparison, a bare sleep of 5 ms: {(time.thread_time() - start) / 200 * 1e6:.0f} µs")


def per_image(folder: Path) -> None:
    """Many tiny rows. The cost of their batch is included."""
    image, size = _jpeg(8, 8), 1024
    recs = {kind: _write(folder / f"{kind}.rec", image, [label] * _RECORDS) for kind, label in _LABELS.items()}
    people = recio.RecordFile(_write(folder / "people.rec", image, np.arange(_RECORDS) % _CLASSES))
    shards = [
        _write(folder / f"shard-{number:05}.rec", image, [1] * (_RECORDS // _SHARDS)) for number in range(_SHARDS)
    ]
    loaders = {kind: recio.Loader(rec, size, shuffle=True, labels=kind, threads=1) for kind, rec in recs.items()}
    loaders[f"class, {_SHARDS:,} shards"] = recio.Loader(shards, size, shuffle=True, threads=1)
    for p, k in ((4, 256), (64, 4)):
        loaders[f"class, PK({p}, {k})"] = recio.Loader(people, p * k, sampler=recio.samplers.PK(p, k), threads=1)
    rows = {name: loader.batch_size for name, loader in loaders.items()}
    for name, cost in _microseconds_per_batch(loaders, 96).items():
        print(f"for each image in batches of {rows[name]:,}, {name}: {cost / rows[name]:.2f} µs")


def slow_images(folder: Path) -> None:
    """Steps that sleep stand in for cores. The ideal is every thread busy all the time."""
    rec, has_begun, slept = _write(folder / "a.rec", _jpeg(8, 8), [0] * _RECORDS), False, []

    def sleep(image: np.ndarray, rng: np.random.Generator) -> np.ndarray:
        seconds = _USUAL_SECONDS * (_SLOW_FACTOR if rng.random() < _SLOW_SHARE else 1)
        time.sleep(seconds * has_begun)
        slept.append(seconds)
        return image

    for name, options in {"default prefetch": {}, "prefetch=3": {"prefetch": 3}}.items():
        has_begun = False
        with recio.Loader(rec, _BATCH_SIZE, transform=[sleep], threads=_THREADS, **options) as loader:
            has_begun, batches = True, endless(loader)
            deque(itertools.islice(batches, 50), 0)
            slept.clear()
            start = time.perf_counter()
            deque(itertools.islice(batches, 400), 0)
            share = sum(slept) / _THREADS / (time.perf_counter() - start)
        print(f"{_THREADS} threads, one image in {1 / _SLOW_SHARE:.0f} slow, {name}: {share:.2f} of the ideal rate")


def many_shards(folder: Path, count: int = 5000) -> None:
    (folder / "a.jpg").write_bytes(_jpeg(112, 112))
    (folder / "a.lst").write_text("".join(f"{key}\t0\ta.jpg\n" for key in range(10 * count)))
    limits = resource.getrlimit(resource.RLIMIT_NOFILE)
    resource.setrlimit(resource.RLIMIT_NOFILE, (1024, limits[1]))
    try:
        datasets = []
        for shards in (1, count):
            start = time.perf_counter()
            recio.pack(folder / "a.lst", folder / str(shards) / "a.rec", shards=shards, quiet=True)
            packed = time.perf_counter()
            datasets.append(recio.RecordFile(folder / str(shards)))
            print(f"{shards:,} files: packed in {packed - start:.1f} s, opened in {time.perf_counter() - packed:.2f} s")
        ratio = statistics.median(_epoch_seconds(datasets[0]) / _epoch_seconds(datasets[1]) for _ in range(3))
        print(f"{count:,} shuffled shards over one file, with 1,024 descriptors: {ratio:.2f} times the rate")
    finally:
        resource.setrlimit(resource.RLIMIT_NOFILE, limits)


def _epoch_seconds(dataset: recio.RecordFile) -> float:
    loader = recio.Loader(dataset, 100, shuffle=True)
    start = time.perf_counter()
    deque(loader, 0)
    return time.perf_counter() - start


def main() -> None:
    parts = {part.__name__: part for part in (per_batch, per_image, slow_images, many_shards)}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--only", nargs="+", choices=parts, default=list(parts))
    for name in parser.parse_args().only:
        with tempfile.TemporaryDirectory() as folder:
            parts[name](Path(folder))


if __name__ == "__main__":
    main()
