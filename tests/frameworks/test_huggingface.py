"""What recio.huggingface does beyond the examples."""

import inspect
import itertools
import json
import sys

import pytest
import torch
import transformers

import recio
from recio.huggingface import Accelerator, Trainer
from tests.frameworks.jobs import run, torchrun
from tests.helpers import jpeg, numbered_rec, write_rec


@pytest.fixture(scope="module")
def rec37(tmp_path_factory):
    return numbered_rec(tmp_path_factory.mktemp("rec37"), 37)


def prepared(path, batch_size=8, **options):
    accelerator = Accelerator(cpu=True)
    return accelerator, accelerator.prepare(recio.Loader(path, batch_size, framework="torch", seed=0, **options))


def labels_of(batches):
    return [label for batch in batches for label in batch.labels.tolist()]


def test_the_names_that_it_adds():
    assert recio.huggingface.__all__ == ["Accelerator", "Trainer"]
    added = {
        name + str(list(inspect.signature(getattr(kind, name)).parameters))
        for kind in (Accelerator, Trainer)
        for name in vars(kind)
        if name[0] != "_" and not hasattr(kind.__base__, name)
    }
    assert added == {"model_inputs['self', 'batch']"}


def test_three_processes_gather_what_one_would(tmp_path):
    images = [jpeg(seed) for seed in range(38)]
    images[7] = b"not an image"
    (tmp_path / "job.py").write_text(
        """
import json, sys, recio
from recio.huggingface import Accelerator
accelerator, found = Accelerator(cpu=True), {}
for last_batch, size, even in [("pad", 6, True), ("pad", 6, False), ("pad", 16, True), ("partial", 6, True)]:
    accelerator.even_batches = even
    loader = recio.Loader(sys.argv[1], size, last_batch=last_batch, framework="torch", on_error="skip")
    tensors, objects, scalars, sizes = [], [], set(), set()
    for batch in accelerator.prepare(loader):
        nested = accelerator.gather_for_metrics({"pair": (batch.labels, batch.images)})
        assert len(nested["pair"][0]) == len(nested["pair"][1])
        tensors += nested["pair"][0].tolist()
        objects += accelerator.gather_for_metrics(batch.keys.tolist())
        scalars.add(len(accelerator.gather_for_metrics(batch.labels.sum())))
        sizes.add(len(batch.labels))
    found[f"{last_batch} {size} {even}"] = [tensors, objects, list(scalars), sorted(sizes)]
accelerator.print(json.dumps(found))
accelerator.end_training()
"""
    )
    found = json.loads(run(*torchrun(3, tmp_path / "job.py", write_rec(tmp_path / "a.rec", images))).splitlines()[-1])
    for tensors, objects, scalars, _ in found.values():
        assert (sorted(tensors), objects, scalars) == ([*range(7), *range(8, 38)], tensors, [3])
        assert tensors[:7] == list(range(7))
    assert [sizes for *_, sizes in found.values()] == [[6], [1, 6], [16], [3, 4, 6]]


def test_one_process_gets_no_filler_and_a_gradient_step_at_the_end(rec37):
    accelerator, loader = prepared(rec37)
    ends = [(len(batch.labels), accelerator.gradient_state.end_of_dataloader) for batch in loader]
    assert ends == [(8, False)] * 4 + [(5, True)]
    next(iter(loader))
    assert not accelerator.gradient_state.in_dataloader


@pytest.mark.parametrize("loads", [False, True])
@pytest.mark.parametrize("steps", [0, 2, 5])
def test_skipping_batches_agrees_with_a_loaded_state(rec37, tmp_path, loads, steps):
    accelerator, loader = prepared(rec37, shuffle=True)
    expected = labels_of(itertools.chain(loader, loader))
    accelerator, loader = prepared(rec37, shuffle=True)
    seen = labels_of(itertools.islice(loader, steps))
    accelerator.save_state(tmp_path)

    accelerator, loader = prepared(rec37, shuffle=True)
    if loads:
        accelerator.load_state(tmp_path)
    rest = accelerator.skip_first_batches(loader, steps)
    assert len(rest) == 5 - steps
    assert seen + labels_of(rest) + labels_of(loader) == expected


