"""From folders of images and masks to a trained network: `python examples/segmentation.py SHAPES_FOLDER`."""

import sys
from pathlib import Path

import torch
from torch import nn
from torch.nn import functional as F

import recio
from recio import transforms as T

EPOCHS = 4
IGNORED = 255  # what padding gets, unless `label_fill` says otherwise
NORMALIZE = T.Normalize(0.45, 0.25)
TRAIN = [
    T.ScaleJitter(72, (0.6, 1.5)),
    T.RandomRotation(15),
    T.RandomHorizontalFlip(),
    T.RandomCrop(48, pad_if_needed=True),
    T.ColorJitter(0.3, 0.3),  # which the masks skip
    NORMALIZE,
]


def open_split(folder: Path, transform: list[object], shuffle: bool) -> recio.Loader:
    dataset = recio.pack(
        folder / "images", folder / "masked.rec", segmentation=folder / "masks", force=True, quiet=True
    )
    return recio.Loader(dataset, 16, transform=transform, shuffle=shuffle, framework="torch")


def main(data: Path) -> None:
    torch.manual_seed(0)
    model = nn.Sequential(nn.Conv2d(3, 8, 3, padding=1), nn.ReLU(), nn.Conv2d(8, 3, 3, padding=1))
    optimizer, loader = torch.optim.Adam(model.parameters(), 1e-2), open_split(data / "train", TRAIN, shuffle=True)
    for _ in range(EPOCHS):
        for images, masks in loader:
            optimizer.zero_grad()
            F.cross_entropy(model(images), masks, ignore_index=IGNORED).backward()
            optimizer.step()

    correct = total = 0
    for images, masks in open_split(data / "val", [T.Letterbox(72), NORMALIZE], shuffle=False):
        found = model(images).argmax(1)
        counts = ((masks > 0) | (found > 0)) & (masks != IGNORED)  # the background would be too easy
        correct, total = correct + int((found == masks)[counts].sum()), total + int(counts.sum())
    print(f"objects' pixels: {correct} of {total} correct")


if __name__ == "__main__":
    main(Path(sys.argv[1]))
