"""`make bench-scaling`: what must not slow recio down, and data that is not in the page cache."""

import argparse
import io
import itertools
import os
import statistics
import subprocess
import sys
import time
from collections.abc import Callable, Iterator
from pathlib import Path

import psutil
from PIL import Image

import recio
from benchmarks import datasets
from benchmarks.loaders.recio_rix import make_loader
from benchmarks.measure import consume, endless
from benchmarks.peers import PEERS, ROOT, Contender
from benchmarks.workloads import WORKLOADS, Job
from recio._tools.check import check
from recio._tools.index import index

_ROUNDS = 15
_SECONDS = 0.5


def _rate(batches: Iterator[object]) -> float:
    consume(batches, 0.05, at_once=8)  # also drains what was made ahead
    images, seconds = consume(batches, _SECONDS, at_once=1)
    return images / seconds


def _fresh_rate(job: Job, rec: Path) -> float:
    with make_loader(job, rec) as loader:
        return _rate(endless(loader))


def _ratio_in_turns(first: Callable[[], float], second: Callable[[], float]) -> float:
    return statistics.median(first() / second() for _ in range(_ROUNDS))


def _resident_megabytes() -> float:
    return psutil.Process().memory_info().rss / 1e6


def _rate_of_two_loaders(job: Job) -> float:
    with make_loader(job, job.rec) as first, make_loader(job, job.rec) as second:
        return 2 * _rate(zip(endless(first), endless(second), strict=True))


def threads(data: Path) -> None:
    """Two loaders share nothing but the machine, so they show what it allows."""
    for workload in WORKLOADS:
        two, one = Job(data, workload, threads=2), Job(data, workload, threads=1)
        turns = [
            (_fresh_rate(one, one.rec), _fresh_rate(two, two.rec), _rate_of_two_loaders(one)) for _ in range(_ROUNDS)
        ]
        ratio, ceiling = (statistics.median(turn[column] / turn[0] for turn in turns) for column in (1, 2))
        print(f"2 threads over 1, {workload}: {ratio:.2f}; two loaders of 1 thread: {ceiling:.2f}")


def mxnet(data: Path) -> None:
    job, environments = (
        Job(data.resolve(), "train-256", normalized=True, threads=1),
        data.resolve().parent / "environments",
    )
    pair = Contender("recio.mx", "recio_mx"), next(peer for peer in PEERS if peer.name == "MXNet")
    pair[1].install(environments)
    turns = [[each.measure(environments, job, 2) for each in pair] for _ in range(3)]
    rates, cpu = (statistics.median(own[key] / other[key] for own, other in turns) for key in ("rate", "cpu"))
    print(f"ImageRecordIter over MXNet's, 1 thread: rate {rates:.2f}, images per CPU second {1 / cpu:.2f}")


def _seconds(*command: object) -> float:
    start = time.perf_counter()
    subprocess.run(list(map(str, command)), check=True, capture_output=True)
    return time.perf_counter() - start


def packing(data: Path) -> None:
    """Whole commands, start-up included."""
    peer, environments = next(peer for peer in PEERS if peer.name == "MXNet"), data.resolve().parent / "environments"
    peer.install(environments)
    im2rec, own = (
        [peer.python(environments), "-m", "mxnet.tools.im2rec", data / "im2rec", data / "orig"],
        [sys.executable, "-m", "recio"],
    )
    _seconds(*im2rec, "--list", "--recursive")
    pack = [*own, "pack", data / "orig", data / "packed.rec", "--resize", 256, "--threads", 2, "--force"]
    ratio = statistics.median(_seconds(*im2rec, "--resize", 256, "--num-thread", 2) / _seconds(*pack) for _ in range(3))
    print(f"pack --resize 256 over im2rec.py, 2 workers: {ratio:.2f}")


def checking(data: Path) -> None:
    job = Job(data, "val-orig")

    def rate() -> float:
        start = time.perf_counter()
        return check(job.rec, threads=job.threads, quiet=True).records / (time.perf_counter() - start)

    print(f"check over loading val-orig: {_ratio_in_turns(rate, lambda: _fresh_rate(job, job.rec)):.2f}")


def busy_consumer(data: Path) -> None:
    job = Job(data, "faces", threads=1)
    batch_seconds = 100 / _fresh_rate(job, job.rec)

    def spinning(batches: Iterator[recio.Batch]) -> Iterator[recio.Batch]:
        for batch in batches:
            # Holds the GIL for most of a batch's time. Any longer, and the consumer itself would be the limit.
            until = time.perf_counter() + 0.8 * batch_seconds
            while time.perf_counter() < until:
                pass
            yield batch

    def busy_rate() -> float:
        with make_loader(job, job.rec) as loader:
            return _rate(spinning(endless(loader)))

    print(
        f"spinning consumer over idle one, faces: {_ratio_in_turns(busy_rate, lambda: _fresh_rate(job, job.rec)):.2f}"
    )


