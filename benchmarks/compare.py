"""`make bench`: recio and its peers, in turns, on every workload. Writes docs/comparison.md and its chart."""

import argparse
import functools
import itertools
import json
import math
import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from benchmarks import datasets, report
from benchmarks.peers import ROOT, Contender
from benchmarks.suites import SUITES, Case, Suite
from benchmarks.workloads import Job, UnavailableError

_FAR_BEHIND = 0.65


def _prepare(contender: Contender, suite: Suite, environments: Path, data: Path) -> report.Standing:
    print(f"preparing {contender.name}", file=sys.stderr)
    try:
        contender.install(environments)
        jobs = [Job(data, workload) for _, workload in suite.cases(contender)]
        for job in {job.dataset: job for job in jobs}.values():
            versions = contender.prepare(environments, job)
    except UnavailableError as error:
        return report.Standing(problems=[f"could not be installed: {error}"])
    return report.Standing(versions)


def _check(contender: Contender, suite: Suite, environments: Path, checks: Path, threads: int) -> dict[Case, str]:
    """The cases in which a contender is not ranked, and why."""
    faults = {}
    for normalized, workload in suite.cases(contender):
        try:
            fault = contender.find_fault(environments, Job(checks, workload, normalized, threads))
        except UnavailableError as error:
            fault = f"the check did not finish: {error}"
        if fault:
            faults[normalized, workload] = fault
        print(f"pixels, {workload}{', normalised' * normalized}, {contender.name}: {fault or 'right'}", file=sys.stderr)
    return faults


def _is_far_behind(peer: Contender, suite: Suite, case: Case, runs: list[dict]) -> bool:
    """Noise does not hide such a gap, so more rounds of this peer could not change a ratio."""
    rates = {
        each.name: [
            run["rate"] for run in runs if (run["loader"], run["normalized"], run["workload"]) == (each.name, *case)
        ]
        for each in suite.peers
    }
    return max(rates[peer.name], default=math.inf) < _FAR_BEHIND * max(min(each, default=0) for each in rates.values())


def _run(name: str, options: argparse.Namespace) -> tuple[report.Outcome, int]:
    """Also returns how many photographs it used."""
    suite, work = SUITES[name], options.work.resolve()
    data, checks, environments = work / "data", work / "checks" / name, work / "environments"
    photographs = suite.build(options.images, data)
    suite.build_checks(options.images, checks)

    standings = {contender: _prepare(contender, suite, environments, data) for contender in suite.own + suite.peers}
    available = [contender for contender, standing in standings.items() if standing.versions]
    # The checks are not timed, so two run at once. FFCV's takes about as long as all the others.
    longest_first = sorted(available, key=lambda contender: "FFCV" not in contender.name)
    with ThreadPoolExecutor(2) as pool:
        check = functools.partial(
            _check, suite=suite, environments=environments, checks=checks, threads=options.threads
        )
        for contender, faults in zip(longest_first, pool.map(check, longest_first), strict=True):
            standings[contender].faults.update(faults)

    runs = []
    for turn, (normalized, workload), contender in itertools.product(range(options.rounds), suite.cases(), available):
        if not contender.runs(workload) or (normalized, workload) in standings[contender].faults:
            continue
        if turn and contender in suite.peers and _is_far_behind(contender, suite, (normalized, workload), runs):
            continue
        try:
            result = contender.measure(environments, Job(data, workload, normalized, options.threads), options.seconds)
        except UnavailableError as error:
            standings[contender].problems.append(f"failed on {workload} in round {turn + 1}: {error}")
            continue
        runs.append({"loader": contender.name, "workload": workload, "normalized": normalized, **result})
        print(f"round {turn + 1}, {workload}, {contender.name}: {result['rate']:,.0f} images/s", file=sys.stderr)
    (work / f"runs-{name}.json").write_text(json.dumps(runs))
    return report.Outcome(suite, standings, runs), photographs


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("images", type=datasets.photo_folder, help="a folder of JPEG photographs")
    parser.add_argument("--suite", choices=SUITES, help="only this part, whose page then goes to the work folder")
    parser.add_argument("--threads", type=int, default=2)
    parser.add_argument("--rounds", type=int, default=3)
    parser.add_argument("--seconds", type=float, default=2, help="of each measurement")
    parser.add_argument("--work", type=Path, default=ROOT / "build" / "bench", help="for data and environments")
    options = parser.parse_args()
    outcomes, (photographs, *_) = zip(
        *(_run(name, options) for name in SUITES if options.suite in (None, name)), strict=True
    )
    method = (
        f"{datasets.RECORDS:,} records made from {photographs:,} photographs, {options.threads} threads, "
        f"median of {options.rounds} rounds of {options.seconds:g} s taken in turns. A peer at under {_FAR_BEHIND:g} "
        "times the fastest one's rate is not measured again"
    )
    folders = (options.work, options.work) if options.suite else (ROOT / "docs", ROOT / "benchmarks")
    print(report.write(*folders, list(outcomes), method))
    own = [outcome.standings[each] for outcome in outcomes for each in outcome.suite.own]
    if any(standing.faults or standing.problems for standing in own):
        raise SystemExit("recio itself failed; the report says how.")


if __name__ == "__main__":
    main()
