"""Lightning takes the loaders as they are, and saves their state, so a run resumes exactly in mid-epoch.

python examples/with_lightning.py DIGITS_FOLDER CHECKPOINT_FOLDER [--resume CHECKPOINT] [--devices 2]
"""

import argparse
from pathlib import Path

import lightning
import torch
from lightning.pytorch.callbacks import ModelCheckpoint
from torch_distributed import NORMALIZE, new_model

import recio
from recio import transforms as T


class Classifier(lightning.LightningModule):
    def __init__(self) -> None:
        super().__init__()
        self.model = new_model()

    def training_step(self, batch: recio.Batch) -> torch.Tensor:
        images, labels = batch
        return torch.nn.functional.cross_entropy(self.model(images), labels)

    def validation_step(self, batch: recio.Batch) -> None:
        images, labels = batch
        hits = (self.model(images).argmax(1) == labels).float()
        # Lightning rounds the ranks' mean number of rows down, unless it is a float.
        self.log("accuracy", hits.mean(), sync_dist=True, batch_size=float(len(hits)))
        self.log_dict({"correct": hits.sum(), "images": float(len(hits))}, reduce_fx="sum", sync_dist=True)

    def configure_optimizers(self) -> torch.optim.Optimizer:
        return torch.optim.Adam(self.parameters(), 3e-3)


def main(data: Path, checkpoints: Path, resume: Path | None, devices: int) -> None:
    lightning.seed_everything(0)
    options = {"color": "gray", "shard": "auto", "framework": "torch"}
    train = recio.Loader(data / "train.rec", 32, transform=[T.RandomCrop(16, 1), NORMALIZE], shuffle=True, **options)
    val = recio.Loader(data / "val.rec", 6, transform=[NORMALIZE], **options)
    saving = ModelCheckpoint(checkpoints, "{step}", every_n_train_steps=15, save_top_k=-1)
    trainer = lightning.Trainer(
        max_epochs=3, devices=devices, callbacks=[saving], logger=False, enable_progress_bar=False
    )
    classifier = Classifier()
    trainer.fit(classifier, train, val, ckpt_path=resume)
    trainer.save_checkpoint(checkpoints / "final.ckpt")
    [metrics] = trainer.validate(classifier, val, verbose=False)
    trainer.print("{correct:.0f} of {images:.0f} correct, accuracy {accuracy:.6f}".format(**metrics))


if __name__ == "__main__":
    parser = argparse.ArgumentParser()
    parser.add_argument("data", type=Path)
    parser.add_argument("checkpoints", type=Path)
    parser.add_argument("--resume", type=Path)
    parser.add_argument("--devices", type=int, default=1)
    main(**vars(parser.parse_args()))
