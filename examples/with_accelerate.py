"""recio's Accelerator prepares the loaders, saves their state, and gathers each record's result once.

accelerate launch examples/with_accelerate.py DIGITS_FOLDER CHECKPOINT_FOLDER [CHECKPOINT_TO_RESUME]
"""

import sys
from pathlib import Path

import torch
from torch_distributed import NORMALIZE, new_model

import recio
from recio import transforms as T
from recio.huggingface import Accelerator


def main(data: Path, checkpoints: Path, resume_from: Path | None = None) -> None:
    accelerator, model = Accelerator(), new_model()
    options = {"color": "gray", "framework": "torch"}
    train = recio.Loader(data / "train.rec", 32, transform=[T.RandomCrop(16, 1), NORMALIZE], shuffle=True, **options)
    val = recio.Loader(data / "val.rec", 6, transform=[NORMALIZE], **options)
    model, optimizer, train, val = accelerator.prepare(model, torch.optim.Adam(model.parameters(), 3e-3), train, val)
    if resume_from:
        accelerator.load_state(resume_from)

    for epoch in range(train.state_dict()["epoch"], 3):
        for step, (images, labels) in enumerate(train, 1):
            optimizer.zero_grad()
            accelerator.backward(torch.nn.functional.cross_entropy(model(images), labels))
            optimizer.step()
            if step == 20:
                accelerator.save_state(checkpoints / f"within-epoch-{epoch}")
    accelerator.save_state(checkpoints / "final")

    with torch.no_grad():
        hits = torch.cat([accelerator.gather_for_metrics(model(images).argmax(1) == labels) for images, labels in val])
    accelerator.print(f"{hits.sum()} of {len(hits)} correct")
    accelerator.end_training()


if __name__ == "__main__":
    main(*map(Path, sys.argv[1:]))
