"""Draws a small data set in the forms that people download: `python examples/shapes.py FOLDER`.

Each of train/ and val/ gets images/, Pascal VOC's palette PNGs in masks/, COCO's instances.json and YOLO's labels/. It
also gets the images with captions in captioned/, and pairs of two sizes in small/ and sharp/.
"""

import json
import random
import sys
from pathlib import Path

from PIL import Image, ImageDraw

CLASSES = {1: ("box", (220, 60, 50)), 2: ("ball", (50, 90, 220))}  # 0 is the background


def draw_scene(rng: random.Random) -> tuple[Image.Image, Image.Image, list[dict[str, object]]]:
    size = rng.randint(72, 96), rng.randint(48, 64)
    image, mask = Image.new("RGB", size, (90, rng.randint(100, 200), 90)), Image.new("P", size)
    mask.putpalette([0, 0, 0, *(level for _, color in CLASSES.values() for level in color)])
    objects = []
    for half in rng.sample([0, 1], rng.randint(0, 2)):  # so that they never overlap
        category, width, height = rng.choice(list(CLASSES)), rng.randint(18, 30), rng.randint(18, 30)
        left, top = half * size[0] // 2 + rng.randint(0, size[0] // 2 - width), rng.randint(0, size[1] - height)
        for target, fill in ((image, CLASSES[category][1]), (mask, category)):
            pen = ImageDraw.Draw(target)
            (pen.rectangle if category == 1 else pen.ellipse)((left, top, left + width - 1, top + height - 1), fill)
        objects.append({"category_id": category, "bbox": [left, top, width, height]})
    return image, mask, objects


def write_other_forms(folder: Path, stem: str, image: Image.Image, objects: list[dict[str, object]]) -> None:
    lines = []
    for each in objects:
        left, top, width, height = each["bbox"]
        shares = (
            (left + width / 2) / image.width,
            (top + height / 2) / image.height,
            width / image.width,
            height / image.height,
        )
        lines.append(" ".join(map(str, [each["category_id"] - 1, *shares])) + "\n")
    (folder / "labels" / f"{stem}.txt").write_text("".join(lines))
    image.save(folder / "captioned" / f"{stem}.png")
    things = " and ".join(f"a {CLASSES[each['category_id']][0]}" for each in objects) or "nothing"
    (folder / "captioned" / f"{stem}.txt").write_text(f"{things} on grass")
    sharp = image.crop((0, 0, image.width // 2 * 2, image.height // 2 * 2))
    sharp.save(folder / "sharp" / f"{stem}.png")
    sharp.reduce(2).save(folder / "small" / f"{stem}.png")


def write_split(folder: Path, count: int) -> None:
    rng, images, annotations = random.Random(folder.name), [], []
    for name in ("images", "masks", "labels", "captioned", "small", "sharp"):
        (folder / name).mkdir(parents=True, exist_ok=True)
    for number in range(count):
        image, mask, objects = draw_scene(rng)
        image.save(folder / "images" / f"{number:04}.jpg", quality=90)
        mask.save(folder / "masks" / f"{number:04}.png")
        images.append({"id": number, "file_name": f"{number:04}.jpg", "width": image.width, "height": image.height})
        write_other_forms(folder, f"{number:04}", image, objects)
        for each in objects:
            area = each["bbox"][2] * each["bbox"][3]
            annotations.append({"id": len(annotations) + 1, "image_id": number, "area": area, "iscrowd": 0, **each})
    categories = [{"id": id, "name": name} for id, (name, _) in CLASSES.items()]
    (folder / "instances.json").write_text(
        json.dumps({"images": images, "annotations": annotations, "categories": categories})
    )


if __name__ == "__main__":
    write_split(Path(sys.argv[1], "train"), 480)
    write_split(Path(sys.argv[1], "val"), 100)
    Path(sys.argv[1], "data.yaml").write_text("train: train/images\nval: val/images\nnames: [box, ball]\n")
