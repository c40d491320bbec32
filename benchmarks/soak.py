"""`make soak`: millions of images through changing consumers. Resources must stay flat and the rate steady."""

import argparse
import io
import itertools
import logging
import random
import statistics
import subprocess
import sys
import tempfile
import time
import zlib
from collections import deque
from collections.abc import Callable, Iterator
from pathlib import Path

import numpy as np
import psutil
from PIL import Image

import recio
from benchmarks.lean_server import LeanServer
from benchmarks.measure import endless
from benchmarks.peers import ROOT
from benchmarks.soak_plot import Reading, Round, draw
from recio import transforms as T
from tests.remote.loopback import on_loopback

_RECORDS, _BATCH_SIZE, _STEPS = 5003, 100, 250
_MOST_GROWTH_MEGABYTES, _LOWEST_RATE_RATIO = 2, 0.9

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


def _new_loader(rec: Path, *own_steps: object) -> recio.Loader:
    logging.getLogger("recio").setLevel(logging.ERROR)  # the bad records are meant
    steps = [T.RandomResizedCrop(64), T.RandomHorizontalFlip(), *own_steps, T.Normalize(0.5, 0.25)]
    return recio.Loader(rec, _BATCH_SIZE, transform=steps, shuffle=True, labels="vector", on_error="skip")


def _remote_loader(url: str) -> recio.Loader:
    """With masks, meta, a policy and views. One rank of two needs many requests."""
    views = T.Views([[T.ColorJitter(0.4, 0.4), T.Normalize(0.5, 0.25)], [T.GaussianBlur(3)]])
    steps = [T.RandomResizedCrop(48), T.RandAugment(), views]
    options = {"labels": "segmentation", "meta": True, "shuffle": "stream", "shard": (0, 2), "on_error": "skip"}
    return recio.Loader(url, _BATCH_SIZE, transform=steps, **options)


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


class Log:
    def __init__(self) -> None:
        self.images = 0
        self.readings: list[Reading] = []
        self._process = psutil.Process()

    def read(self) -> Reading:
        process = self._process
        return Reading(self.images, process.memory_info().rss / 1e6, process.num_threads(), process.num_fds())

    def watched(self, batches: Batches) -> Batches:
        for step, batch in enumerate(batches):
            self.images += _BATCH_SIZE - batch.pad
            if step % 50 == 0:
                self.readings.append(self.read())
            yield batch


def _soak(rec: Path, url: str, images: int) -> tuple[list[Reading], list[Round]]:
    """A `break` frees everything, which would hide a leak. So two loaders are never interrupted, and one often."""
    log, rounds = Log(), []
    steady, interrupted = _new_loader(rec), _new_loader(rec, np.flipud)
    checksum, batches = _first_epoch_checksum(steady), log.watched(endless(steady))
    remote_checksum = _first_epoch_checksum(remote := _remote_loader(url))
    remote_batches = log.watched(endless(remote))
    # The machine's speed drifts, so the yardstick is a new loader in a new process, run in turns.
    yardstick = [sys.executable, "-m", __spec__.name, "--rate-of", rec]
    while log.images < images:
        for consume in (_slow, _bursty, _holding):
            consume(batches)
        _holding(remote_batches)
        _breaking(interrupted, log.watched)
        new_rate = float(subprocess.check_output(yardstick))
        rounds.append(Round(_rate(batches) / new_rate, log.read()))
        print(rounds[-1], flush=True)
    if (_first_epoch_checksum(steady), _first_epoch_checksum(remote)) != (checksum, remote_checksum):
        raise SystemExit("the first epoch has other bytes the second time")
    return log.readings, rounds


def _verdicts(rounds: list[Round]) -> dict[str, bool]:
    early, late = rounds[: len(rounds) // 4], rounds[-(len(rounds) // 4) :]
    first, last = (statistics.median(each.reading.megabytes for each in part) for part in (early, late))
    rates = [statistics.median(each.rate_ratio for each in part) for part in (early, late)]
    # Connections come and go, and threads start when requests wait for one, so it is their peaks that must not rise.
    threads, descriptors = (
        [max(getattr(each.reading, name) for each in part) for part in (rounds[: -len(late)], late)]
        for name in ("threads", "descriptors")
    )
    return {
        f"resident memory: {first:.1f} MB in the first quarter, {last:.1f} in the last": last - first
        < _MOST_GROWTH_MEGABYTES,
        f"rate over a new loader's: {rates[0]:.2f}, then {rates[1]:.2f}": rates[1] > _LOWEST_RATE_RATIO,
        f"most threads: {threads[0]}, and in the last quarter {threads[1]}": threads[1] <= threads[0],
        f"most descriptors: {descriptors[0]}, and in the last quarter {descriptors[1]}": descriptors[1]
        <= descriptors[0],
    }


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--images", type=int, default=10_000_000, help="at least 500,000")
    parser.add_argument("--plot", type=Path, default=ROOT / "docs" / "soak.png")
    parser.add_argument("--rate-of", type=Path, help=argparse.SUPPRESS)
    parser.add_argument("--serve", type=Path, help=argparse.SUPPRESS)
    options = parser.parse_args()
    if options.rate_of:
        print(_rate(Log().watched(endless(_new_loader(options.rate_of)))))
        return
    if options.serve:
        print(LeanServer(options.serve, 0.005).url, flush=True)
        sys.stdin.read()
        return
    random.seed(0)
    with tempfile.TemporaryDirectory() as folder, on_loopback():
        _write_data(rec := Path(folder, "soak.rec"))
        serve = [sys.executable, "-m", __spec__.name, "--serve", folder]
        with subprocess.Popen(serve, stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True) as server:
            readings, rounds = _soak(rec, f"{server.stdout.readline().strip()}/soak.rec", max(options.images, 500_000))
    draw(readings, rounds, options.plot)
    print(f"{rounds[-1].reading.images:,} images in {len(rounds)} rounds")
    for text, passed in (verdicts := _verdicts(rounds)).items():
        print("ok    " if passed else "FAILED", text)
    raise SystemExit(not all(verdicts.values()))


if __name__ == "__main__":
    main()
