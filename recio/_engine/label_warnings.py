"""Warnings that a loader's labels are not what the user thinks. Each is given once for a loader."""

import contextlib
import logging

import numpy as np
from numpy.typing import NDArray

from recio._datasets.catalog import Catalog
from recio._engine.labels import LabelFormat
from recio._errors import LocatedError
from recio._recordio.detection_labels import are_detection_labels

_log = logging.getLogger("recio")

_SAMPLED_RECORDS = 32


def warn_if_no_classes(labels: LabelFormat, catalog: Catalog) -> None:
    """Looks at records from all over the data set, as a batch of sorted ones can look one-hot by chance."""
    if labels.kind != "class" or labels.warned:
        return
    labels.warned.add("class")
    if not (wide := [part for part in catalog.parts if part.sampled_label_count > 1]):
        return
    starts = np.cumsum([0, *map(len, wide)])
    sample = []
    for place in np.unique(np.linspace(0, starts[-1] - 1, _SAMPLED_RECORDS).astype(int)).tolist():
        number = int(starts.searchsorted(place, "right")) - 1
        with contextlib.suppress(LocatedError):  # reported in its batch
            sample.append(np.ravel(wide[number].record(place - int(starts[number]))[0]))
    if are_detection_labels(sample):
        found, remedy = "are detection labels, whose first value is their header's length", "boxes"
    elif _are_indicators(sample):
        found, remedy = "are one-hot or multi-hot vectors, whose first value is no class number", "vector"
    else:
        return
    _log.warning(
        '%s: its labels %s, and labels="class" gives only that. Pass labels="%s".', wide[0].path, found, remedy
    )


def warn_of_invalid_box(labels: LabelFormat, catalog: Catalog, position: int, box: list[float]) -> None:
    if "boxes" not in labels.warned:
        labels.warned.add("boxes")
        problem = (
            f"the stored box {' '.join(f'{value:g}' for value in box)} is empty or not within the image, so it is "
            'dropped or clipped. labels="boxes" needs xmin, ymin, xmax, ymax as fractions of the image; correct the '
            "list and pack it again. Other such boxes are not reported."
        )
        _log.warning("%s", catalog.unsuitable(position, problem))


def _are_indicators(sample: list[NDArray[np.float32]]) -> bool:
    """Whether each value says if a class is present: 1, or else 0 or -1."""
    if len({len(label) for label in sample}) != 1 or len(sample[0]) < 2:
        return False
    with np.errstate(invalid="ignore"):  # damage can make a signalling NaN
        if not np.isin(sample, (-1, 0, 1)).all():
            return False
    # Of two values the first may well be a class, as in InsightFace's [identity, 1].
    pairs = {tuple(label[:2] == 1) for label in sample}
    return len(sample[0]) > 2 or pairs - {(True, True)} == {(True, False), (False, True)}
