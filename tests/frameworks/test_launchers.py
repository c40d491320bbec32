"""Ranks and threads under real launchers. Each rank reports the records that it got."""

import json
import os
import shutil
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor

import pytest

from tests.frameworks.jobs import free_port, run, torchrun
from tests.helpers import numbered_rec

BEGIN = """
import json, os, pathlib, sys, threading, recio
def new_loader():
    return recio.Loader(sys.argv[1], 6, shuffle=True, shard="auto")
def report(loader):
    keys = [key for batch in loader for key in batch.keys.tolist()]
    threads = sum("worker" in thread.name and "recio" in thread.name for thread in threading.enumerate())
    pathlib.Path(sys.argv[1]).with_name(f"{os.getpid()}.json").write_text(json.dumps([keys, threads]))
"""


@pytest.fixture
def job(tmp_path):
    def job(script):
        (tmp_path / "job.py").write_text(BEGIN + script)
        return tmp_path / "job.py", numbered_rec(tmp_path, 37)

    yield job
    first, second = (json.loads(path.read_text()) for path in tmp_path.glob("*.json"))
    assert sorted(first[0] + second[0]) == list(range(37))
    assert first[1] == second[1] <= max(len(os.sched_getaffinity(0)) // 2, 1)
    assert first[1] > 0


def test_torchrun_before_the_process_group(job):
    run(*torchrun(2, *job("report(new_loader())")))


def test_lightning_after_a_look_at_one_batch(job):
    script = """
import lightning, torch
loader = new_loader()
next(iter(loader))
class Model(lightning.LightningModule):
    def validation_step(self, batch):
        report(loader)
trainer = lightning.Trainer(accelerator="cpu", devices=2, logger=False, enable_progress_bar=False)
trainer.validate(Model(), torch.utils.data.DataLoader([0, 1]))
"""
    run(*job(script))


def test_two_jax_processes(job, monkeypatch):
    monkeypatch.setenv("JAX_PLATFORMS", "cpu")
    monkeypatch.setenv("JAX_COORDINATOR_ADDRESS", address := f"127.0.0.1:{free_port()}")
    script = f"""
import jax
loader = new_loader()
jax.distributed.initialize(
    num_processes=2, process_id=int(sys.argv[2]), coordinator_bind_address={address!r},
    cluster_detection_method="deactivate",  # or it would ask a cloud's metadata server
)
report(loader)
"""
    command = job(script)
    with ThreadPoolExecutor() as pool:
        list(pool.map(lambda rank: run(*command, rank), range(2)))


@pytest.mark.skipif(not shutil.which("mpirun.openmpi"), reason="Open MPI is not installed")
def test_mpirun(job):
    on_loopback = ["--mca", "oob_tcp_if_include", "lo", "--allow-run-as-root", "--oversubscribe"]
    command = ["mpirun.openmpi", *on_loopback, "-n", "2", sys.executable, *job("report(new_loader())")]
    subprocess.run(command, check=True, timeout=100)
