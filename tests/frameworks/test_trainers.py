"""Lightning, Accelerate and Trainer train, evaluate and resume, and score as one process does."""

import re

import lightning
import pytest
import torch
from safetensors.torch import load_file
from transformers import ConvNextForImageClassification

import recio
from examples.torch_distributed import NORMALIZE, evaluate, new_model
from recio import transforms as T
from tests.frameworks.jobs import assert_same_weights, launched, run, score
from tests.helpers import jpeg, write_rec


def figure(name, output):
    return float(re.search(rf"correct, {name} ([\d.]+)", output)[1])


def score_alone(weights, data):
    model = new_model()
    model.load_state_dict({name.removeprefix("model."): value for name, value in weights.items()})
    correct, total = evaluate(model, data / "val.rec")
    assert (total, correct > 27) == (37, True)
    return correct, total


@pytest.mark.parametrize(("ranks", "steps"), [(1, [60, 45]), (2, [30])])  # 45 is an epoch's last batch
def test_lightning(digits37, tmp_path, ranks, steps):
    def train(name, *options):
        output = run("examples/with_lightning.py", digits37, tmp_path / name, "--devices", ranks, *options)
        return output, torch.load(tmp_path / name / "final.ckpt")["state_dict"]

    output, weights = train("whole")
    assert score(output) == score_alone(weights, digits37)
    assert figure("accuracy", output) == pytest.approx(score(output)[0] / 37, abs=1e-6)
    for step in steps:
        assert_same_weights(train(f"from-{step}", "--resume", tmp_path / f"whole/step={step}.ckpt")[1], weights)
        assert not (tmp_path / f"from-{step}/step=15.ckpt").exists()


@pytest.mark.filterwarnings("ignore::UserWarning", "ignore::FutureWarning")  # Lightning's advice
def test_lightning_tests_and_predicts(digits37):
    class Echo(lightning.LightningModule):
        def test_step(self, batch):
            self.log("mean", batch.labels.float().mean())

        def predict_step(self, batch):
            return batch.labels

    loader = recio.Loader(digits37 / "val.rec", 16, framework="torch")
    trainer = lightning.Trainer(accelerator="cpu", logger=False, enable_progress_bar=False)
    assert trainer.test(Echo(), loader, verbose=False) == [{"mean": pytest.approx(loader.dataset.labels.mean())}]
    assert torch.cat(trainer.predict(Echo(), loader)).tolist() == loader.dataset.labels.tolist()


@pytest.mark.parametrize("ranks", [1, 2])
def test_accelerate(digits37, tmp_path, monkeypatch, ranks):
    def train(name, *checkpoint):
        output = run(*launched(ranks, "examples/with_accelerate.py", digits37, tmp_path / name, *checkpoint))
        return output, load_file(tmp_path / name / "final/model.safetensors")

    monkeypatch.setenv("ACCELERATE_USE_CPU", "true")
    output, weights = train("whole")
    assert score(output) == score_alone(weights, digits37)
    assert_same_weights(train("resumed", tmp_path / "whole/within-epoch-1")[1], weights)
    assert not (tmp_path / "resumed/within-epoch-0").exists()


@pytest.mark.parametrize("ranks", [1, 2])
def test_trainer(digits37, tmp_path, ranks):
    def train(name, *checkpoint):
        output = run(*launched(ranks, "examples/with_trainer.py", digits37, tmp_path / name, *checkpoint))
        return output, load_file(tmp_path / name / "final/model.safetensors")

    output, weights = train("whole")
    [(images, labels)] = recio.Loader(digits37 / "val.rec", 37, transform=[NORMALIZE], color="gray", framework="torch")
    alone = ConvNextForImageClassification.from_pretrained(tmp_path / "whole/final")(images, labels=labels)
    assert score(output) == (int((alone.logits.argmax(1) == labels).sum()), 37)
    assert figure("loss", output) == pytest.approx(alone.loss.item(), abs=2e-6)
    assert score(output)[0] > 15
    assert_same_weights(train("resumed", tmp_path / "whole/checkpoint-60")[1], weights)
    assert not (tmp_path / "resumed/checkpoint-30").exists()


@pytest.mark.filterwarnings("ignore::UserWarning", "ignore::FutureWarning")
def test_lightning_cycles_a_short_loader_through_new_draws(tmp_path):
    class Watching(lightning.LightningModule):
        def training_step(self, batch):
            seen.extend(image.numpy().tobytes() for image in batch["few"].images)

        def configure_optimizers(self): ...

    seen, steps = [], [T.RandomResizedCrop(16), T.ColorJitter(0.9, 0.9)]
    loaders = {
        name: recio.Loader(
            write_rec(tmp_path / f"{name}.rec", [jpeg(0)] * count), 2, transform=steps, framework="torch"
        )
        for name, count in (("few", 6), ("many", 20))
    }
    quiet = dict.fromkeys(("logger", "enable_checkpointing", "enable_progress_bar"), False)
    lightning.Trainer(accelerator="cpu", max_epochs=6, **quiet).fit(Watching(), loaders)
    assert len(set(seen)) == len(seen) == 120
