"""`make bench`: recio and its peers, in turns, on the four workloads. Writes docs/comparison.md and its chart."""

import argparse
import itertools
import json
import sys
from pathlib import Path

from benchmarks import datasets, report
from benchmarks.peers import PEERS, RECIO, ROOT
from benchmarks.workloads import WORKLOADS, Job, UnavailableError


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("images", type=datasets.photo_folder, help="a folder of JPEG photographs")
    parser.add_argument("--threads", type=int, default=2)
    parser.add_argument("--rounds", type=int, default=3)
    parser.add_argument("--seconds", type=float, default=3, help="of each measurement")
    parser.add_argument("--work", type=Path, default=ROOT / "build" / "bench", help="for data and environments")
    parser.add_argument("--output", type=Path, default=ROOT / "docs")
    options = parser.parse_args()
    data, environments = options.work.resolve() / "data", options.work.resolve() / "environments"
    photographs = datasets.build(options.images, data)

    contenders, problems = [], {}
    for contender in RECIO + PEERS:
        print(f"preparing {contender.name}", file=sys.stderr)
        try:
            contender.install(environments)
            for workload in WORKLOADS:
                contender.measure(environments, Job(data, workload), seconds=0)
            contenders.append(contender)
        except UnavailableError as error:
            problems[contender.name] = f"could not be installed: {error}"

    runs = []
    for turn, normalized, workload, contender in itertools.product(
        range(options.rounds), (False, True), WORKLOADS, contenders
    ):
        try:
            result = contender.measure(environments, Job(data, workload, normalized, options.threads), options.seconds)
        except UnavailableError as error:
            problems[contender.name] = f"failed on {workload}: {error}"
            continue
        runs.append({"loader": contender.name, "workload": workload, "normalized": normalized, **result})
        print(f"round {turn + 1}, {workload}, {contender.name}: {result['rate']:,.0f} images/s", file=sys.stderr)
    (options.work / "runs.json").write_text(json.dumps(runs))
    method = (
        f"{datasets.RECORDS:,} records made from {photographs:,} photographs, {options.threads} threads, "
        f"median of {options.rounds} rounds of {options.seconds:g} s taken in turns"
    )
    print(report.write(options.output, runs, problems, method))


if __name__ == "__main__":
    main()
