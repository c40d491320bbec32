"""Prepares, checks or times one loader on one job, in a process of its own, and prints the result as JSON."""

import collections
import importlib
import itertools
import json
import os
import sys
import time
from collections.abc import Iterable, Iterator
from pathlib import Path
from types import ModuleType
from typing import TypeVar

import psutil

from benchmarks.workloads import BATCH_SIZE, RECIPES, TASKS, Epochs, Job, UnavailableError

_WARM_UP_SECONDS = 1
_never_finalised: list[Iterator[object]] = []  # several peers hang or crash when left mid-epoch

Batch = TypeVar("Batch")


def endless(loader: Iterable[Batch]) -> Iterator[Batch]:
    return (batch for _ in itertools.count() for batch in loader)


def consume(batches: Iterator[object], seconds: float, at_once: int = 2, rows: int = BATCH_SIZE) -> tuple[int, float]:
    """Images and elapsed time. Some loaders finish a batch on each thread at once, so whole rounds are taken."""
    start, images = time.perf_counter(), 0
    while (elapsed := time.perf_counter() - start) < seconds:
        images += rows * sum(1 for _ in itertools.islice(batches, at_once))
    return images, elapsed


def _processes() -> list[psutil.Process]:
    return [psutil.Process(), *psutil.Process().children(recursive=True)]


def _cpu_seconds() -> float:
    return sum(sum(process.cpu_times()[:2]) for process in _processes())


def _peak_memory() -> int:
    """The process's own peak, plus what its workers do not share with it."""
    [peak] = (line.split()[1] for line in Path("/proc/self/status").read_text().splitlines() if "VmHWM" in line)
    return 1024 * int(peak) + sum(child.memory_full_info().uss for child in _processes()[1:])


def _prepare(module: ModuleType, job: Job, _seconds: float = 0) -> str:
    if hasattr(module, "prepare"):
        module.prepare(job)
    return module.versions()


def _check(module: ModuleType, job: Job, _seconds: float) -> str | None:
    from benchmarks import (  # not at the top, where Pillow would add to every loader's memory
        masks,
        pixels,
        rates,
        shapes,
    )

    def open_loader(each: Job) -> Epochs:
        batches = iter(module.open_loader(each)())
        _never_finalised.append(batches)
        return lambda: batches

    check = masks if job.workload == "segmentation" else rates if job.workload in RECIPES else pixels
    check = shapes if job.workload in TASKS else check
    for each in check.jobs(job):
        _prepare(module, each)
    return check.find_fault(open_loader, job)


def _time(module: ModuleType, job: Job, seconds: float) -> dict[str, float]:
    _prepare(module, job)  # builds the cropped peer's C file and makes late imports, which are no part of start-up
    opened = time.perf_counter()
    epoch = module.open_loader(job)
    batches = (batch for _ in itertools.count() for batch in epoch())
    _never_finalised.append(batches)
    next(batches)
    first_batch = time.perf_counter() - opened
    collections.deque(itertools.islice(batches, job.is_cached * len(job.files()) // BATCH_SIZE), 0)  # which fills it
    consume(batches, _WARM_UP_SECONDS, 1 + 2 * job.threads)
    cpu_before = _cpu_seconds()
    images, elapsed = consume(batches, seconds, job.threads, job.batch_size)
    cpu = _cpu_seconds() - cpu_before
    return {"rate": images / elapsed, "cpu": cpu / images, "memory": _peak_memory(), "first": first_batch}


def main(action: str, module_name: str, data: str, workload: str, normalized: str, threads: str, seconds: str) -> None:
    module = importlib.import_module(f"benchmarks.loaders.{module_name}")
    job = Job(Path(data), workload, normalized == "True", int(threads))
    try:
        result = {"prepare": _prepare, "check": _check, "time": _time}[action](module, job, float(seconds))
    except UnavailableError as error:
        raise SystemExit(str(error)) from None
    print(json.dumps(result), flush=True)
    for child in _processes()[1:]:
        child.kill()
    os._exit(0)


if __name__ == "__main__":
    main(*sys.argv[1:])