def _repeated(rec: Path, times: int) -> Path:
    path = rec.with_name(f"{rec.stem}-x{times}.rec")
    with recio.RecordWriter(path, force=True) as writer:
        for record in itertools.chain.from_iterable([recio.RecordFile(rec)] * times):
            writer.write(record.data, record.label)
    index(path, quiet=True)
    return path


def more_records(data: Path) -> None:
    job = Job(data, "train-256")
    large = _repeated(job.rec, 10)
    ratio = _ratio_in_turns(lambda: _fresh_rate(job, large), lambda: _fresh_rate(job, job.rec))
    memory = []
    for rec in (large, job.rec):
        with make_loader(job, rec) as loader:
            sum(1 for _ in loader)
            memory.append(_resident_megabytes())
    print(f"10 times the records, train-256: rate {ratio:.2f}, memory {memory[0]:.0f} MB against {memory[1]:.0f} MB")


def many_epochs(data: Path) -> None:
    job = Job(data, "train-256")
    old, memory = make_loader(job, job.rec), []
    for _ in range(100):
        sum(1 for _ in old)
        memory.append(_resident_megabytes())
    batches = endless(old)
    ratio = _ratio_in_turns(lambda: _rate(batches), lambda: _fresh_rate(job, job.rec))
    print(
        f"after 100 epochs over a new loader: rate {ratio:.2f}, memory {memory[99]:.0f} MB against {memory[1]:.0f} MB"
    )


def _evict(rec: Path) -> None:
    for path in (rec, rec.with_suffix(".rix")):
        with path.open("rb") as file:
            os.posix_fadvise(file.fileno(), 0, 0, os.POSIX_FADV_DONTNEED)


def cold_cache(data: Path) -> None:
    job = Job(data, "train-orig")
    rec = _repeated(job.rec, -(-(4 << 30) // job.rec.stat().st_size))

    def read_plainly() -> None:
        with rec.open("rb", buffering=0) as file:
            block = bytearray(1 << 20)
            while file.readinto(block):
                pass

    def epoch(shuffle: object) -> Callable[[], object]:
        return lambda: sum(1 for _ in make_loader(job, rec, shuffle=shuffle))

    readers = {"plain sequential read": read_plainly} | {
        f"shuffle={each!r}": epoch(each) for each in (False, "blocks", True)
    }
    readers["shuffle=True, warm"] = epoch(True)
    rates = {name: [] for name in readers}
    for _, (name, read) in itertools.product(range(3), readers.items()):
        if "warm" not in name:
            _evict(rec)
        start = time.perf_counter()
        read()
        rates[name].append(rec.stat().st_size / 1e6 / (time.perf_counter() - start))
    for name, each in rates.items():
        print(f"cold cache, {rec.stat().st_size / 1e9:.1f} GB, {name}: {statistics.median(each):,.0f} MB/s")


_START_UP = """
import re, sys, time, recio
def peak():
    return int(re.search(r"VmHWM:\\s*(\\d+)", open("/proc/self/status").read())[1]) / 1e3
def first_batch(share):
    start = time.perf_counter()
    loader = recio.Loader(sys.argv[1], 128, shuffle=True)
    loader.load_state_dict({**loader.state_dict(), "position": int(share * len(loader.dataset))})
    next(iter(loader))
    return time.perf_counter() - start
before, early = peak(), first_batch(0.01)
print(f"first batch in {early:.2f} s and {peak() - before:.0f} MB; resumed at 99%, {first_batch(0.99):.2f} s")
"""


def _tiny_records(rec: Path, count: int) -> None:
    """Copies of one small JPEG, as start-up depends on the number of records alone."""
    with recio.RecordWriter(rec, force=True) as writer:
        Image.new("L", (8, 8)).save(image := io.BytesIO(), "JPEG", optimize=True)
        writer.write(image.getvalue())
    record = rec.read_bytes()
    with rec.open("wb") as records, rec.with_suffix(".idx").open("w") as lines:
        for start in range(0, count, 100_000):
            records.write(record * 100_000)
            lines.write("".join(f"{key}\t{key * len(record)}\n" for key in range(start, start + 100_000)))


def start_up(data: Path, count: int = 5_000_000) -> None:
    rec = data / "tiny.rec"
    _tiny_records(rec, count)
    for sidecar in (".idx", ".rix"):
        if sidecar == ".rix":
            index(rec, threads=1, quiet=True)
        os.sync()
        print(f"{count:,} records, {sidecar}: ", end="", flush=True)
        subprocess.run([sys.executable, "-c", _START_UP, rec], check=True)


def main() -> None:
    parts = {
        part.__name__: part
        for part in (threads, mxnet, packing, checking, busy_consumer, more_records, many_epochs, cold_cache, start_up)
    }
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("images", type=datasets.photo_folder, help="a folder of JPEG photographs")
    parser.add_argument("--only", nargs="+", choices=parts, default=list(parts))
    parser.add_argument("--work", type=Path, default=ROOT / "build" / "bench", help="needs 8 GB")
    options = parser.parse_args()
    datasets.build(options.images, options.work / "data")
    for name in options.only:
        parts[name](options.work / "data")


if __name__ == "__main__":
    main()
