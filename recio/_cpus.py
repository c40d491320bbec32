"""How many threads are worth running."""

import math
import os
from collections.abc import Iterator
from pathlib import Path

from recio._arguments import whole_number

MAX_THREADS = 1024


def thread_count(threads: int | None) -> int:
    """`threads`, or for None this process's share of the CPUs that it may use."""
    if threads is not None:
        return whole_number("threads", threads, 1, MAX_THREADS)
    cpus = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1
    cpus = min([cpus, *cgroup_quotas(Path("/proc/self/cgroup"), Path("/sys/fs/cgroup"))])
    ranks = os.environ.get("LOCAL_WORLD_SIZE", "")
    return max(cpus // max(int(ranks) if ranks.isdecimal() else 1, 1), 1)


def cgroup_quotas(membership: Path, root: Path) -> Iterator[int]:
    """The CPU limits of the process's control group and of all groups above it."""
    for line in _read(membership).splitlines():
        _, controllers, name = line.split(":", 2)
        if controllers and "cpu" not in controllers.split(","):
            continue
        group = Path(name.lstrip("/"))
        for folder in (root / controllers / level for level in (group, *group.parents)):
            limit = _read(folder / "cpu.max") or _read(folder / "cpu.cfs_quota_us") + _read(
                folder / "cpu.cfs_period_us"
            )
            match limit.split():
                case [quota, period] if quota.isdecimal():
                    yield math.ceil(int(quota) / int(period))


def _read(path: Path) -> str:
    try:
        return path.read_text()
    except OSError:
        return ""
