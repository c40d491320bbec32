"""The manual's GPU commands, in a checkout where nothing has been built."""

import os
import re
import shutil
import subprocess
import sys

import pytest
import torch

from tests.gpu.stand_in import has_gpu
from tests.helpers import ROOT

MANUAL = (ROOT / "docs/gpu.md").read_text()

# It takes options with values, and then a command.
SANITIZER = """#!/bin/sh
while [ "${1#--}" != "$1" ]; do shift 2; done
exec "$@"
"""


def test_the_first_install_command_suits_the_default_pytorch():
    """CuPy and PyTorch each need the cuda-bindings of their own CUDA version."""
    assert re.search(r'pip install --editable "\.\[cuda(\d+)', MANUAL)[1] == torch.version.cuda.partition(".")[0]


@pytest.mark.timeout(600)
def test_the_report_at_toy_size(tmp_path):
    checkout, tools, out = tmp_path / "checkout", tmp_path / "tools", tmp_path / "out"
    shutil.copytree(ROOT, checkout, ignore=shutil.ignore_patterns(".*", "build", "dist", "*.so", "*.egg-info"))
    tools.mkdir()
    (tools / "compute-sanitizer").write_text(SANITIZER)
    (tools / "compute-sanitizer").chmod(0o755)
    env = {**os.environ, "OUT": str(out), "PYTHONPATH": "", "PATH": f"{tools}:{os.environ['PATH']}"}
    env |= {"OMP_NUM_THREADS": "1", "CFLAGS": "-g0"}  # both save time
    command = re.search(r"`(make gpu-report REHEARSE=1)`", MANUAL)[1].split()

    result = subprocess.run([*command, f"PYTHON={sys.executable}"], cwd=checkout, env=env)

    assert os.listdir(out) == ["gpu-report.md"]
    print(report := (out / "gpu-report.md").read_text())
    results = dict(re.findall(r"^\| (.+?) \| (ok|skipped|failed|out of time) \| \d+ \|", report, re.MULTILINE))
    not_ok = {title: status for title, status in results.items() if status != "ok"}
    assert (result.returncode, not_ok) == (0, {"Tests: jax": "skipped"} if has_gpu() else {})  # this JAX is a CPU build
    assert {"Tests: torch", "Tests: jax", "Tests: graphs", "compute-sanitizer: memcheck", "Copies"} <= set(results)
    assert f"in {checkout}/recio" in report
    assert "CuPy 14.2" in report
    assert re.findall(r"\| (?:cpu|cuda) \| (\d+) \| \d", report) == 2 * ["1", "2", "4", "8", "16"]
    fed_by = re.findall(r"\| (.+) \| [\d,]+ \| [\d.]+% \|", report)
    others = ['recio on the CPU, then .to("cuda")', "torch DataLoader", "torchvision's GPU decoder"]
    jax = [] if has_gpu() else ["Synthetic", 'JAX, device="cuda"', "Synthetic", 'JAX, device="cpu"']
    assert fed_by == 2 * [*2 * ["Synthetic", "recio"], *others] + jax
    assert report.count("the goal of 97%") == 4  # each model's, and again in the summary
