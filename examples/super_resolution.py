"""Super-resolution from pairs: `python examples/super_resolution.py SHAPES_FOLDER`.

The images are the small pictures. The labels are the sharp ones, twice as large, with the same crop and flip.
"""

import sys
from pathlib import Path

import torch
from torch import nn
from torch.nn import functional as F

import recio
from recio import transforms as T

EPOCHS, SCALE = 8, 2
TO_FLOATS = T.Normalize(0, 1)


def open_split(folder: Path, batch_size: int, steps: list[object]) -> recio.Loader:
    pairs = recio.read_folder(folder / "small", paired=folder / "sharp")
    return recio.Loader(pairs, batch_size, transform=[*steps, TO_FLOATS], shuffle=True, framework="torch")


def enlarged(images: torch.Tensor) -> torch.Tensor:
    return F.interpolate(images, scale_factor=SCALE, mode="bicubic")


def main(folder: Path) -> None:
    torch.manual_seed(0)
    layers = nn.Conv2d(3, 32, 3, padding=1), nn.ReLU(), nn.Conv2d(32, 3 * SCALE**2, 3, padding=1)
    optimizer = torch.optim.Adam((model := nn.Sequential(*layers, nn.PixelShuffle(SCALE))).parameters(), 3e-3)
    loader = open_split(folder / "train", 8, [T.RandomCrop(20), T.RandomHorizontalFlip()])
    for _ in range(EPOCHS):
        for small, sharp in loader:
            optimizer.zero_grad()
            F.mse_loss(enlarged(small) + model(small - 0.5), sharp).backward()
            optimizer.step()
    [(small, sharp)] = open_split(folder / "val", 100, [T.CenterCrop(24)])
    results = enlarged(small) + model(small - 0.5).detach(), enlarged(small)
    learnt, plain = (-10 * F.mse_loss(each, sharp).log10() for each in results)
    print(f"PSNR: {learnt:.2f} dB, and of bicubic enlarging {plain:.2f} dB")


if __name__ == "__main__":
    main(Path(sys.argv[1]))
