"""timm's training recipe with MixUp and CutMix: `python examples/timm_recipe.py DIGITS_FOLDER`."""

import sys
from pathlib import Path

import numpy as np
import timm.data
import torch
from timm.loss import SoftTargetCrossEntropy
from torch import nn

import recio

EPOCHS = 10


def main(data: Path) -> None:
    torch.manual_seed(0)
    np.random.seed(0)  # Mixup draws from it
    train_transform = timm.data.create_transform(
        16,
        is_training=True,
        scale=(0.8, 1),
        hflip=0,  # digits have a direction
        auto_augment="rand-m5-mstd0.5-inc1",
        interpolation="random",
        re_prob=0.25,
        re_mode="pixel",
    )
    train = recio.Loader(
        data / "train.rec", 32, transform=train_transform, shuffle=True, last_batch="drop", framework="torch"
    )  # with a GPU: device="cuda"
    val_transform = timm.data.create_transform(16, crop_pct=1.0)
    val = recio.Loader(data / "val.rec", 100, transform=val_transform, framework="torch")
    print(train.describe())

    mixup = timm.data.Mixup(mixup_alpha=0.2, cutmix_alpha=1.0, num_classes=10)
    model = nn.Sequential(nn.Conv2d(3, 32, 5, stride=2), nn.ReLU(), nn.Flatten(), nn.Linear(32 * 6 * 6, 10))
    optimizer = torch.optim.Adam(model.parameters(), 1e-3)
    for _ in range(EPOCHS):
        for batch in train:
            images, targets = mixup(batch.images, batch.labels)
            optimizer.zero_grad()
            SoftTargetCrossEntropy()(model(images), targets).backward()
            optimizer.step()

    correct = sum(int((model(images).argmax(1) == labels).sum()) for images, labels in val)
    print(f"{correct} of {len(val.dataset)} correct")


if __name__ == "__main__":
    main(Path(sys.argv[1]))
