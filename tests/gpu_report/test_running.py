"""The report goes on whatever becomes of a part."""

import contextlib
import sys
import time

import psutil

from benchmarks.gpu_report.__main__ import write_report
from benchmarks.gpu_report.plan import Stage, stages
from benchmarks.gpu_report.running import Part
from benchmarks.gpu_report.settings import Settings
from tests.helpers import script_command


def test_parts_that_fail_hang_or_are_missing(tmp_path):
    (tmp_path / "test_skipped.py").write_text("import pytest\ndef test(): pytest.skip('no GPU')")
    hanging = Part("hangs", script_command("import time; time.sleep(1000)"))
    others = [
        Part("raises", script_command("print('a first row'); 1 / 0")),
        Part("crashes", script_command("import os; os.kill(os.getpid(), 9)")),
        Part("no module", script_command("pass"), needs=["no_such_module"]),
        Part("no tool", ["no-such-tool"]),
        Part("no test ran", [sys.executable, "-m", "pytest", str(tmp_path / "test_skipped.py")]),
        Part("works", script_command("print('a figure')")),
    ]
    outcomes = write_report(tmp_path / "report.md", [Stage(1, [hanging]), Stage(1000, others)], rehearses=True)
    assert [each.status for each in outcomes] == ["out of time", "failed", "failed", *["skipped"] * 3, "ok"]
    report = (tmp_path / "report.md").read_text()
    for text in ("a first row", "ZeroDivisionError", "Exit status -9", "no_such_module", "no-such-tool", "a figure"):
        assert text in report
    assert psutil.Process().children() == []


def test_a_parts_own_children_end_with_it(tmp_path):
    script = "import subprocess; print(subprocess.Popen(['sleep', '1000']).pid)"
    [outcome] = write_report(tmp_path / "report.md", [Stage(1000, [Part("", script_command(script))])], rehearses=True)
    with contextlib.suppress(psutil.NoSuchProcess):
        while psutil.Process(int(outcome.output)).status() != psutil.STATUS_ZOMBIE:
            time.sleep(0.01)


def test_a_real_report_never_falls_back_to_the_stand_in(tmp_path, monkeypatch):
    monkeypatch.setenv("CUDA_VISIBLE_DEVICES", "")
    [part] = (
        part for stage in stages(Settings(tmp_path, False), None) for part in stage.parts if "graphs" in part.title
    )
    [outcome] = write_report(tmp_path / "report.md", [Stage(1000, [part])], rehearses=False)
    assert (outcome.status, "finds no GPU" in outcome.errors) == ("failed", True)
