"""Running scripts as jobs of one or several ranks, all on loopback."""

import os
import re
import socket
import subprocess
import sys

import torch

from tests.helpers import ROOT


def run(*command):
    paths = [str(ROOT / "tests/frameworks/at_start"), os.environ.get("PYTHONPATH", str(ROOT))]
    env = os.environ | {"PYTHONPATH": os.pathsep.join(paths)}
    result = subprocess.run(
        [sys.executable, *map(str, command)], cwd=ROOT, env=env, capture_output=True, text=True, timeout=200
    )
    assert result.returncode == 0, result.stderr[-3000:]
    return result.stdout


def score(output):
    return tuple(map(int, re.search(r"(\d+) of (\d+) correct", output).groups()))


def torchrun(ranks, *arguments):
    on_loopback = ["--rdzv-backend=c10d", "--rdzv-endpoint=127.0.0.1:0", "--local-addr=127.0.0.1"]
    return ["-m", "torch.distributed.run", *on_loopback, f"--nproc-per-node={ranks}", *map(str, arguments)]


def launched(ranks, *arguments):
    """One rank is a plain process."""
    return torchrun(ranks, *arguments) if ranks > 1 else arguments


def free_port():
    with socket.create_server(("127.0.0.1", 0)) as server:
        return server.getsockname()[1]


def assert_same_weights(first, second):
    assert first.keys() == second.keys()
    assert all(torch.equal(first[name], second[name]) for name in first)
