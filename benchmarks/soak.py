"""`make soak`: millions of images through changing consumers. Resources must stay flat and the rate steady."""

import argparse
import io
import itertools
import logging
import multiprocessing
import random
import subprocess
import sys
import tarfile
import tempfile
import time
import zlib
from collections import deque
from collections.abc import Callable, Iterator
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path

import numpy as np
from PIL import Image

import recio
from benchmarks.lean_server import LeanServer
from benchmarks.measure import endless
from benchmarks.peers import ROOT
from benchmarks.soak_plot import draw
from benchmarks.soak_readings import Log, Round, Run, verdicts
from recio import transforms as T
from tests.remote.loopback import on_loopback

_RECORDS, _BATCH_SIZE, _STEPS = 5003, 100, 250

Batches = Iterator[recio.Batch]


def _write_data(rec: Path) -> None:
    """Mostly plain JPEGs, with some for each other decoder and some that are bad."""
    rng = np.random.default_rng(0)
    with recio.RecordWriter(rec) as writer:
        for key in range(_RECORDS):
            image = Image.fromarray(rng.integers(0, 256, (12, 12, 3), np.uint8))
            image = image.resize(tuple(rng.integers(80, 200, 2).tolist()), Image.Resampling.BICUBIC)
            format = {1: "PNG", 5: "TIFF"}.get(key % 200, "JPEG")
            image.save(data := io.BytesIO(), format, progressive=key % 100 == 2)
            extras = {"segmentation": np.asarray(image)[..., 0] // 64, "meta": {"txt": "word " * (key % 20)}}
            writer.write(data.getvalue()[: 700 if key % 1000 == 3 else None], [key] * (1 + key % 5), **extras)
    recio.index(rec, quiet=True)
    with tarfile.open(rec.with_suffix(".tar"), "w") as tar:
        for key, record in enumerate(recio.RecordFile(rec)):
            for extension in ("jpg", "sharp.jpg") if key % 200 not in (1, 5) and key % 1000 != 3 else ():
                (member := tarfile.TarInfo(f"{key}.{extension}")).size = len(record.data)
                tar.addfile(member, io.BytesIO(record.data))
    recio.index(rec.with_suffix(".tar"), quiet=True)


def _new_loader(source: str, *own_steps: object) -> recio.Loader:
    logging.getLogger("recio").setLevel(logging.ERROR)  # the bad records are meant
    steps = [T.RandomResizedCrop(64), T.RandomHorizontalFlip(), *own_steps, T.Normalize(0.5, 0.25)]
    shuffle = "stream" if "://" in source else True
    return recio.Loader(source, _BATCH_SIZE, transform=steps, shuffle=shuffle, labels="vector", on_error="skip")


def _loader_with_everything(source: str) -> recio.Loader:
    """With masks, meta, a policy and views. From a server, one rank of two needs many requests."""
    views = T.Views([[T.ColorJitter(0.4, 0.4), T.Normalize(0.5, 0.25)], [T.GaussianBlur(3)]])
    steps = [T.RandomResizedCrop(48), T.RandAugment(), views]
    options = {"labels": "segmentation", "meta": True, "shuffle": "stream", "shard": (0, 2), "on_error": "skip"}
    return recio.Loader(source, _BATCH_SIZE, transform=steps, **options)


def _loader_of_shapes(source: str) -> recio.Loader:
    """Pairs from a tar, in buckets and with their geometry. They are decoded small, and about half are cached."""
    dataset = recio.read_tar(source.replace(".rec", ".tar"), path_column="jpg", paired="sharp.jpg")
    steps = [T.Buckets([(32, 48), (40, 40), (48, 32)]), T.RandomHorizontalFlip()]
    options = {"geometry": True, "draft": True, "pixel_cache": 24 << 20, "shuffle": "stream"}
    return recio.Loader(dataset, _BATCH_SIZE, transform=steps, **options)


def _rate(batches: Batches) -> float:
    deque(itertools.islice(batches, 10), 0)  # what was made ahead
    start = time.perf_counter()
    deque(itertools.islice(batches, _STEPS), 0)
    return _STEPS * _BATCH_SIZE / (time.perf_counter() - start)


def _slow(batches: Batches) -> None:
    for _ in itertools.islice(batches, _STEPS // 2):
        time.sleep(0.01)


def _bursty(batches: Batches) -> None:
    for _ in range(10):
        time.sleep(random.uniform(0, 0.1))
        deque(itertools.islice(batches, _STEPS // 10), 0)


def _holding(batches: Batches) -> None:
    held: deque[tuple[np.ndarray, int]] = deque()
    for batch in itertools.islice(batches, _STEPS):
        held.append((row := batch.labels[-1] if batch.meta else batch.images[-1], zlib.crc32(row)))
        if len(held) > 12 and zlib.crc32(held[0][0]) != held.popleft()[1]:
            raise SystemExit("a batch changed while it was held")


def _breaking(loader: recio.Loader, watched: Callable[[Batches], Batches]) -> None:
    for _ in range(10):
        deque(itertools.islice(watched(iter(loader)), random.randint(1, 10)), 0)


def _first_epoch_checksum(loader: recio.Loader) -> int:
    loader.set_epoch(0)
    return sum(zlib.crc32(array) for batch in loader for array in (*batch.images, batch.labels))


def _soak(source: str, images: int) -> Run:
    """A `break` frees everything, which would hide a leak. So three loaders are never interrupted, and one often."""
    random.seed(0)
    log, rounds, rests = Log(), [], []
    before = log.read().megabytes
    loaders = (
        _new_loader(source),
        _loader_with_everything(source),
        _loader_of_shapes(source),
        _new_loader(source, np.flipud),
    )
    *steady, interrupted = loaders
    checksums = [_first_epoch_checksum(loader) for loader in steady]
    batches, with_everything, of_shapes = (log.watched(endless(loader)) for loader in steady)
    # The machine's speed drifts, so the yardstick is a new loader in a new process, run in turns.
    yardstick = [sys.executable, "-m", __spec__.name, "--rate-of", source]
    for goal in (images // 4, images):
        while log.images < goal:
            for consume in (_slow, _bursty, _holding):
                consume(batches)
            _holding(with_everything)
            _holding(of_shapes)
            _breaking(interrupted, log.watched)
            new_rate = float(subprocess.check_output(yardstick))
            rounds.append(Round(_rate(batches) / new_rate, log.read()))
            print(rounds[-1], flush=True)
        if "://" in source:
            rests.append(log.rest())
    if [_first_epoch_checksum(loader) for loader in steady] != checksums:
        raise SystemExit("the first epoch has other bytes the second time")
    return Run(log.readings, rounds, rests, before + sum(loader.memory_bound for loader in loaders) / 1e6)


def _in_new_process(source: str, images: int) -> Run:
    with ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as process:
        return process.submit(_soak, source, images).result()


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--images", type=int, default=10_000_000, help="from files, and again from a server")
    parser.add_argument("--plot", type=Path, default=ROOT / "benchmarks" / "soak.png")
    parser.add_argument("--rate-of", help=argparse.SUPPRESS)
    options = parser.parse_args()
    if options.rate_of:
        print(_rate(Log().watched(endless(_new_loader(options.rate_of)))))
        return
    images = max(options.images, 3_000_000)
    with tempfile.TemporaryDirectory() as folder, on_loopback():
        _write_data(rec := Path(folder, "soak.rec"))
        runs = {"local file": _in_new_process(str(rec), images)}
        server = LeanServer(Path(folder), 0.005)
        runs["web server"] = _in_new_process(f"{server.url}/soak.rec", images)
    draw(runs, options.plot)
    found = {name: verdicts(run) for name, run in runs.items()}
    for name, run in runs.items():
        print(f"{name}: {run.rounds[-1].reading.images:,} images in {len(run.rounds)} rounds")
        for text, passed in found[name].items():
            print("ok    " if passed else "FAILED", text)
    raise SystemExit(not all(all(each.values()) for each in found.values()))


if __name__ == "__main__":
    main()
