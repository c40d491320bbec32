"""The comparison's tables and chart."""

import platform
import re
import statistics
from collections.abc import Callable, Collection
from dataclasses import dataclass, field
from pathlib import Path

from matplotlib.figure import Figure

from benchmarks.peers import Contender
from benchmarks.suites import Case, Suite
from recio import _native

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


def write(folder: Path, suite: Suite, runs: list[dict], standings: dict[Contender, Standing], method: str) -> str:
    """Writes the suite's page and its chart, and returns the text."""
    cpu = re.search(r"model name\s*: (.*)", Path("/proc/cpuinfo").read_text())
    lines = [
        f"# {suite.title}\n",
        f"`{suite.command}` writes this page. [Performance](performance.md) describes the workloads and the method.\n",
        f"{cpu[1] if cpu else platform.machine()}, {_native.SIMD} kernels; {method}.\n",
        f"![Images per second for each loader and workload]({suite.page}.png)\n",
        *_describe(suite, standings),
    ]
    for number, (title, cases) in enumerate(suite.tables.items()):
        workloads = [workload for _, workload in cases]
        found = _medians([run for run in runs if (run["normalized"], run["workload"]) in cases])
        ranked = [contender for contender in standings if contender.name in found]
        medians = {contender.name: found[contender.name] for contender in ranked}
        lines += [f"## {title}\n", _ratios(suite, medians, workloads)]
        for figure, (heading, _) in _FIGURES.items():
            rows = {each.name: [_cell(medians, each, workload, figure) for workload in workloads] for each in ranked}
            lines.append(_table(heading, rows, workloads))
        if medians and number == 0:
            _chart(suite, medians, workloads).savefig(folder / f"{suite.page}.png", dpi=110)
    text = "\n".join(lines)
    (folder / f"{suite.page}.md").write_text(text)
    return text


def _describe(suite: Suite, standings: dict[Contender, Standing]) -> list[str]:
    rows, notes = {}, []
    for contender, standing in standings.items():
        name = contender.name
        notes += [f"{name} {problem}\n" for problem in standing.problems]
        for (normalized, workload), fault in standing.faults.items():
            notes.append(f"{name} is not ranked on {workload}, {'normalised' if normalized else 'uint8'}: {fault}.\n")
        if standing.versions:
            cases = len(suite.cases(contender))
            rows[name] = [standing.versions, f"{cases - len(standing.faults)} of {cases}"]
    return [_table("Loader", rows, ["Versions", "Pixel checks passed"], "---"), *notes]


def _medians(runs: list[dict]) -> Medians:
    medians: Medians = {}
    for name, workload in dict.fromkeys((run["loader"], run["workload"]) for run in runs):
        own = [run for run in runs if (run["loader"], run["workload"]) == (name, workload)]
        medians.setdefault(name, {})[workload] = {key: statistics.median(run[key] for run in own) for key in _FIGURES}
    return medians


def _cell(medians: Medians, contender: Contender, workload: str, figure: str) -> str:
    if workload not in medians[contender.name]:
        return "not ranked" if contender.runs(workload) else ""
    _, show = _FIGURES[figure]
    return show(medians[contender.name][workload][figure])


def _ratios(suite: Suite, medians: Medians, workloads: list[str]) -> str:
    def ratio(name: str, workload: str) -> str:
        rates = {loader: each[workload]["rate"] for loader, each in medians.items() if workload in each}
        peers = [rates[peer.name] for peer in suite.peers if peer.name in rates]
        return f"{rates[name] / max(peers):.2f}" if peers and name in rates else "none"

    rows = {own.name: [ratio(own.name, each) for each in workloads] for own in suite.own}
    return _table("Rate over the fastest peer", rows, workloads)


def _table(heading: str, rows: dict[str, list[str]], columns: Collection[str], rule: str = "---:") -> str:
    lines = [[heading, *columns], ["---", *[rule] * len(columns)], *([name, *row] for name, row in rows.items())]
    return "".join(f"| {' | '.join(line)} |\n" for line in lines)


def _chart(suite: Suite, medians: Medians, workloads: list[str]) -> Figure:
    figure = Figure((11, 3), layout="constrained")
    colors = ["#1f6feb" if name in [own.name for own in suite.own] else "#9aa4af" for name in medians]
    for axes, workload in zip(figure.subplots(1, len(workloads), sharey=True), workloads, strict=True):
        rates = [each.get(workload, {"rate": 0})["rate"] for each in medians.values()]
        labels = [f"{rate:,.0f}" if rate else "" for rate in rates]
        axes.bar_label(axes.barh(list(medians), rates, color=colors), labels, padding=3, fontsize=9)
        axes.set(title=workload, xlim=(0, 1.35 * max(*rates, 1)), xticks=[], ylim=(len(medians) - 0.5, -0.5))
        axes.spines[["top", "right", "bottom"]].set_visible(False)
        axes.tick_params(left=False)
    figure.supxlabel(suite.chart_label, fontsize=10)
    return figure
