"""Builds recio, tests and measures it on this machine's GPU, and writes one report within eight minutes."""

import argparse
import contextlib
import os
import signal
import sys
import tempfile
import time
from pathlib import Path

from benchmarks.gpu_report import page, plan
from benchmarks.gpu_report.running import Outcome, Runner
from benchmarks.gpu_report.settings import Settings, cpu_count
from benchmarks.peers import ROOT


def write_report(report: Path, stages: list[plan.Stage], rehearses: bool) -> list[Outcome]:
    """The file is rewritten after each part, so an interrupted run leaves what it had."""
    runner = Runner({**plan.ENVIRONMENT, "RECIO_TEST_NEEDS_GPU": "" if rehearses else "1"})
    start, outcomes = time.monotonic(), []
    for stage in stages:
        with contextlib.closing(runner.run(stage.parts, start + stage.ends_by, max(cpu_count() // 2, 2))) as results:
            for outcome in results:
                print(f"{outcome.part.title}: {outcome.status}", flush=True)
                outcomes.append(outcome)
                report.write_text(page.render(outcomes, rehearses))
    return outcomes


def main() -> None:
    parser = argparse.ArgumentParser("python -m benchmarks.gpu_report", description=__doc__)
    parser.add_argument("images", type=Path, nargs="?", help="a folder of JPEG photographs; by default some are drawn")
    parser.add_argument("--rehearse", action="store_true", help="at toy size, and without a GPU if there is none")
    options = parser.parse_args()
    if options.images and not options.images.is_dir():
        parser.error(f"{options.images} is not a folder")
    report = Path(os.environ.get("OUT") or ROOT / "build", "gpu-report.md")
    for folder in (report.parent, ROOT / "build"):
        folder.mkdir(parents=True, exist_ok=True)
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    try:
        with tempfile.TemporaryDirectory(prefix="gpu-report-", dir=ROOT / "build") as work:
            stages = plan.stages(Settings(Path(work), options.rehearse), options.images)
            outcomes = write_report(report, stages, options.rehearse)
    except KeyboardInterrupt:
        sys.exit(f"Interrupted. The parts that had ended are in {report}")
    print(f"The report is {report}")
    sys.exit(any(outcome.is_bad for outcome in outcomes))


if __name__ == "__main__":
    main()
