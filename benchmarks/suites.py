"""The three comparisons. Each is run by itself and has a page of its own."""

from collections.abc import Callable
from pathlib import Path
from typing import NamedTuple

from benchmarks import datasets, peers
from benchmarks.peers import Contender
from benchmarks.workloads import FORMATS, WORKLOADS

Case = tuple[bool, str]  # whether normalised, and the workload


class Suite(NamedTuple):
    page: str  # the name of its files, without a suffix
    title: str
    command: str
    tables: dict[str, list[Case]]  # by heading; the first is also drawn
    chart_label: str
    own: list[Contender]
    peers: list[Contender]
    build_checks: Callable[[Path, Path], None]  # takes the photographs' folder and its own
    build: Callable[[Path, Path], int] = datasets.build

    def cases(self, contender: Contender | None = None) -> list[Case]:
        """Every case, or those that a contender takes part in."""
        cases = [case for table in self.tables.values() for case in table]
        return [case for case in cases if contender is None or contender.runs(case[1])]


SUITES = {
    "basic": Suite(
        page="comparison",
        title="Comparison with other loaders",
        command="make bench",
        tables={
            "uint8": [(False, workload) for workload in WORKLOADS],
            "Normalised float32 NCHW": [(True, workload) for workload in WORKLOADS],
        },
        chart_label="images per second, uint8",
        own=peers.RECIO,
        peers=peers.PEERS,
        build_checks=datasets.build_checks,
    ),
    "formats": Suite(
        page="comparison-formats",
        title="Comparison on other formats",
        command="make bench-formats",
        tables={"uint8": [(False, workload) for workload in FORMATS]},
        chart_label="images per second, uint8",
        own=peers.RECIO,
        peers=peers.PEERS_ON_FORMATS,
        build_checks=datasets.build_format_checks,
        build=datasets.build_formats,
    ),
    "recipes": Suite(
        page="comparison-recipes",
        title="Comparison on augmentation recipes",
        command="make bench-recipes",
        tables={
            "uint8, but normalised float32 NCHW for timm-recipe": [
                (False, "randaugment"),
                (True, "timm-recipe"),
                (False, "multi-crop"),
                (False, "segmentation"),
            ]
        },
        chart_label="images per second; an image of multi-crop has ten views",
        own=peers.RECIO_ON_RECIPES,
        peers=peers.PEERS_ON_RECIPES,
        build_checks=lambda _photos, folder: datasets.build_stripes(folder),
        build=datasets.build_recipes,
    ),
}
