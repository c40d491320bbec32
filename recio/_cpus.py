"""How many threads are worth running."""

import math
import os
from collections.abc import Iterator
from pathlib import Path

from recio._arguments import whole_number
from recio._launchers import Launch, number_in, ranks_on_this_machine

MAX_THREADS = 1024


def thread_count(threads: int | None) -> int:
    """`threads`, or for None this process's share of the CPUs that it may use."""
    if threads is not None:
        return whole_number("threads", threads, 1, MAX_THREADS)
    ranks, launch = ranks_on_this_machine()
    # A launcher may have bound each rank to its own CPUs, so it is the launcher's that are divided.
    shared = _cpus_of_launcher(launch) if launch and ranks > 1 else cpus_of(0)
    shared = min([shared, *cgroup_quotas(Path("/proc/self/cgroup"), Path("/sys/fs/cgroup"))])
    return max(min(cpus_of(0), shared // ranks), 1)


def cpus_of(process: int) -> int:
    return len(os.sched_getaffinity(process)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1


def _cpus_of_launcher(launch: Launch) -> int:
    """That is the nearest of this process and its ancestors that was not started as a rank."""
    if launch.by == "srun":  # whose daemon is not confined to the job
        return number_in("SLURM_CPUS_ON_NODE") or os.cpu_count() or 1
    process = os.getpid()
    try:
        while f"\0{launch.rank_variable}=".encode() in b"\0" + Path(f"/proc/{process}/environ").read_bytes():
            process = int(Path(f"/proc/{process}/stat").read_bytes().rpartition(b")")[2].split()[1])
        return cpus_of(process)
    except OSError:  # no /proc, or the launcher is outside this container
        return cpus_of(0)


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
