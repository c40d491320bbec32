"""recio info."""

import os
import warnings
from collections import Counter
from typing import Any

import numpy as np

from recio._errors import FormatError
from recio._format.frames import unpack_image
from recio._format.part import Part
from recio._format.record_file import RecordFile
from recio._loading.boxes import parse_objects
from recio._tools.survey import survey

_SAMPLED_RECORDS = 1000


def sample_payloads(part: Part, count: int) -> list[bytes]:
    """Evenly spaced. Unreadable ones are left to `recio check`."""
    payloads = []
    for row in np.unique(np.linspace(0, len(part) - 1, count).astype(int)).tolist():
        try:
            payloads.append(part.read(row))
        except FormatError:
            continue
    return payloads


def holds_boxes(payloads: list[bytes]) -> bool:
    labels = [np.ravel(fields[0]) for fields in map(unpack_image, payloads) if fields]
    return sum(len(label) > 2 and parse_objects(label) is not None for label in labels) > len(labels) / 2


def info(source: str | os.PathLike[str]) -> dict[str, Any]:
    """Counts and classes cover every record; sizes and formats, up to 1,000 of them."""
    with warnings.catch_warnings(record=True):
        warnings.simplefilter("always")  # the result says the same
        dataset = RecordFile(source)
    [part] = dataset._catalog.parts
    payloads = sample_payloads(part, _SAMPLED_RECORDS)
    images = [each for each in map(survey, payloads) if each.kind]
    layout = (
        "not images"
        if not images
        else "face"
        if part.has_metadata
        else "detection"
        if holds_boxes(payloads)
        else "plain"
    )
    found: dict[str, Any] = {
        "path": str(part.path),
        "layout": layout,
        "records": len(part),
        "bytes": part.size,
        "idx": "present" if part.path.with_suffix(".idx").exists() else "missing",
        "rix": "in use" if part.rix() else part.rix_problem or "missing",
    }
    if images:
        found |= {
            "sampled": len(payloads),
            "formats": dict(Counter(each.kind for each in images).most_common()),
            "native_share": sum(each.is_native for each in images) / len(payloads),
            "exif_turned": sum(each.orientation != 1 for each in images),
            "width": _spread([each.entry.width for each in images]),
            "height": _spread([each.entry.height for each in images]),
            "label_values": _spread([np.size(fields[0]) for fields in map(unpack_image, payloads) if fields]),
        }
    if layout in ("plain", "face"):
        found |= _classes(dataset)
    return found


def _classes(dataset: RecordFile) -> dict[str, Any]:
    try:
        labels = dataset.labels
    except FormatError as error:
        return {"labels": f"unreadable; run `recio check`. {error}"}
    if labels.dtype.kind == "f":
        return {"labels": "not whole numbers"}
    numbers, counts = np.unique(labels, return_counts=True)
    names = dict(enumerate(dataset.classes or ()))
    rarest, commonest = (int(numbers[place]) for place in (counts.argmin(), counts.argmax()))
    return {
        "classes": len(numbers),
        "label_range": [int(numbers[0]), int(numbers[-1])],
        "images_per_class": _spread(counts),
        "rarest_class": names.get(rarest, rarest),
        "commonest_class": names.get(commonest, commonest),
    }


def _spread(values: Any) -> dict[str, int]:
    return {"min": int(np.min(values)), "median": int(np.median(values)), "max": int(np.max(values))}
