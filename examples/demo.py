"""From a folder of images to training batches: `python examples/demo.py [FOLDER]`.

Without a folder of class folders, it draws one.
"""

import random
import resource
import sys
import tempfile
import time
from pathlib import Path

from PIL import Image, ImageDraw

import recio
from recio import transforms as T

SHAPES = {"triangle": 3, "square": 4, "hexagon": 6}
IMAGES_PER_CLASS = 211


def draw_images(folder: Path) -> Path:
    rng = random.Random(0)
    for name, corners in SHAPES.items():
        (folder / name).mkdir(parents=True)
        for number in range(IMAGES_PER_CLASS):
            image = Image.new("RGB", (rng.randint(300, 500), rng.randint(300, 400)), tuple(rng.randbytes(3)))
            circle = (rng.randint(100, 200), rng.randint(100, 200), rng.randint(50, 100))
            ImageDraw.Draw(image).regular_polygon(circle, corners, rng.randint(0, 359), tuple(rng.randbytes(3)))
            image.save(folder / name / f"{number}.jpg", quality=90)
    return folder


def peak_resident_megabytes() -> float:
    return resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / (1e6 if sys.platform == "darwin" else 1e6 / 1024)


def main(scratch: Path) -> None:
    images = Path(sys.argv[1]) if len(sys.argv) > 1 else draw_images(scratch / "images")
    dataset = recio.pack(images, scratch / "demo.rec")
    print(f"packed {len(dataset):,} images in {dataset.num_classes:,} classes")

    transform = [T.RandomResizedCrop(224), T.RandomHorizontalFlip()]
    with recio.Loader(scratch / "demo.rec", batch_size=100, shuffle=True, transform=transform) as loader:
        print(f"the loader will stay within {loader.memory_bound / 1e6:.0f} MB")
        for epoch in range(5):
            start, seen = time.perf_counter(), 0
            for batch in loader:
                seen += int(batch.mask.sum())  # filler rows are not counted
            print(
                f"epoch {epoch}: {seen / (time.perf_counter() - start):,.0f} images/s, "
                f"{peak_resident_megabytes():.0f} MB resident, "
                f"last batch {loader.batch_size - batch.pad} real + {batch.pad} filler"
            )


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as folder:
        try:
            main(Path(folder))
        except recio.RecioError as error:
            sys.exit(str(error))
