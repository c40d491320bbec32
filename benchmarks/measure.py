"""Measures one loader on one job, in a process of its own, and prints the result as JSON."""

import importlib
import itertools
import json
import os
import sys
import time
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import TypeVar

import psutil

from benchmarks.workloads import BATCH_SIZE, Job

_WARM_UP_SECONDS = 1

Batch = TypeVar("Batch")


def endless(loader: Iterable[Batch]) -> Iterator[Batch]:
    return (batch for _ in itertools.count() for batch in loader)


def consume(batches: Iterator[object], seconds: float, at_once: int = 2) -> tuple[int, float]:
    """Images and elapsed time. Some loaders finish a batch on each thread at once, so whole rounds are taken."""
    start, images = time.perf_counter(), 0
    while (elapsed := time.perf_counter() - start) < seconds:
        images += BATCH_SIZE * sum(1 for _ in itertools.islice(batches, at_once))
    return images, elapsed


def _processes() -> list[psutil.Process]:
    return [psutil.Process(), *psutil.Process().children(recursive=True)]


def _cpu_seconds() -> float:
    return sum(sum(process.cpu_times()[:2]) for process in _processes())


def _peak_memory() -> int:
    """The process's own peak, plus what its workers do not share with it."""
    [peak] = (line.split()[1] for line in Path("/proc/self/status").read_text().splitlines() if "VmHWM" in line)
    return 1024 * int(peak) + sum(child.memory_full_info().uss for child in _processes()[1:])


def main(module_name: str, data: str, workload: str, normalized: str, threads: str, seconds: str) -> None:
    module = importlib.import_module(f"benchmarks.loaders.{module_name}")
    job = Job(Path(data), workload, normalized == "True", int(threads))
    if not float(seconds):
        getattr(module, "prepare", lambda job: None)(job)
        return
    opened = time.perf_counter()
    epoch = module.open_loader(job)
    batches = (batch for _ in itertools.count() for batch in epoch())
    next(batches)
    first_batch = time.perf_counter() - opened
    consume(batches, _WARM_UP_SECONDS, 1 + 2 * job.threads)
    cpu_before = _cpu_seconds()
    images, elapsed = consume(batches, float(seconds), job.threads)
    cpu = _cpu_seconds() - cpu_before
    print(
        json.dumps({"rate": images / elapsed, "cpu": cpu / images, "memory": _peak_memory(), "first": first_batch}),
        flush=True,
    )
    for child in _processes()[1:]:
        child.kill()
    os._exit(0)  # several peers hang or crash when left mid-epoch


if __name__ == "__main__":
    main(*sys.argv[1:])
