"""`make bench-storage`: `train-orig` from a web server with 50 ms a request, and a mount with 10 ms a read.

It reads .rec files, indexed tars and, from the mount, class folders. Each is compared with the same cached local files,
in turns. The data is about five times the window. An epoch's length is
timed, from within the first epoch to the same point of the second. The server runs on this machine,
so its CPU time is lost to the loader.
"""

import argparse
import ctypes
import itertools
import json
import os
import re
import statistics
import subprocess
import sys
import tarfile
import time
from collections import deque
from pathlib import Path

import psutil

import recio
from benchmarks import datasets
from benchmarks.lean_server import LeanServer
from benchmarks.measure import endless
from benchmarks.peers import ROOT
from benchmarks.workloads import BATCH_SIZE, CROP
from recio import transforms as T
from tests.remote.loopback import on_loopback

_SHARDS = 16  # links to one file
_REQUEST_SECONDS, _READ_MICROSECONDS = 0.05, 10_000
_SERVER = "bucket"
_CASES = {"rec": ("local", _SERVER, "mount"), "tar": ("local", _SERVER, "mount"), "folder": ("local", "mount")}


def _measure(kind: str, case: str, folder: str, threads: int) -> dict[str, float]:
    shards = [f"{folder}/{number}.{kind}" for number in range(_SHARDS)]
    source = recio.RecordFile(shards) if kind == "folder" else shards  # listing is not timed
    if case == "mount":
        library = ctypes.CDLL(os.environ["LD_PRELOAD"])
        ctypes.c_int.in_dll(library, "read_delay_microseconds").value = _READ_MICROSECONDS
    before, start = psutil.Process().memory_info().rss, time.perf_counter()
    steps = [T.RandomResizedCrop(CROP), T.RandomHorizontalFlip()]
    with recio.Loader(source, BATCH_SIZE, transform=steps, shuffle="stream", threads=threads) as loader:
        opened, batches = time.perf_counter(), endless(loader)
        next(batches)
        first_batch = time.perf_counter() - opened
        deque(itertools.islice(batches, len(loader) // 8), 0)
        warm, cpu, earlier = time.perf_counter(), time.process_time(), loader.stats()
        ends = [warm, *(time.perf_counter() for _ in itertools.islice(batches, len(loader)))]
        seconds, cpu = time.perf_counter() - warm, time.process_time() - cpu
    waits = [end - start for start, end in itertools.pairwise(ends)]
    first_of_epoch = len(loader) - len(loader) // 8 - 1
    stats = {name: value - earlier[name] for name, value in loader.stats().items()}
    peak = re.search(r"VmHWM:\s*(\d+)", Path("/proc/self/status").read_text())[1]
    return {
        "images/s": stats["images"] / seconds,
        "CPU s/GB": cpu / stats["bytes_read"] * 1e9,
        "opening s": opened - start,
        "first batch s": first_batch,
        "epoch's start, in batches": max(waits[first_of_epoch:][:8]) / statistics.mean(waits),
        "fetched/read": stats["bytes_fetched"] / stats["bytes_read"],
        "memory MB": (1024 * int(peak) - before) / 1e6,
        "bound MB": loader.memory_bound / 1e6,
    }


def _prepare(photos: Path, work: Path) -> Path:
    datasets.build(photos, work / "data")
    (shards := work / "storage").mkdir(exist_ok=True)
    with tarfile.open(tar := work / "data" / "orig.tar", "w") as archive:
        for path in sorted((work / "data" / "orig").glob("*/*")):
            archive.add(path, path.name)
    recio.index(tar, quiet=True)
    for number, suffix in itertools.product(range(_SHARDS), (".rec", ".idx", ".rix", ".tar", ".tar.tix", ".folder")):
        (shards / f"{number}{suffix}").unlink(missing_ok=True)
        (shards / f"{number}{suffix}").symlink_to(work / "data" / f"orig{suffix.removeprefix('.folder')}")
    source = ROOT / "tests/faults/failing_calls.c"
    subprocess.run(["cc", "-shared", "-fPIC", "-O2", "-o", work / "slow_reads.so", source, "-ldl"], check=True)
    return shards


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("images", type=datasets.photo_folder, help="a folder of JPEG photographs")
    parser.add_argument("--rounds", type=int, default=3)
    parser.add_argument("--threads", type=int, nargs="+", default=[1])
    parser.add_argument("--work", type=Path, default=ROOT / "build" / "bench")
    options = parser.parse_args()
    shards = _prepare(options.images, work := options.work.resolve())
    with on_loopback():
        server = LeanServer(shards, delay=_REQUEST_SECONDS)
        for threads, (kind, cases) in itertools.product(options.threads, _CASES.items()):
            runs = {case: [] for case in cases}
            for case in cases * options.rounds:
                arguments = kind, case, server.url if case == _SERVER else str(shards), threads
                code = f"import json, benchmarks.storage as s; print(json.dumps(s._measure{arguments}))"
                preload = {"LD_PRELOAD": str(work / "slow_reads.so")} if case == "mount" else {}
                cpu = time.process_time()
                output = subprocess.check_output([sys.executable, "-c", code], cwd=ROOT, env=os.environ | preload)
                runs[case].append(json.loads(output) | {"server CPU s": time.process_time() - cpu})
            for case, own in runs.items():
                ratios = [run["images/s"] / local["images/s"] for run, local in zip(own, runs["local"], strict=True)]
                figures = ", ".join(f"{name} {statistics.median(run[name] for run in own):,.2f}" for name in own[0])
                print(
                    f"threads={threads}, {kind}, {case}: {statistics.median(ratios):.2f} of the local rate; {figures}"
                )


if __name__ == "__main__":
    main()
