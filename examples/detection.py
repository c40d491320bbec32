"""A torchvision detector from a YOLO folder, scored in the original pixels: `python examples/detection.py SHAPES`.

It trains on images at their own sizes, and predicts on letterboxed ones. It needs pycocotools.
"""

import sys
from collections.abc import Callable
from pathlib import Path

import torch
from pycocotools.coco import COCO
from pycocotools.cocoeval import COCOeval
from torch import nn
from torchvision.models.detection import FCOS
from torchvision.models.detection.anchor_utils import AnchorGenerator
from torchvision.transforms import v2

import recio
from recio import transforms as T

EPOCHS, SIDE = 4, 96
TO_FLOATS = [v2.ToImage(), v2.ToDtype(torch.float32, scale=True)]


def score(folder: Path, predict: Callable[[recio.Batch], list[dict[str, torch.Tensor]]]) -> float:
    """COCO's average precision at an overlap of 0.5 to 0.95."""
    data, results = recio.read_yolo(folder / "data.yaml", split="val"), []
    for batch in recio.Loader(data, 16, transform=[T.Letterbox(SIDE), *TO_FLOATS], geometry=True, framework="torch"):
        for row, found in enumerate(predict(batch)):
            image_id, boxes = (
                int(Path(data.names[batch.indices[row]]).stem),
                batch.geometry.to_original(found["boxes"], row),
            )
            boxes[:, 2:] -= boxes[:, :2]
            for box, label, confidence in zip(boxes.tolist(), found["labels"], found["scores"], strict=True):
                results.append(
                    {"image_id": image_id, "category_id": int(label), "bbox": box, "score": float(confidence)}
                )
    truth = COCO(folder / "val" / "instances.json")
    evaluation = COCOeval(truth, truth.loadRes(results), "bbox")
    evaluation.evaluate()
    evaluation.accumulate()
    evaluation.summarize()
    return evaluation.stats[0]


def new_model(classes: int) -> FCOS:
    layers = []
    for before, stride in ((3, 2), (32, 2), (32, 2), (32, 1)):
        layers += [nn.Conv2d(before, 32, 3, stride, 1), nn.BatchNorm2d(32), nn.ReLU()]
    backbone = nn.Sequential(*layers)
    backbone.out_channels = 32
    anchors = AnchorGenerator(((8,),), ((1.0,),))
    return FCOS(backbone, 1 + classes, SIDE, SIDE, anchor_generator=anchors)


def main(folder: Path) -> None:
    torch.manual_seed(0)
    data = recio.read_yolo(folder / "data.yaml", split="train")
    steps = [T.RandomHorizontalFlip(), *TO_FLOATS]
    loader = recio.Loader(data, 8, transform=steps, stack=False, shuffle=True, framework="torch")
    optimizer = torch.optim.Adam((model := new_model(data.num_classes)).parameters(), 3e-3)
    for _ in range(EPOCHS):
        for batch in loader:
            optimizer.zero_grad()
            sum(model(batch.images, batch.targets()).values()).backward()
            optimizer.step()
    with torch.no_grad():
        learnt = score(folder, lambda batch: model.eval()(batch.images))
    ideal = score(folder, lambda batch: [each | {"scores": each["labels"]} for each in batch.targets()])
    print(f"average precision: {learnt:.3f}, and of the true boxes {ideal:.3f}")


if __name__ == "__main__":
    main(Path(sys.argv[1]))
