"""The examples, as users run them."""

import contextlib
import pickle
import re
import subprocess
import sys
import time

import psutil
import pytest
import torch
from torchvision import datasets
from torchvision import transforms as V

import recio
from examples.torch_distributed import NORMALIZE, evaluate, new_model
from recio import transforms as T
from tests.frameworks.jobs import assert_same_weights, run, score, torchrun
from tests.helpers import GOLDEN, ROOT


def train_and_check(digits, ranks, checkpoint):
    correct, total = score(run(*torchrun(ranks, "examples/torch_distributed.py", digits, checkpoint)))
    model = new_model()
    model.load_state_dict(torch.load(checkpoint)["model"])
    assert (correct, total) == evaluate(model, digits / "val.rec")
    assert (total, correct > 0.85 * total) == (359, True)
    return model.state_dict()


def test_three_ranks_score_as_one_process(digits, tmp_path):
    train_and_check(digits, 3, tmp_path / "a.pt")


def test_a_killed_job_ends_with_the_same_weights(digits, tmp_path):
    checkpoint = tmp_path / "killed.pt"
    command = [sys.executable, *torchrun(2, "examples/torch_distributed.py", digits, checkpoint)]
    with subprocess.Popen(command, cwd=ROOT, stderr=subprocess.DEVNULL) as job:
        while job.poll() is None and not checkpoint.exists():
            time.sleep(0.002)
        for process in [*psutil.Process(job.pid).children(recursive=True), job]:
            with contextlib.suppress(psutil.NoSuchProcess):
                process.kill()
    assert torch.load(checkpoint)["loader"]["position"] > 0
    assert_same_weights(train_and_check(digits, 2, checkpoint), train_and_check(digits, 2, tmp_path / "unbroken.pt"))


def test_other_ranks_see_exactly_the_remaining_samples(digits, tmp_path):
    (tmp_path / "job.py").write_text(
        """
import itertools, json, pathlib, sys, recio, torch.distributed as dist
dist.init_process_group("gloo")
loader, state = recio.Loader(sys.argv[1], 16, shuffle=True, shard="auto"), pathlib.Path(sys.argv[2])
if resumes := state.exists():
    loader.load_state_dict(json.loads(state.read_text()))
keys, seen = [], [None] * dist.get_world_size()
for batch in itertools.islice(loader, None if resumes else 5):
    dist.barrier()
    keys += batch.keys.tolist()
dist.all_gather_object(seen, keys)
if dist.get_rank() == 0:
    state.write_text(json.dumps(loader.state_dict()))
    print(*sum(seen, []))
dist.destroy_process_group()
"""
    )
    first, rest = (
        run(*torchrun(ranks, tmp_path / "job.py", digits / "val.rec", tmp_path / "state")).split() for ranks in (2, 3)
    )
    assert (len(first), sorted(map(int, first + rest))) == (160, list(range(359)))


@pytest.mark.parametrize(("example", "count"), [("with_jax", 359), ("ctc", 1111)])
def test_it_learns(digits, example, count):
    correct, total = score(run(f"examples/{example}.py", digits))
    assert (total, correct > 0.85 * total) == (count, True)


def test_timms_recipe_learns_with_no_step_in_python(digits):
    output = run("examples/timm_recipe.py", digits)
    correct, total = score(output)
    assert (total, correct > 0.85 * total) == (359, True)
    assert ("C       RandAugment" in output, "Python" in output) == (True, False)


def test_multi_crop_learns_without_labels(digits):
    (before, _), (after, total) = map(score, run("examples/multi_crop.py", digits).splitlines())
    assert after > max(before + 0.05 * total, 0.85 * total)


@pytest.fixture(scope="module")
def shapes(tmp_path_factory):
    run("examples/shapes.py", folder := tmp_path_factory.mktemp("shapes"))
    return folder


def numbers_in(output):
    return list(map(float, re.findall(r"\d+\.\d+", output.splitlines()[-1])))


def test_segmentation(shapes):
    correct, total = score(run("examples/segmentation.py", shapes))
    assert correct > 0.85 * total > 50


def test_a_detector_is_scored_in_the_original_pixels(shapes):
    learnt, of_true_boxes = numbers_in(run("examples/detection.py", shapes))
    assert (learnt > 0.5, of_true_boxes) == (True, 1)


def test_text_to_image(shapes):
    output = run("examples/text_to_image.py", shapes)
    assert len(re.findall(r"\(\d+, \d+\): [1-9]\d+ records", output)) == 3
    assert numbers_in(output)[0] < 0.3


def test_super_resolution(shapes):
    learnt, bicubic = numbers_in(run("examples/super_resolution.py", shapes))
    assert learnt > bicubic + 1


def test_faces(tmp_path):
    faces = recio.RecordFile(GOLDEN / "face")
    (tmp_path / "lfw.bin").write_bytes(pickle.dumps(([faces[index].data for index in (0, 0, 0, 9)], [True, False])))
    output = run("examples/faces.py", GOLDEN / "face", tmp_path / "lfw.bin")
    assert re.search(r"10 faces of 4 identities.*\(10, 3, 112, 112\).*same 1.00, different -?0\.", output, re.DOTALL)


def test_a_model_learns_as_well_as_through_image_folder(digits):
    def accuracy(loader):
        return sum(accuracy_once(loader, seed) for seed in range(5)) / 5

    def accuracy_once(loader, seed):
        model = new_model()
        torch.manual_seed(seed)
        optimizer = torch.optim.Adam(model.parameters(), 3e-3)
        for _ in range(10):
            for images, labels in loader:
                optimizer.zero_grad()
                torch.nn.functional.cross_entropy(model(images), labels).backward()
                optimizer.step()
        return evaluate(model, digits / "val.rec")[0] / 359

    steps = [V.Grayscale(), V.RandomResizedCrop(16, (0.7, 1)), V.ToTensor(), V.Normalize(0.3, 0.35)]
    theirs = accuracy(
        torch.utils.data.DataLoader(datasets.ImageFolder(digits / "train", V.Compose(steps)), 32, shuffle=True)
    )
    steps = [T.RandomResizedCrop(16, (0.7, 1)), NORMALIZE]
    ours = accuracy(
        recio.Loader(
            digits / "train.rec", 32, transform=steps, color="gray", shuffle=True, framework="torch", prefetch=1
        )
    )
    print(f"accuracy: recio {ours:.3f}, ImageFolder {theirs:.3f}")
    assert ours > theirs - 0.01 > 0.9
