"""The comparison's page and chart."""

import platform
import re
import statistics
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import NamedTuple

from matplotlib.figure import Figure

from benchmarks.peers import Contender
from benchmarks.suites import Case, Suite
from recio import _native

Figures = dict[str, float]  # the rate, CPU time per image, peak memory and time to the first batch


@dataclass
class Standing:
    """What is known of a contender besides its timings."""

    versions: str = ""  # empty if it could not be installed
    faults: dict[Case, str] = field(default_factory=dict)  # from the pixel check
    problems: list[str] = field(default_factory=list)


class Outcome(NamedTuple):
    """Of one suite."""

    suite: Suite
    standings: dict[Contender, Standing]
    runs: list[dict]

    def medians(self, contender: Contender, case: Case) -> Figures | None:
        own = [
            run for run in self.runs if (run["loader"], run["normalized"], run["workload"]) == (contender.name, *case)
        ]
        return (
            {key: statistics.median(run[key] for run in own) for key in ("rate", "cpu", "memory", "first")}
            if own
            else None
        )


class _Match(NamedTuple):
    """recio against the fastest peer, on one case."""

    name: str
    own: list[Figures]  # with a .rix, and without
    peer: str
    theirs: Figures

    @property
    def ratios(self) -> list[float]:
        return [figures["rate"] / self.theirs["rate"] for figures in self.own]


def write(folder: Path, rates_folder: Path, outcomes: list[Outcome], method: str) -> str:
    """Writes comparison.md with its chart, and rates.md. Returns the text of both."""
    cpu, matches = re.search(r"model name\s*: (.*)", Path("/proc/cpuinfo").read_text()), list(_matches(outcomes))
    lines = [
        "# Comparison with other loaders\n",
        "`make bench` writes this page, in one run. [Benchmarks](../benchmarks/README.md) describes the workloads, "
        "the peers and the checks, and has [each loader's rates](../benchmarks/rates.md).\n",
        f"{cpu[1] if cpu else platform.machine()}, {_native.SIMD} kernels; {method}.\n",
        "![recio's rate over the fastest peer's, for each workload](comparison.png)\n",
        'Batches are uint8, or with "float" normalised float32 NCHW. The last three columns are recio\'s with a .rix, '
        "then the peer's.\n",
        _summary(matches),
    ]
    rates = [
        "# Each loader's rates\n",
        "`make bench` writes this page, in the same run as the [comparison](../docs/comparison.md).\n",
        *(line for outcome in outcomes for line in _section(outcome)),
    ]
    _chart(matches).savefig(folder / "comparison.png", dpi=110)
    (folder / "comparison.md").write_text("\n".join(lines))
    (rates_folder / "rates.md").write_text("\n".join(rates))
    return "\n".join(lines + rates)


def _name(case: Case) -> str:
    return case[1] + ", float" * case[0]


def _matches(outcomes: list[Outcome]) -> Iterator[_Match]:
    for outcome in outcomes:
        for case in outcome.suite.cases():
            own = [outcome.medians(each, case) for each in outcome.suite.own]
            peers = {peer.name: found for peer in outcome.suite.peers if (found := outcome.medians(peer, case))}
            if peers and all(own):
                yield _Match(_name(case), own, *max(peers.items(), key=lambda each: each[1]["rate"]))


def _summary(matches: list[_Match]) -> str:
    def both(match: _Match, figure: str, scale: float, digits: int) -> str:
        return " / ".join(f"{each[figure] * scale:,.{digits}f}" for each in (match.own[0], match.theirs))

    heads = [
        "Workload",
        "Fastest peer",
        "Rate over it",
        "Without a .rix",
        "CPU µs an image",
        "Peak MB",
        "First batch, s",
    ]
    rows = [
        [
            each.name,
            each.peer,
            *(f"{ratio:.2f}" for ratio in each.ratios),
            both(each, "cpu", 1e6, 0),
            both(each, "memory", 1e-6, 0),
            both(each, "first", 1, 2),
        ]
        for each in matches
    ]
    return _table(heads, rows)


def _section(outcome: Outcome) -> list[str]:
    def rate(contender: Contender, case: Case) -> str:
        figures = outcome.medians(contender, case)
        return f"{figures['rate']:,.0f}" if figures else "not ranked" if contender.runs(case[1]) else ""

    cases, rows, notes = outcome.suite.cases(), [], []
    for contender, standing in outcome.standings.items():
        notes += [f"{contender.name} {problem}\n" for problem in standing.problems]
        notes += [
            f"{contender.name} is not ranked on {_name(case)}: {fault}.\n" for case, fault in standing.faults.items()
        ]
        if standing.versions:
            rows.append([contender.name, standing.versions, *(rate(contender, case) for case in cases)])
    return [f"## {outcome.suite.title}\n", _table(["Images a second", "Versions", *map(_name, cases)], rows), *notes]


def _table(heads: Sequence[str], rows: list[list[str]]) -> str:
    """All but the first two columns are numbers."""
    return "".join(f"| {' | '.join(line)} |\n" for line in [heads, ["---"] * 2 + ["---:"] * (len(heads) - 2), *rows])


def _chart(matches: list[_Match]) -> Figure:
    figure = Figure((9, 0.8 + 0.28 * len(matches)), layout="constrained")
    axes = figure.subplots()
    bars = axes.barh([each.name for each in matches], [each.ratios[0] for each in matches], color="#1f6feb")
    axes.bar_label(bars, [f"{each.ratios[0]:.1f} x {each.peer}" for each in matches], padding=4, fontsize=9)
    axes.axvline(1, color="#9aa4af")
    longest = max((each.ratios[0] for each in matches), default=1)
    axes.set(xscale="log", xlim=(0.5, 6 * longest), ylim=(len(matches) - 0.4, -0.6))
    axes.set_xticks([1, 10], ["1", "10"])
    axes.minorticks_off()
    axes.set_xlabel("recio's rate with a .rix, over the fastest peer's, on a logarithmic scale")
    axes.spines[["top", "right", "bottom"]].set_visible(False)
    axes.tick_params(left=False)
    return figure