def test_a_checkpoint_opens_with_other_loaders_unless_one_would_not_resume(rec37, tmp_path):
    accelerator, val = prepared(rec37)
    next(iter(val))
    accelerator.save_state(tmp_path)
    accelerator, val = prepared(rec37)
    accelerator.load_state(tmp_path)
    assert labels_of(val) == list(range(37))
    accelerator, _kept = prepared(rec37, shuffle=True)
    with pytest.raises(recio.RecioError, match=r"no state for.*prepare it after load_state"):
        accelerator.load_state(tmp_path)


def test_uneven_last_batches_are_gathered_and_too_few_records_are_repeated(tmp_path):
    (tmp_path / "job.py").write_text(
        """
import json, sys, recio
from recio.huggingface import Accelerator
accelerator, found = Accelerator(cpu=True), []
for path, gather in zip(sys.argv[1:], [accelerator.gather, accelerator.gather_for_metrics]):
    loader = accelerator.prepare(recio.Loader(path, 6, shuffle=True, framework="torch"))
    found.append(sorted(label for _, labels in loader for label in gather(labels).tolist()))
accelerator.print(json.dumps(found))
accelerator.end_training()
"""
    )
    paths = [write_rec(tmp_path / f"{count}.rec", [jpeg(0)] * count) for count in (37, 1)]
    assert json.loads(run(*torchrun(2, tmp_path / "job.py", *paths)).splitlines()[-1]) == [list(range(37)), [0]]


def test_trainer_seeds_a_loader_that_has_no_seed(rec37, tmp_path):
    def order(own_seed=None, **seeds):
        arguments = transformers.TrainingArguments(tmp_path, use_cpu=True, **seeds)
        torch.seed()
        loader = recio.Loader(rec37, 8, shuffle=True, seed=own_seed, framework="torch")
        trainer = Trainer(torch.nn.Linear(1, 1), arguments, transformers.DefaultDataCollator(), loader)
        return [label for inputs in trainer.get_train_dataloader() for label in inputs["labels"].tolist()]

    assert order(seed=1) == order(seed=2, data_seed=1) == order(1) != order(seed=2)


def test_mistakes(rec37, tmp_path):
    with pytest.raises(ValueError, match='framework="torch"'):
        Accelerator(cpu=True).prepare(recio.Loader(rec37, 8))
    arguments = transformers.TrainingArguments(tmp_path, use_cpu=True)
    with pytest.raises(ValueError, match=r"per_device_eval_batch_size.* 8"):
        Trainer(torch.nn.Linear(1, 1), arguments).evaluate(recio.Loader(rec37, 5, framework="torch"))
    with pytest.raises(ValueError, match="data_collator would not be used"):
        Trainer(torch.nn.Linear(1, 1), arguments, list).get_test_dataloader(recio.Loader(rec37, 8, framework="torch"))


def test_trainer_takes_other_input_names_and_several_sets(rec37, tmp_path):
    class Echo(torch.nn.Module):
        def forward(self, x, labels):
            return labels.float().mean(), x.flatten(1)[:, :1].float()

    class Renaming(Trainer):
        def model_inputs(self, batch):
            return {"x": batch.images, "labels": batch.labels}

    loader = recio.Loader(rec37, 8, framework="torch")
    plain = [{"x": torch.zeros(2), "labels": 3}] * 9
    arguments = transformers.TrainingArguments(tmp_path, use_cpu=True, disable_tqdm=True)
    trainer = Renaming(Echo(), arguments, eval_dataset={"ours": loader, "theirs": plain})
    metrics = trainer.evaluate()
    assert (metrics["eval_ours_loss"], metrics["eval_theirs_loss"]) == (18, 3)
    assert trainer.predict(loader).label_ids.tolist() == list(range(37))


@pytest.mark.parametrize(("library", "version"), [("transformers", "4.56.2"), ("accelerate", "1.8.1")])
def test_an_old_library_is_refused_at_once(rec37, tmp_path, monkeypatch, library, version):
    arguments, loader = (
        transformers.TrainingArguments(tmp_path, use_cpu=True),
        recio.Loader(rec37, 8, framework="torch"),
    )
    trainer = Trainer(torch.nn.Linear(1, 1), arguments, train_dataset=loader)
    # transformers may since have put another object into sys.modules.
    holder = {"transformers": "_trainer", "accelerate": "_prepared"}[library]
    monkeypatch.setattr(getattr(sys.modules[f"recio.huggingface.{holder}"], library), "__version__", version)
    with pytest.raises(recio.RecioError, match=f"needs {library} .* this is {version}"):
        trainer.get_train_dataloader()
