"""DINO's multi-crop, at a digit's size: `python examples/multi_crop.py DIGITS_FOLDER`.

Without labels, a network learns to tell which large view each other view belongs to. It is scored by whether a
validation image's nearest training image shows the same digit.
"""

import sys
from pathlib import Path

import torch
from torch import nn
from torch.nn import functional as F

import recio
from recio import transforms as T

EPOCHS = 4
TEMPERATURE = 0.2
NORMALIZE = T.Normalize(0.3, 0.35)


def view(side: int, scale: tuple[float, float], blur: float, solarize: float = 0) -> list[object]:
    """For photographs, add a flip, and use sides of 224 and 96 with scales of (0.32, 1) and (0.05, 0.32)."""
    return [
        T.RandomResizedCrop(side, scale, interpolation="bicubic"),
        T.RandomApply([T.ColorJitter(0.4, 0.4, 0.2, 0.1)], 0.8),
        T.RandomGrayscale(0.2),
        T.RandomApply([T.GaussianBlur(3)], blur),
        T.RandomSolarize(128, solarize),
        NORMALIZE,
    ]


@torch.no_grad()
def embed(model: nn.Module, path: Path) -> tuple[torch.Tensor, torch.Tensor]:
    [(images, labels)] = recio.Loader(path, 2000, transform=[NORMALIZE], framework="torch")
    return F.normalize(model(images)), labels


def report(name: str, model: nn.Module, data: Path) -> None:
    (known, known_labels), (asked, labels) = embed(model, data / "train.rec"), embed(model, data / "val.rec")
    print(f"{name}: {int((known_labels[(asked @ known.T).argmax(1)] == labels).sum())} of {len(labels)} correct")


def main(data: Path) -> None:
    torch.manual_seed(0)
    views = T.Views([view(16, (0.7, 1), 1), view(16, (0.7, 1), 0.1, 0.2), *[view(12, (0.5, 0.7), 0.5)] * 4])
    loader = recio.Loader(data / "train.rec", 64, transform=[views], shuffle=True, last_batch="drop", framework="torch")

    layers = [nn.Conv2d(3, 32, 5, stride=2), nn.ReLU(), nn.Conv2d(32, 64, 3), nn.ReLU(), nn.AdaptiveMaxPool2d(1)]
    model = nn.Sequential(*layers, nn.Flatten(), nn.Linear(64, 16))
    optimizer = torch.optim.Adam(model.parameters(), 3e-3)
    report("untrained", model, data)
    for _ in range(EPOCHS):
        for batch in loader:
            first, *others = (F.normalize(model(images)) for images in batch.images)  # one tensor for each view
            optimizer.zero_grad()
            sum(F.cross_entropy(other @ first.T / TEMPERATURE, torch.arange(len(first))) for other in others).backward()
            optimizer.step()
    report("trained", model, data)


if __name__ == "__main__":
    main(Path(sys.argv[1]))
