"""From COCO's JSON to a trained detector: `python examples/detection.py SHAPES_FOLDER`.

Each cell of a grid predicts the class and the box of the object that lies over it.
"""

import sys
from pathlib import Path

import torch
from torch import nn
from torch.nn import functional as F
from torchvision.ops import box_iou, nms

import recio
from recio import transforms as T

EPOCHS, SIDE, GRID, BACKGROUND = 10, 64, 8, 2
FINISH = [T.Letterbox(SIDE), T.Normalize(0.45, 0.25)]
TRAIN = [T.RandomZoomOut(114, (1, 1.3)), T.RandomIoUCrop(0.7), T.RandomHorizontalFlip(), *FINISH]
CELLS = (torch.cartesian_prod(torch.arange(GRID), torch.arange(GRID)).flip(1) + 0.5) / GRID  # their x and y


def open_split(folder: Path, transform: list[object], shuffle: bool) -> recio.Loader:
    dataset = recio.pack(
        folder / "instances.json", folder / "boxes.rec", root=folder / "images", force=True, quiet=True
    )
    return recio.Loader(dataset, 16, transform=transform, shuffle=shuffle, framework="torch")


def predict(model: nn.Module, images: torch.Tensor) -> tuple[torch.Tensor, torch.Tensor]:
    """Each cell's scores and box."""
    output = model(images).flatten(2).mT
    return output[..., 4:], CELLS.repeat(1, 2) + output[..., :4] / 4


def loss(scores: torch.Tensor, boxes: torch.Tensor, labels: torch.Tensor) -> torch.Tensor:
    """A row of `labels` is a class and its corners as fractions. Unused rows are -1, and so cover no cell."""
    cells, corners = CELLS[:, None], labels[:, None, :, 1:5]
    is_covered, which = ((corners[..., :2] < cells) & (cells < corners[..., 2:])).all(3).max(2)
    wanted = labels.take_along_dim(which[..., None], 1)
    classes = torch.where(is_covered, wanted[..., 0].long(), BACKGROUND)
    return F.cross_entropy(scores.mT, classes) + 10 * F.l1_loss(boxes[is_covered], wanted[is_covered][:, 1:5])


@torch.no_grad()
def evaluate(model: nn.Module, loader: recio.Loader) -> None:
    correct = total = 0
    for batch in loader:
        for scores, boxes, labels, count in zip(
            *predict(model, batch.images), batch.labels, batch.lengths, strict=True
        ):
            confidence, classes = scores.softmax(1)[:, :BACKGROUND].max(1)
            best, objects = nms(boxes, confidence, 0.3)[:count], labels[:count]
            hits = (box_iou(objects[:, 1:5], boxes[best]) > 0.5) & (objects[:, :1] == classes[best])
            correct, total = correct + int(hits.any(1).sum()), total + int(count)
    print(f"objects: {correct} of {total} correct")


def main(data: Path) -> None:
    torch.manual_seed(0)
    layers = []
    for before, after, stride in ((3, 16, 2), (16, 32, 2), (32, 32, 2), (32, 32, 1), (32, 32, 1)):
        layers += [nn.Conv2d(before, after, 3, stride, 1), nn.BatchNorm2d(after), nn.ReLU()]
    model = nn.Sequential(*layers, nn.Conv2d(32, 4 + BACKGROUND + 1, 1))
    optimizer, loader = torch.optim.Adam(model.parameters(), 5e-3), open_split(data / "train", TRAIN, shuffle=True)
    for _ in range(EPOCHS):
        for images, labels in loader:
            optimizer.zero_grad()
            loss(*predict(model, images), labels).backward()
            optimizer.step()
    evaluate(model.eval(), open_split(data / "val", FINISH, shuffle=False))


if __name__ == "__main__":
    main(Path(sys.argv[1]))
