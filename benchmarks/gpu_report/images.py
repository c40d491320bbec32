"""The report's data set, loose and packed, from the user's photographs or from drawn ones."""

import itertools
import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy as np
from PIL import Image

import recio
from benchmarks.gpu_report.settings import Settings

_SIZES = [(500, 375), (500, 333), (375, 500), (500, 375)]  # the commonest in ImageNet
_CLASSES = 4


def _draw(path: Path, seed: int) -> Path:
    """Noise at every scale, which makes a file about as large as one of ImageNet's, and so as slow to decode."""
    rng, (width, height) = np.random.default_rng(seed), _SIZES[seed % len(_SIZES)]
    pixels = np.full((height, width, 3), 128, np.float32)
    for shrink, contrast in ((100, 0.6), (20, 0.3), (5, 0.15), (2, 0.1), (1, 0.05)):
        noise = Image.fromarray(rng.integers(0, 256, (height // shrink, width // shrink, 3), np.uint8))
        pixels += contrast * (np.asarray(noise.resize((width, height), Image.Resampling.BICUBIC), np.float32) - 128)
    Image.fromarray(pixels.clip(0, 255).astype(np.uint8)).save(path, quality=95)
    return path


def main(settings: Settings, folder: Path | None = None) -> None:
    sizes, rec = settings.sizes, settings.job.rec
    if folder:
        found = (path for path in folder.rglob("*") if path.suffix.lower() in (".jpg", ".jpeg"))
        photos = sorted(itertools.islice(found, sizes.records))
    else:
        with ThreadPoolExecutor() as threads:
            photos = list(threads.map(lambda seed: _draw(settings.work / f"{seed}.jpg", seed), range(sizes.photos)))
    if not photos:
        sys.exit(f"{folder} holds no JPEGs")
    for number, photo in zip(range(sizes.records), itertools.cycle(photos)):
        link = rec.with_suffix("") / str(number % _CLASSES) / f"{number}.jpg"
        link.parent.mkdir(parents=True, exist_ok=True)
        link.symlink_to(photo)
    records = len(recio.pack(rec.with_suffix(""), rec, quiet=True))
    origin = f"from {folder}" if folder else "drawn"
    print(f"{records:,} records of {rec.stat().st_size / records / 1e3:.0f} kB, of {len(photos):,} images {origin}")


if __name__ == "__main__":
    main(Settings.of_this_part(), *map(Path, sys.argv[3:]))
