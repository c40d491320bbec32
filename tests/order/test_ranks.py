"""Ranks and threads under each launcher, and batches without filler on several ranks."""

import json
import os
import sys
import types

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import recio
from recio import samplers
from recio import transforms as T
from recio._cpus import thread_count
from tests.helpers import jpeg, run_script, write_rec

BATCH_SCRIPT = "SLURM_JOB_ID=7 SLURM_PROCID=0 SLURM_NTASKS=4 SLURM_LOCALID=0 SLURM_NODEID=0 SLURM_TASKS_PER_NODE=4"
SRUN = f"{BATCH_SCRIPT} SLURM_STEP_ID=0 SLURM_STEP_NUM_TASKS=4 SLURM_PROCID=3"
OPEN_MPI = "OMPI_COMM_WORLD_RANK=1 OMPI_COMM_WORLD_SIZE=8"
LIGHTNING = "WORLD_SIZE=4 LOCAL_RANK=1 NODE_RANK=0"


@pytest.fixture(scope="module")
def rec_of(tmp_path_factory):
    folder, made, image = tmp_path_factory.mktemp("counts"), {}, jpeg(0, 16, 16)
    return lambda count: made.get(count) or made.setdefault(count, write_rec(folder / f"{count}.rec", [image] * count))


@pytest.fixture
def launch(monkeypatch):
    def launch(variables):
        for each in variables.split():
            monkeypatch.setenv(*each.split("="))

    return launch


def keys(loader):
    return [key for batch in loader for key in batch.trim().keys.tolist()]


@pytest.mark.parametrize(
    ("variables", "rank", "world_size"),
    [
        ("RANK=2 WORLD_SIZE=3", 2, 3),
        (LIGHTNING, 1, 4),
        ("WORLD_SIZE=4 LOCAL_RANK=1 NODE_RANK=1 LOCAL_WORLD_SIZE=2", 3, 4),
        (OPEN_MPI, 1, 8),
        ("PMI_RANK=2 PMI_SIZE=6", 2, 6),
        ("MV2_COMM_WORLD_RANK=2 MV2_COMM_WORLD_SIZE=6", 2, 6),
        (SRUN, 3, 4),
        (f"{SRUN} WORLD_SIZE=4", 3, 4),
        (f"{SRUN} RANK=7 WORLD_SIZE=8", 7, 8),  # torchrun on each machine
        (f"{SRUN} RANK=0 WORLD_SIZE=1", 0, 1),
        (f"{SRUN} {OPEN_MPI}", 1, 8),  # mpirun starts its daemons with srun
        (BATCH_SCRIPT, 0, 1),
        (f"{SRUN} SLURM_STEP_ID=4294967290", 0, 1),  # salloc's shell
        (f"{SRUN} SLURM_PTY_PORT=40000", 3, 4),  # started from such a shell
        ("HOROVOD_RANK=1 HOROVOD_SIZE=2", 1, 2),
        ("OMPI_UNIVERSE_SIZE=8 LOCAL_RANK=0", 0, 1),
    ],
)
def test_auto_knows_the_launcher(rec_of, launch, variables, rank, world_size):
    launch(variables)
    assert keys(recio.Loader(rec_of(24), 3, shard="auto")) == list(range(rank, 24, world_size))


def test_a_shell_from_srun_is_told_from_its_steps_by_the_terminal(rec_of, launch):
    launch(f"{SRUN} SLURM_PROCID=0 SLURM_PTY_PORT=40000")
    script = """
        import fcntl, os, signal, sys, termios, recio
        signal.signal(signal.SIGHUP, signal.SIG_IGN)  # comes when the terminal closes
        os.setsid()
        print(len(recio.Loader(sys.argv[1], 3, shard="auto")))
        fcntl.ioctl(os.openpty()[1], termios.TIOCSCTTY, 0)
        print(len(recio.Loader(sys.argv[1], 3, shard="auto")))
    """
    assert run_script(script, rec_of(24)) == "2\n8\n"


@pytest.mark.parametrize("variables", ["WORLD_SIZE=4 LOCAL_RANK=1 NODE_RANK=1", "WORLD_SIZE=2", "RANK=2 WORLD_SIZE=2"])
def test_auto_does_not_guess(rec_of, launch, variables):
    launch(variables)
    with pytest.raises(ValueError, match=r"pass shard=\(rank, world_size\)"):
        keys(recio.Loader(rec_of(24), 3, shard="auto"))
    assert len(keys(recio.Loader(rec_of(24), 3))) == 24


def test_a_look_at_one_batch_does_not_fix_the_shard(rec_of, launch):
    for look in (lambda loader: next(iter(loader)), list):
        launch("WORLD_SIZE=1")
        loader = recio.Loader(rec_of(24), 3, shard="auto")
        look(loader)
        launch("RANK=1 WORLD_SIZE=2")
        assert (len(loader), keys(loader)) == (4, list(range(1, 24, 2)))


