"""Lightning saves the loader's state in its checkpoints by itself, so a run resumes exactly in mid-epoch.

python examples/with_lightning.py DIGITS_FOLDER CHECKPOINT_FOLDER [CHECKPOINT_TO_RESUME]
"""

import sys
from pathlib import Path

import lightning
import torch
from lightning.pytorch.callbacks import ModelCheckpoint
from torch_distributed import NORMALIZE, evaluate, new_model

import recio
from recio import transforms as T


class Classifier(lightning.LightningModule):
    def __init__(self) -> None:
        super().__init__()
        self.model = new_model()

    def training_step(self, batch: recio.Batch) -> torch.Tensor:
        losses = torch.nn.functional.cross_entropy(self.model(batch.images), batch.labels, reduction="none")
        return (losses * batch.mask).mean()

    def configure_optimizers(self) -> torch.optim.Optimizer:
        return torch.optim.Adam(self.parameters(), 3e-3)


def main(data: Path, checkpoints: Path, resume_from: Path | None = None) -> None:
    transform = [T.RandomCrop(16, padding=1), NORMALIZE]
    loader = recio.Loader(
        data / "train.rec", 32, transform=transform, color="gray", shuffle=True, shard="auto", framework="torch"
    )
    saving = ModelCheckpoint(checkpoints, "{step}", every_n_train_steps=15, save_top_k=-1)
    trainer = lightning.Trainer(max_epochs=3, callbacks=[saving], logger=False, enable_progress_bar=False)
    classifier = Classifier()
    trainer.fit(classifier, loader, ckpt_path=resume_from)
    trainer.save_checkpoint(checkpoints / "final.ckpt")
    print("{} of {} correct".format(*evaluate(classifier.model.cpu(), data / "val.rec")))


if __name__ == "__main__":
    main(*map(Path, sys.argv[1:]))
