"""Labels and meta as the lines of text below an image."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from recio._recordio.detection_labels import real_objects

META_LINES = 2
_MOST_VALUES = 20  # more than a line holds


def is_multi_hot(label: NDArray[Any], classes: Sequence[str] | None) -> bool:
    """Whether it has a 0 or 1 for each class. Of two values the first may well be a class number."""
    return len(label) == len(classes or ()) > 2 and bool(np.isin(label, (0, 1)).all())


def label_text(label: NDArray[Any], classes: Sequence[str]) -> str:
    """The names of its tags, or else its values and the name of the class that the first one is."""
    if is_multi_hot(label, classes):
        return ", ".join(classes[number] for number in np.flatnonzero(label)[:_MOST_VALUES])
    values = label[:_MOST_VALUES].tolist()
    names = [classes[int(first)] for first in values[:1] if first % 1 == 0 and 0 <= first < len(classes)]
    return " ".join([*(f"{value:.8g}" if value % 1 == 0 else f"{value:.4g}" for value in values), *names])


def shares_text(shares: NDArray[Any], classes: Sequence[str]) -> str:
    """For what MixUp makes of a class: the two largest shares, each with its class."""
    largest = [number for number in np.argsort(shares)[:-3:-1].tolist() if shares[number] > 0]
    return ", ".join(
        f"{shares[number]:.0%} {classes[number] if number < len(classes) else number}" for number in largest
    )


def objects_text(objects: NDArray[Any]) -> str:
    return f"objects: {len(real_objects(objects))}"


def ids_text(ids: Sequence[int]) -> str:
    return "ids: " + ", ".join(map(str, ids[:_MOST_VALUES]))


def meta_lines(meta: Mapping[str, Any] | None) -> list[str]:
    """The first entries, with the name last, as a caption says more."""
    entries = sorted((meta or {}).items(), key=lambda entry: entry[0] == "name")
    return [f"{name}: {value}" for name, value in entries[:META_LINES]]