def test_a_share_does_not_pass_for_the_whole_when_the_process_group_has_gone(rec_of, monkeypatch):
    answers = {"is_available": True, "is_initialized": True, "get_rank": 1, "get_world_size": 2}
    group = types.SimpleNamespace(**{name: lambda name=name: answers[name] for name in answers})
    monkeypatch.setitem(sys.modules, "torch.distributed", group)
    loader = recio.Loader(rec_of(24), 3, shard="auto", seed=0)
    monkeypatch.setattr("recio._order.group.Group.current", lambda: None)
    assert keys(loader) == list(range(1, 24, 2))
    answers["is_initialized"] = False
    with pytest.raises(recio.RecioError, match="share of rank 1 of 2"):
        keys(loader)


@pytest.mark.parametrize("variables", [SRUN, OPEN_MPI])
def test_slurm_and_mpi_jobs_must_say_whether_they_are_one(rec_of, launch, variables):
    launch(variables)
    with pytest.raises(recio.RecioError, match=r'shard="auto".*shard=\(0, 1\)'):
        keys(recio.Loader(rec_of(24), 3, shuffle=True))
    first, second = (keys(recio.Loader(rec_of(24), 3, shuffle=True, shard=(0, 1))) for _ in range(2))
    assert (sorted(first), first == second) == (list(range(24)), False)


def test_an_unshuffled_loader_without_shard_says_so(rec_of, launch, caplog):
    launch(LIGHTNING)
    assert len(keys(recio.Loader(rec_of(24), 3))) == 24
    assert caplog.text.count("each would get all of the data") == 1


class TestThreads:
    @pytest.fixture(autouse=True)
    def machine(self, monkeypatch):
        monkeypatch.setattr("recio._cpus.cgroup_quotas", lambda *paths: [])
        monkeypatch.setattr(os, "sched_getaffinity", lambda pid: range(32))

    @pytest.mark.parametrize(
        ("variables", "threads"),
        [
            ("RANK=9 WORLD_SIZE=16 LOCAL_WORLD_SIZE=8", 4),
            ("RANK=9 WORLD_SIZE=16 MASTER_ADDR=trainer-0", 32),
            (f"{LIGHTNING} MASTER_ADDR=127.0.0.1", 8),
            (f"{OPEN_MPI} OMPI_COMM_WORLD_LOCAL_SIZE=2", 16),
            (BATCH_SCRIPT, 32),
            (f"{SRUN} SLURM_STEP_TASKS_PER_NODE=4 SLURM_CPUS_ON_NODE=128", 32),  # each is bound to its own 32
            (f"{SRUN} SLURM_STEP_TASKS_PER_NODE=1(x2),2 SLURM_NODEID=2 SLURM_CPUS_ON_NODE=32", 16),
            (f"{SRUN} SLURM_STEP_TASKS_PER_NODE=4 SLURM_CPUS_ON_NODE=32 RANK=3 WORLD_SIZE=4", 8),
            (f"{SRUN} SLURM_STEP_TASKS_PER_NODE=1(x4) RANK=3 WORLD_SIZE=32 LOCAL_WORLD_SIZE=8", 4),
        ],
    )
    def test_are_shared_among_a_machines_ranks(self, launch, variables, threads):
        launch(variables)
        assert thread_count(None) == threads

    @pytest.mark.skipif(sys.platform != "linux", reason="only Linux has affinity")
    @pytest.mark.parametrize(("bound_to", "threads"), [(32, 8), (8, 8), (2, 2)])
    def test_of_a_bound_rank_are_not_divided_twice(self, launch, bound_to, threads):
        launch("RANK=1 WORLD_SIZE=8 LOCAL_WORLD_SIZE=8")  # this process is the launcher, with 64 CPUs
        script = f"""
            import os, recio._cpus as cpus
            cpus.cgroup_quotas = lambda *paths: []
            os.sched_getaffinity = lambda pid: range(64 if pid == {os.getpid()} else {bound_to})
            print(cpus.thread_count(None))
        """
        assert run_script(script) == f"{threads}\n"

    @pytest.mark.skipif(sys.platform != "linux", reason="only Linux has affinity")
    def test_a_launcher_may_have_a_rank_of_its_own(self, launch):
        launch("RANK=1 WORLD_SIZE=8 LOCAL_WORLD_SIZE=8")
        rank = "import os, recio._cpus as cpus; cpus.cgroup_quotas = lambda *paths: []; "
        rank += "os.sched_getaffinity = lambda pid: range(64 if pid == os.getppid() else 32); "
        rank += "print(cpus.thread_count(None))"
        launcher = f"""
            import os, subprocess, sys
            subprocess.run([sys.executable, "-c", {rank!r}], env=os.environ | {{"LOCAL_RANK": "1"}}, check=True)
        """
        assert run_script(launcher) == "8\n"

    def test_follow_ranks_that_start_after_the_loader_was_made(self, rec_of, launch):
        def bounds(**options):
            launch("WORLD_SIZE=1")
            loader = recio.Loader(rec_of(24), 3, shard="auto", **options)
            before = loader.memory_bound
            launch(LIGHTNING)
            list(loader)
            return before, loader.memory_bound

        assert bounds() == (bounds(threads=32)[1], bounds(threads=8)[1])


