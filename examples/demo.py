"""From a folder of images to training batches: `python examples/demo.py [FOLDER]`.

Without a folder of class folders, it draws one. It ends with the speed beside a plain Pillow loop's.
"""

import io
import itertools
import math
import random
import resource
import sys
import tempfile
import time
from collections.abc import Iterator
from pathlib import Path

import numpy as np
from PIL import Image, ImageDraw, ImageOps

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


def with_pillow(dataset: recio.RecordFile) -> Iterator[np.ndarray]:
    """The same work as the loader's, for ever."""
    while True:
        image = Image.open(io.BytesIO(random.choice(dataset).data)).convert("RGB")
        width, height = image.size
        for _ in range(10):
            area, ratio = image.width * image.height * random.uniform(0.08, 1), (4 / 3) ** random.uniform(-1, 1)
            if area * ratio <= image.width**2 and area / ratio <= image.height**2:
                width, height = math.sqrt(area * ratio), math.sqrt(area / ratio)
                break
        left, top = random.uniform(0, image.width - width), random.uniform(0, image.height - height)
        image = image.resize((224, 224), Image.Resampling.BILINEAR, (left, top, left + width, top + height))
        yield np.asarray(ImageOps.mirror(image) if random.random() < 0.5 else image)


def rate(images: Iterator[np.ndarray]) -> float:
    next(images)
    start, count = time.perf_counter(), 0
    while (seconds := time.perf_counter() - start) < 1:
        count += next(images) is not None
    return count / seconds


def compare(dataset: recio.RecordFile, transform: list[object]) -> None:
    print(f"a plain Pillow loop:  {(plain := rate(with_pillow(dataset))):7,.0f} images/s")
    for name, threads in (("one thread:", 1), ("all CPUs:", None)):
        with recio.Loader(dataset, 32, shuffle=True, transform=transform, threads=threads) as loader:
            own = rate(image for _ in itertools.count() for batch in loader for image in batch.images)
        print(f"recio, on {name:11} {own:7,.0f} images/s, {own / plain:.1f} times that")


def main(scratch: Path) -> None:
    images = Path(sys.argv[1]) if len(sys.argv) > 1 else draw_images(scratch / "images")
    dataset = recio.pack(images, scratch / "demo.rec")
    print(f"packed images: {len(dataset):,}, classes: {dataset.num_classes:,}")

    transform = [T.RandomResizedCrop(224), T.RandomHorizontalFlip()]
    with recio.Loader(
        scratch / "demo.rec", batch_size=100, shuffle=True, last_batch="pad", transform=transform
    ) as loader:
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
    compare(dataset, transform)


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as folder:
        try:
            main(Path(folder))
        except recio.RecioError as error:
            sys.exit(str(error))
