"""The masks of `segmentation`, and the check that a loader does that recipe's work on an image of stripes."""

import math
from collections.abc import Callable
from pathlib import Path

import numpy as np
from PIL import Image, ImageFilter

from benchmarks import pixels, stripes
from benchmarks.pixels import WrongPixelsError
from benchmarks.workloads import IGNORED, SEGMENTATION_SIDES, Epochs, Job

_LEVELS_PER_CLASS = 80  # the stripes fall into classes 1 and 2, and their border lies on the border between those
_WRONG_SHARE = 0.1  # torch's nearest is up to a pixel off, and the narrowest stripes are 13 pixels wide


def draw(image: Path, mask: Path, blur: int) -> None:
    """A palette PNG of a few large regions, as Pascal VOC's are: the image's blurred brightness, in four steps."""
    with Image.open(image) as source:
        blurred = np.asarray(source.convert("L").filter(ImageFilter.BoxBlur(blur)))
    (ids := Image.fromarray(blurred // _LEVELS_PER_CLASS)).putpalette(bytes(range(256)) * 3)
    ids.save(mask)


def jobs(job: Job) -> list[Job]:
    """What the check loads."""
    return [job]


def find_fault(open_loader: Callable[[Job], Epochs], job: Job) -> str | None:
    """The first thing that is wrong with a loader's output, if any."""
    try:
        found = [
            _read(image, mask)
            for images, masks in open_loader(job)()
            for image, mask in zip(pixels.unbatch(images, job.side, False), np.asarray(masks), strict=True)
        ]
    except WrongPixelsError as error:
        return str(error)
    if len(found) != len(job.files()):
        return f"an epoch has {len(found)} images, not {len(job.files())}"
    (low, high), (sides, flips) = SEGMENTATION_SIDES, np.mean(found, axis=0)
    margin = pixels.SIGMAS / math.sqrt(len(found))
    if abs(sides - (low + high) / 2) > margin * (high - low) / math.sqrt(12):
        return f"the mean shorter side is {sides:.0f}, not {(low + high) / 2:.0f}"
    return f"{flips:.0%} of the images are flipped, not 50%" if abs(flips - 0.5) > margin / 2 else None


def _read(image: np.ndarray, mask: np.ndarray) -> tuple[float, bool]:
    """The shorter side that the image was resized to, and whether it was flipped."""
    brightness = image @ np.float32([0.299, 0.587, 0.114])
    expected = np.where(brightness < 1, IGNORED, brightness // _LEVELS_PER_CLASS)
    if mask.shape != expected.shape or (mask != expected).mean() > _WRONG_SHARE:
        raise WrongPixelsError("a mask does not lie on its image")
    shown = mask[np.ix_(*((mask != IGNORED).any(axis) for axis in (1, 0)))]
    period = 2 / (shown[:, 1:] != shown[:, :-1]).mean()
    is_flipped = (shown[5:, 5:] == shown[:-5, :-5]).mean() > (shown[5:, :-5] == shown[:-5, 5:]).mean()
    return period / stripes.PERIOD * min(stripes.SIZE), is_flipped