class Repeating(list):
    """Every rank gets the same records."""

    def __init__(self, **attributes):
        super().__init__(range(24))
        vars(self).update(attributes)


@pytest.mark.parametrize("name", ["num_replicas", "world_size"])
def test_ranks_of_a_self_sharding_sampler_draw_apart(rec_of, name):
    def images(sampler):
        loader = recio.Loader(rec_of(24), 8, sampler=sampler, seed=0, transform=[T.ColorJitter(0.9, 0.9, 0.9, 0.5)])
        return [image.tobytes() for batch in loader for image in batch.images]

    by_rank = [images(Repeating(rank=rank, **{name: 3})) for rank in range(3)]
    assert len({image for own in by_rank for image in own}) == 72
    assert by_rank[0] == images(list(range(24)))


def test_sharding_twice_is_refused(rec_of):
    with pytest.raises(ValueError, match="shards by itself"):
        recio.Loader(rec_of(24), 8, sampler=Repeating(rank=1, world_size=2), shard="auto")


class TestPartialBatches:
    def job(self, path, batch_size, world_size, **options):
        options |= {"seed": 0, "threads": 1}
        return [recio.Loader(path, batch_size, shard=(rank, world_size), **options) for rank in range(world_size)]

    @settings(max_examples=150)
    @given(
        st.integers(1, 60), st.integers(1, 7), st.integers(1, 5), st.sampled_from([False, True, "blocks"]), st.data()
    )
    def test_no_filler_no_empty_batch_and_an_exact_resume(self, rec_of, count, batch_size, world_size, shuffle, data):
        path, steps = rec_of(count), -(-count // (batch_size * world_size))
        if count < steps * world_size:
            plural = "s" * (steps > 1)
            with pytest.raises(ValueError, match=f"partial.* {world_size} ranks in each of {steps} step{plural},"):
                self.job(path, batch_size, world_size, shuffle=shuffle)
            return
        stop, epochs, states = data.draw(st.integers(1, steps)), [], set()
        for loader in self.job(path, batch_size, world_size, shuffle=shuffle):
            epochs.append([])
            for step, batch in enumerate(loader, 1):
                assert (batch.pad, batch.mask.all(), 0 < len(batch.images) <= batch_size) == (0, True, True)
                epochs[-1].append(batch.labels.tolist())
                states |= {json.dumps(loader.state_dict())} if step == stop else set()
            assert len(epochs[-1]) == len(loader) == steps
        order = keys(recio.Loader(path, 9, shuffle=shuffle, seed=0))
        assert [sum(own, []) for own in epochs] == [order[rank::world_size] for rank in range(world_size)]  # noqa: RUF017

        [state] = map(json.loads, states)
        if stop < steps:
            for loader, own in zip(self.job(path, batch_size, world_size, shuffle=shuffle), epochs, strict=True):
                loader.load_state_dict(state)
                assert [batch.labels.tolist() for batch in loader] == own[stop:]
            assert state["position"] == sum(len(batch) for own in epochs for batch in own[:stop])

    def test_the_last_two_steps_share_the_remainder_however_far_ahead_they_are_planned(self, rec_of):
        for steps in (127, 128, 129):
            sizes = [[len(batch.keys) for batch in loader] for loader in self.job(rec_of(steps * 12 + 1), 4, 3)]
            assert sizes == [[4] * (steps - 1) + [2, last] for last in (3, 2, 2)]

    def test_too_few_records_after_a_resume_lose_no_position(self, rec_of):
        [loader, _] = self.job(rec_of(9), 4, 2)
        loader.load_state_dict(state := loader.state_dict() | {"position": 8})
        with pytest.raises(ValueError, match="has 1 to give"):
            list(loader)
        assert loader.state_dict() == state

    def test_pk_batches_are_never_split(self, tmp_path):
        path = write_rec(tmp_path / "a.rec", [jpeg(0)] * 12, np.arange(12) // 2)
        assert [len(list(loader)) for loader in self.job(path, 4, 3, sampler=samplers.PK(2, 2))] == [1, 1, 1]
        uneven = self.job(path, 4, 2, sampler=samplers.PK(2, 2))
        assert [[batch.mask.tolist() for batch in loader] for loader in uneven] == [[[True] * 4]] * 2
        with pytest.raises(ValueError, match="leaves no step"):
            self.job(path, 4, 4, sampler=samplers.PK(2, 2))
