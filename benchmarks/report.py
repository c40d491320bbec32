"""The comparison's tables and chart."""

import platform
import re
import statistics
from collections.abc import Callable, Collection
from dataclasses import dataclass, field
from pathlib import Path

from matplotlib.figure import Figure

from benchmarks.peers import PEERS, RECIO
from benchmarks.workloads import WORKLOADS
from recio import _native

Case = tuple[bool, str]  # whether normalised, and the workload
Medians = dict[str, dict[str, dict[str, float]]]  # by loader, workload and figure

_FIGURES: dict[str, tuple[str, Callable[[float], str]]] = {
    "rate": ("Images per second", lambda value: f"{value:,.0f}"),
    "cpu": ("CPU time per image, µs", lambda value: f"{value * 1e6:,.0f}"),
    "memory": ("Peak memory, MB", lambda value: f"{value / 1e6:,.0f}"),
    "first": ("Seconds to the first batch", lambda value: f"{value:.2f}"),
}


@dataclass
class Standing:
    """What is known of a contender besides its timings."""

    versions: str = ""  # empty if it could not be installed
    faults: dict[Case, str] = field(default_factory=dict)  # from the pixel check
    problems: list[str] = field(default_factory=list)


def write(folder: Path, runs: list[dict], standings: dict[str, Standing], method: str) -> str:
    """Writes comparison.md and its chart, and returns the text."""
    cpu = re.search(r"model name\s*: (.*)", Path("/proc/cpuinfo").read_text())
    lines = [
        "# Comparison with other loaders\n",
        "`make bench` writes this page. [Performance](performance.md) describes the workloads and the method.\n",
        f"{cpu[1] if cpu else platform.machine()}, {_native.SIMD} kernels; {method}.\n",
        "![Images per second for each loader and workload](comparison.png)\n",
        *_describe(standings),
    ]
    for normalized, title in ((False, "uint8"), (True, "Normalised float32 NCHW")):
        medians = _medians([run for run in runs if run["normalized"] == normalized])
        lines += [f"## {title}\n", _ratios(medians)]
        for figure, (heading, show) in _FIGURES.items():
            rows = {
                name: [show(each[workload][figure]) if workload in each else "not ranked" for workload in WORKLOADS]
                for name, each in medians.items()
            }
            lines.append(_table(heading, rows))
        if medians and not normalized:
            _chart(medians).savefig(folder / "comparison.png", dpi=110)
    text = "\n".join(lines)
    (folder / "comparison.md").write_text(text)
    return text


def _describe(standings: dict[str, Standing]) -> list[str]:
    rows, notes = {}, []
    for name, standing in standings.items():
        notes += [f"{name} {problem}\n" for problem in standing.problems]
        for (normalized, workload), fault in standing.faults.items():
            notes.append(f"{name} is not ranked on {workload}, {'normalised' if normalized else 'uint8'}: {fault}.\n")
        if standing.versions:
            cases = 2 * len(WORKLOADS)
            rows[name] = [standing.versions, f"{cases - len(standing.faults)} of {cases}"]
    return [_table("Loader", rows, ["Versions", "Pixel checks passed"], "---"), *notes]


def _medians(runs: list[dict]) -> Medians:
    medians: Medians = {}
    for name, workload in dict.fromkeys((run["loader"], run["workload"]) for run in runs):
        own = [run for run in runs if (run["loader"], run["workload"]) == (name, workload)]
        medians.setdefault(name, {})[workload] = {key: statistics.median(run[key] for run in own) for key in _FIGURES}
    return medians


def _ratios(medians: Medians) -> str:
    def ratio(name: str, workload: str) -> str:
        rates = {loader: each[workload]["rate"] for loader, each in medians.items() if workload in each}
        peers = [rates[peer.name] for peer in PEERS if peer.name in rates]
        return f"{rates[name] / max(peers):.2f}" if peers and name in rates else "none"

    return _table(
        "Rate over the fastest peer", {own.name: [ratio(own.name, each) for each in WORKLOADS] for own in RECIO}
    )


def _table(heading: str, rows: dict[str, list[str]], columns: Collection[str] = WORKLOADS, rule: str = "---:") -> str:
    lines = [[heading, *columns], ["---", *[rule] * len(columns)], *([name, *row] for name, row in rows.items())]
    return "".join(f"| {' | '.join(line)} |\n" for line in lines)


def _chart(medians: Medians) -> Figure:
    figure = Figure((11, 3), layout="constrained")
    colors = ["#1f6feb" if name in [own.name for own in RECIO] else "#9aa4af" for name in medians]
    for axes, workload in zip(figure.subplots(1, len(WORKLOADS), sharey=True), WORKLOADS, strict=True):
        rates = [each.get(workload, {"rate": 0})["rate"] for each in medians.values()]
        axes.bar_label(axes.barh(list(medians), rates, color=colors), fmt="{:,.0f}", padding=3, fontsize=9)
        axes.set(title=workload, xlim=(0, 1.35 * max(*rates, 1)), xticks=[], ylim=(len(medians) - 0.5, -0.5))
        axes.spines[["top", "right", "bottom"]].set_visible(False)
        axes.tick_params(left=False)
    figure.supxlabel("images per second, uint8", fontsize=10)
    return figure
