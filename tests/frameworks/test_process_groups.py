"""Two ranks with a process group split one order, or are refused. One job tries all cases, each on data of its own."""

import json

import pytest

from tests.frameworks.jobs import run, torchrun
from tests.helpers import jpeg, write_rec

JOB = """
import json, pathlib, sys, recio, torch, torch.distributed as dist
from torch.utils import data
folder = pathlib.Path(sys.argv[1])
early = recio.Loader(folder / "0.rec", 4, shuffle=True, shard="auto")
next(iter(early))
dist.init_process_group("gloo")
rank = dist.get_rank()

def epoch(loader):
    return [key for batch in loader for key in batch.keys.tolist()]

def made_before_the_group(new):
    return [epoch(early)]

def unseeded(new):
    loader = new()
    return [epoch(loader), epoch(loader), epoch(new())]

def looks_on(looking):
    def case(new):
        loader, epochs = new(), []
        for _ in range(3):
            if rank == looking:
                next(iter(loader))
            dist.barrier()
            epochs.append(epoch(loader))
        return epochs
    return case

def a_loader_on_one_rank(new):
    if rank == 1:
        next(iter(new()))
    return [epoch(new()), epoch(new())]

def a_pass_on_one_rank(announces):
    def case(new):
        loader, epochs = new(), []
        if rank == 0:
            epoch(loader)
        dist.barrier()
        for number in range(3 if announces else 1):
            if announces:
                loader.set_epoch(number)
            epochs.append(epoch(loader))
        return epochs
    return case

def other_epochs(new):
    loader = new()
    loader.set_epoch(rank)
    return [epoch(loader)]

def with_sampler(make, **options):
    def case(new):
        loader = new(shuffle=False, sampler=make(range(len(new().dataset))), **options)
        return [epoch(loader), epoch(loader)]
    return case

def own_generator(positions):
    return data.RandomSampler(positions, generator=torch.Generator().manual_seed(rank))

cases = {
    "made before the group": made_before_the_group,
    "unseeded": unseeded,
    "unseeded again": unseeded,
    "looks on rank 0": looks_on(0),
    "looks on rank 1": looks_on(1),
    "a loader on one rank": a_loader_on_one_rank,
    "RandomSampler": with_sampler(data.RandomSampler),
    "SubsetRandomSampler": with_sampler(data.SubsetRandomSampler),
    "DistributedSampler": with_sampler(data.DistributedSampler, shard=None),
    "other seeds": lambda new: [epoch(new(seed=rank))],
    "other epochs": other_epochs,
    "a pass on one rank": a_pass_on_one_rank(False),
    "a pass on one rank, and set_epoch": a_pass_on_one_rank(True),
    "other generators": with_sampler(own_generator),
}
found = {}
for number, (name, case) in enumerate(cases.items()):
    torch.manual_seed(42 + rank)  # as timm does
    def new(**options):
        return recio.Loader(folder / f"{number}.rec", 4, **{"shuffle": True, "shard": "auto"} | options)
    try:
        found[name] = case(new)
    except recio.RecioError as error:
        found[name] = str(error)
    dist.barrier()
(folder / f"{rank}.json").write_text(json.dumps(found))
dist.destroy_process_group()
"""
RECORDS = 36
REFUSED = ["other seeds", "other epochs", "a pass on one rank", "other generators"]


def outcomes_in(folder):
    run(*torchrun(2, folder / "job.py", folder))
    first, second = (json.loads((folder / f"{rank}.json").read_text()) for rank in range(2))
    return {name: (first[name], second[name]) for name in first}


@pytest.fixture(scope="module")
def runs(tmp_path_factory):
    folder = tmp_path_factory.mktemp("job")
    (folder / "job.py").write_text(JOB)
    for number in range(14):
        write_rec(folder / f"{number}.rec", [jpeg(0) + bytes(4 * number)] * RECORDS)
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("GLOO_SOCKET_IFNAME", "lo")
        return outcomes_in(folder), outcomes_in(folder)


def test_each_epoch_has_each_record_once_and_an_order_of_its_own(runs):
    shared = {name: ranks for name, ranks in runs[0].items() if name not in REFUSED}
    assert len(shared) == 10
    for name, (first, second) in shared.items():
        assert [sorted(a + b) for a, b in zip(first, second, strict=True)] == [list(range(RECORDS))] * len(first), name
        assert len(set(map(tuple, first))) == len(first), name


def test_rank_0s_generator_decides(runs):
    assert runs[0]["unseeded"] == runs[1]["unseeded"] == runs[0]["unseeded again"]


@pytest.mark.parametrize("name", REFUSED)
def test_ranks_that_differ_are_refused(runs, name):
    assert any("repeat some records and miss others" in outcome for outcome in runs[0][name])
