"""The parts of the comparison. Each has its own data, peers and check."""

from collections.abc import Callable
from pathlib import Path
from typing import NamedTuple

from benchmarks import datasets, peers
from benchmarks.peers import Contender
from benchmarks.workloads import FORMATS, RECIPES, SHORTCUTS, TASKS, WORKLOADS

Case = tuple[bool, str]  # whether normalised, and the workload


class Suite(NamedTuple):
    title: str
    all_cases: list[Case]
    own: list[Contender]
    peers: list[Contender]
    build_checks: Callable[[Path, Path], None]  # takes the photographs' folder and its own
    build: Callable[[Path, Path], int] = datasets.build

    def cases(self, contender: Contender | None = None) -> list[Case]:
        """Every case, or those that a contender takes part in."""
        return [case for case in self.all_cases if contender is None or contender.runs(case[1])]


SUITES = {
    "basic": Suite(
        title="Baseline JPEG",
        all_cases=[(normalized, workload) for normalized in (False, True) for workload in WORKLOADS],
        own=peers.RECIO,
        peers=peers.PEERS,
        build_checks=datasets.build_checks,
    ),
    "formats": Suite(
        title="Other formats and sizes",
        all_cases=[(False, workload) for workload in FORMATS],
        own=peers.RECIO,
        peers=peers.PEERS_ON_FORMATS,
        build_checks=datasets.build_format_checks,
        build=datasets.build_formats,
    ),
    "recipes": Suite(
        title="Augmentation recipes",
        all_cases=[(workload == "timm-recipe", workload) for workload in RECIPES],
        own=peers.RECIO_ON_RECIPES,
        peers=peers.PEERS_ON_RECIPES,
        build_checks=lambda _photos, folder: datasets.build_stripes(folder),
        build=datasets.build_recipes,
    ),
    "tasks": Suite(
        title="Whole tasks",
        all_cases=[(workload in ("albumentations", "clip-processor", "mx-augmented"), workload) for workload in TASKS],
        own=peers.RECIO_ON_TASKS,
        peers=peers.PEERS_ON_TASKS,
        build_checks=lambda photos, folder: datasets.build_tasks(photos, folder / "photographs", 100),
        build=datasets.build_tasks,
    ),
    "shortcuts": Suite(
        title="With pixel_cache or draft",
        all_cases=[(False, workload) for workload in SHORTCUTS],
        own=peers.RECIO,
        peers=peers.PEERS_ON_SHORTCUTS,
        build_checks=datasets.build_shortcut_checks,
        build=datasets.build_shortcuts,
    ),
}
