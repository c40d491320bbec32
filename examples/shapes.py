"""Draws a small data set in the forms that people download: `python examples/shapes.py FOLDER`.

Each of train/ and val/ gets images/, Pascal VOC's palette PNGs in masks/, and COCO's instances.json.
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


def write_split(folder: Path, count: int) -> None:
    rng, images, annotations = random.Random(folder.name), [], []
    for name in ("images", "masks"):
        (folder / name).mkdir(parents=True, exist_ok=True)
    for number in range(count):
        image, mask, objects = draw_scene(rng)
        image.save(folder / "images" / f"{number:04}.jpg", quality=90)
        mask.save(folder / "masks" / f"{number:04}.png")
        images.append({"id": number, "file_name": f"{number:04}.jpg", "width": image.width, "height": image.height})
        annotations += [{"image_id": number, **each} for each in objects]
    categories = [{"id": id, "name": name} for id, (name, _) in CLASSES.items()]
    (folder / "instances.json").write_text(
        json.dumps({"images": images, "annotations": annotations, "categories": categories})
    )


if __name__ == "__main__":
    write_split(Path(sys.argv[1], "train"), 480)
    write_split(Path(sys.argv[1], "val"), 100)
