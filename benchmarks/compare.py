"""`make bench`: recio and its peers, in turns, on the four workloads. Writes docs/comparison.md and its chart."""

import argparse
import functools
import itertools
import json
import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from benchmarks import datasets, report
from benchmarks.peers import PEERS, RECIO, ROOT, Contender
from benchmarks.workloads import WORKLOADS, Job, UnavailableError

_CASES = list(itertools.product((False, True), WORKLOADS))


def _prepare(contender: Contender, environments: Path, data: Path) -> report.Standing:
    print(f"preparing {contender.name}", file=sys.stderr)
    try:
        contender.install(environments)
        for workload in {each.dataset: name for name, each in WORKLOADS.items()}.values():
            versions = contender.prepare(environments, Job(data, workload))
    except UnavailableError as error:
        return report.Standing(problems=[f"could not be installed: {error}"])
    return report.Standing(versions)


def _check(contender: Contender, environments: Path, checks: Path, threads: int) -> dict[report.Case, str]:
    """The cases in which a contender is not ranked, and why."""
    faults = {}
    for normalized, workload in _CASES:
        try:
            fault = contender.find_fault(environments, Job(checks, workload, normalized, threads))
        except UnavailableError as error:
            fault = f"the check did not finish: {error}"
        if fault:
            faults[normalized, workload] = fault
        print(f"pixels, {workload}{', normalised' * normalized}, {contender.name}: {fault or 'right'}", file=sys.stderr)
    return faults


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("images", type=datasets.photo_folder, help="a folder of JPEG photographs")
    parser.add_argument("--threads", type=int, default=2)
    parser.add_argument("--rounds", type=int, default=3)
    parser.add_argument("--seconds", type=float, default=2, help="of each measurement")
    parser.add_argument("--work", type=Path, default=ROOT / "build" / "bench", help="for data and environments")
    parser.add_argument("--output", type=Path, default=ROOT / "docs")
    options = parser.parse_args()
    data, checks, environments = (options.work.resolve() / name for name in ("data", "checks", "environments"))
    photographs = datasets.build(options.images, data)
    datasets.build_checks(options.images, checks)
    options.output.mkdir(parents=True, exist_ok=True)

    standings = {contender: _prepare(contender, environments, data) for contender in RECIO + PEERS}
    available = [contender for contender, standing in standings.items() if standing.versions]
    # The checks are not timed, so two run at once. FFCV's takes about as long as all the others.
    longest_first = sorted(available, key=lambda contender: contender.name != "FFCV")
    with ThreadPoolExecutor(2) as pool:
        check = functools.partial(_check, environments=environments, checks=checks, threads=options.threads)
        for contender, faults in zip(longest_first, pool.map(check, longest_first), strict=True):
            standings[contender].faults.update(faults)

    runs = []
    for turn, (normalized, workload), contender in itertools.product(range(options.rounds), _CASES, available):
        faults = standings[contender].faults
        if (normalized, workload) in faults:
            continue
        try:
            result = contender.measure(environments, Job(data, workload, normalized, options.threads), options.seconds)
        except UnavailableError as error:
            standings[contender].problems.append(f"failed on {workload} in round {turn + 1}: {error}")
            continue
        runs.append({"loader": contender.name, "workload": workload, "normalized": normalized, **result})
        print(f"round {turn + 1}, {workload}, {contender.name}: {result['rate']:,.0f} images/s", file=sys.stderr)
    (options.work / "runs.json").write_text(json.dumps(runs))
    method = (
        f"{datasets.RECORDS:,} records made from {photographs:,} photographs, {options.threads} threads, "
        f"median of {options.rounds} rounds of {options.seconds:g} s taken in turns"
    )
    print(report.write(options.output, runs, {each.name: standing for each, standing in standings.items()}, method))
    if any(standings[own].faults or standings[own].problems for own in RECIO):
        raise SystemExit("recio itself failed; the report says how.")


if __name__ == "__main__":
    main()
