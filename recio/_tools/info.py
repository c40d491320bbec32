"""recio info."""

import os
import warnings
from collections import Counter
from pathlib import Path
from typing import Any

import numpy as np

from recio._datasets.rec_part import Part
from recio._datasets.record_file import is_class, rec_paths
from recio._errors import FormatError
from recio._recordio.classes import read_classes
from recio._recordio.frames import unpack_image
from recio._recordio.opening import open_rec, scan_index
from recio._tools.sampling import holds_boxes, sample_payloads
from recio._tools.survey import survey

_SAMPLED_RECORDS = 1000


def info(source: str | os.PathLike[str]) -> dict[str, Any]:
    """Counts and classes cover every record; sizes and formats, up to 1,000 of them."""
    with warnings.catch_warnings(record=True):
        warnings.simplefilter("always")  # the result says the same
        [path] = rec_paths(source)
        part, idx_state = _open(path)
    payloads = sample_payloads(part.file(), part.offsets, _SAMPLED_RECORDS)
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
        "idx": idx_state,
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
        found |= _classes(part)
    return found


def _open(path: Path) -> tuple[Part, str]:
    """Also says what state the .idx is in. If it does not fit, the file is described without it."""
    has_idx = path.with_suffix(".idx").exists()
    try:
        return Part(path), "present" if has_idx else "missing"
    except FormatError as error:
        if not has_idx:
            raise
        return Part(path, scan_index(open_rec(path, path))), f"unusable: {error}"


def _classes(part: Part) -> dict[str, Any]:
    try:
        labels = part.first_labels()
    except FormatError as error:
        return {"labels": f"unreadable; run `recio check`. {error}"}
    if not is_class(labels).all():
        return {"labels": "not whole numbers"}
    numbers, counts = np.unique(labels, return_counts=True)
    names = dict(enumerate(read_classes(part.path) or ()))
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
