"""Data for the other examples: `python examples/digits.py FOLDER` packs scikit-learn's handwritten digits.

It writes train.rec and val.rec, and lines.rec, whose images are rows of one to four digits.
"""

import io
import sys
from pathlib import Path

import numpy as np
from PIL import Image
from sklearn.datasets import load_digits

import recio

VALIDATION_IMAGES = 359
LINE_DIGITS = 4


def main(folder: Path) -> None:
    digits = load_digits()
    rng = np.random.default_rng(0)
    images = (digits.images * 255 / 16).astype(np.uint8)
    for place, number in enumerate(rng.permutation(len(images))):
        path = folder / ("val" if place < VALIDATION_IMAGES else "train") / str(digits.target[number]) / f"{number}.jpg"
        path.parent.mkdir(parents=True, exist_ok=True)
        Image.fromarray(images[number]).resize((16, 16)).save(path, quality=95)
    for split in ("train", "val"):
        recio.pack(folder / split, folder / f"{split}.rec", force=True)

    with recio.RecordWriter(folder / "lines.rec", force=True) as writer:
        for _ in range(1111):
            chosen = rng.choice(len(images), rng.integers(1, LINE_DIGITS + 1))
            line = np.pad(np.hstack(images[chosen]), ((0, 0), (0, 8 * (LINE_DIGITS - len(chosen)))))
            Image.fromarray(line).save(encoded := io.BytesIO(), "PNG")
            writer.write(encoded.getvalue(), digits.target[chosen])


if __name__ == "__main__":
    main(Path(sys.argv[1]))
