"""The comparison's pages, which only a whole `make bench` writes otherwise."""

import re

from benchmarks import report
from benchmarks.suites import SUITES


def outcome_of(suite):
    """recio makes 600 images a second with a .rix and 300 without. The last peer makes 200, and the others 100."""
    rates = dict.fromkeys(suite.peers, 100) | {suite.peers[-1]: 200} | dict(zip(suite.own, (600, 300), strict=True))
    runs = [
        {"loader": each.name, "normalized": normalized, "workload": workload, "rate": rate}
        | {"cpu": 0.001, "memory": 5e7, "first": 0.5}
        for each, rate in rates.items()
        for normalized, workload in suite.all_cases
    ]
    return report.Outcome(suite, {each: report.Standing("1.0") for each in rates}, runs)


def test_each_case_is_held_against_its_fastest_peer_and_the_pages_link_up(tmp_path):
    for folder in (folders := (tmp_path / "docs", tmp_path / "benchmarks")):
        folder.mkdir()
    (tmp_path / "benchmarks/README.md").touch()
    report.write(*folders, list(map(outcome_of, SUITES.values())), "one round")
    comparison, rates = (tmp_path / "docs/comparison.md").read_text(), (tmp_path / "benchmarks/rates.md").read_text()
    fastest = [suite.peers[-1].name for suite in SUITES.values() for _ in suite.all_cases]
    assert re.findall(r"\| ([^|]+) \| 3.00 \| 1.50 \| 1,000 / 1,000 \| 50 / 50 \|", comparison) == fastest
    assert re.findall("## (.*)", rates) == [suite.title for suite in SUITES.values()]
    links = re.findall(r"\]\((.*?)\)", comparison + rates)
    assert [(folders[0] / link).exists() for link in links] == [True] * 4
