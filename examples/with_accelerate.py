"""Accelerate saves the loader once it is registered. The loader shards itself, so it is not passed to `prepare`.

accelerate launch examples/with_accelerate.py DIGITS_FOLDER CHECKPOINT_FOLDER [CHECKPOINT_TO_RESUME]
"""

import sys
from pathlib import Path

import torch
from accelerate import Accelerator
from torch_distributed import NORMALIZE, evaluate, new_model

import recio
from recio import transforms as T


def main(data: Path, checkpoints: Path, resume_from: Path | None = None) -> None:
    accelerator = Accelerator()
    model = new_model()
    model, optimizer = accelerator.prepare(model, torch.optim.Adam(model.parameters(), 3e-3))
    transform = [T.RandomCrop(16, padding=1), NORMALIZE]
    loader = recio.Loader(
        data / "train.rec", 32, transform=transform, color="gray", shuffle=True, shard="auto", framework="torch"
    )
    accelerator.register_for_checkpointing(loader)
    if resume_from:
        accelerator.load_state(resume_from)

    for epoch in range(loader.state_dict()["epoch"], 3):
        for step, batch in enumerate(loader, 1):
            batch = batch.to(accelerator.device)
            losses = torch.nn.functional.cross_entropy(model(batch.images), batch.labels, reduction="none")
            optimizer.zero_grad()
            accelerator.backward((losses * batch.mask).mean())
            optimizer.step()
            if step == 20:
                accelerator.save_state(checkpoints / f"within-epoch-{epoch}")
    accelerator.save_state(checkpoints / "final")
    accelerator.print("{} of {} correct".format(*evaluate(accelerator.unwrap_model(model).cpu(), data / "val.rec")))


if __name__ == "__main__":
    main(*map(Path, sys.argv[1:]))
