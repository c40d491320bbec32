"""recio info: what a data set holds."""

import pprint
import warnings
from collections import Counter
from typing import Any

import numpy as np

from recio._data.catalog import Catalog, name_of
from recio._data.dataset import is_class
from recio._data.joining import joined
from recio._data.rec_part import RecPart
from recio._data.remote_part import RemotePart
from recio._errors import FormatError
from recio._formats.readers import Source, as_dataset
from recio._recordio.frames import unpack_image
from recio._recordio.opening import open_rec, scan_index
from recio._storage.urls import Place, Url
from recio._storage.waiting import each_in_turn_or_at_once
from recio._tools.files import rec_files
from recio._tools.sampling import count_extras, has_tags, holds_boxes, sample_payloads
from recio._tools.survey import survey

_SAMPLED_RECORDS = 1000


class _Facts(dict[str, Any]):
    """A dict that displays with one entry a line."""

    def __repr__(self) -> str:
        return pprint.pformat(dict(self), width=100, sort_dicts=False)


def info(source: Source) -> dict[str, Any]:
    """Describes a data set, as the dict that `recio info --json` prints.

    `source` is a Dataset, or what RecordFile takes. Entries that do not apply are absent:

        path, layout, records, bytes    Always. The layout is "plain", "face", "detection" or "not images".
        files                           How many, if there are several.
        idx, rix                        The state of these files, such as "missing".
        classes, label_range, images_per_class, rarest_class, commonest_class
                                        For class labels. For multi-hot ones, `tags` has their number, and for any
                                        others `labels` says why there are no classes.
        formats, width, height, label_values, exif_turned, native_share, with_map, with_meta
                                        Of the `sampled` records, which are up to 1,000.
    """
    with warnings.catch_warnings(record=True):
        warnings.simplefilter("always")  # the result says the same
        opened = each_in_turn_or_at_once(_open, rec_files(source) or [])
    catalog = joined([Catalog([part]) for part, _ in opened]) if opened else as_dataset(source)._catalog
    payloads = sample_payloads(catalog, _SAMPLED_RECORDS)
    images = [each for each in map(survey, payloads) if each.kind]
    layout = (
        "not images"
        if not images
        else "face"
        if any(part.has_metadata for part in catalog.parts)
        else "detection"
        if holds_boxes(payloads)
        else "plain"
    )
    found: dict[str, Any] = {"path": catalog.name, "layout": layout}
    if len(catalog.parts) > 1:
        found["files"] = len(catalog.parts)
    found |= {"records": len(catalog), "bytes": catalog.size}
    if opened:
        found["idx"] = _common_state([(part.path, idx_state) for part, idx_state in opened])
        found["rix"] = _common_state(
            [(part.path, "in use" if part.rix() else part.rix_problem or "missing") for part, _ in opened]
        )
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
    found |= {
        name: count for name, count in zip(("with_map", "with_meta"), count_extras(payloads), strict=True) if count
    }
    if all(part.label_kind == "none" for part in catalog.parts) and catalog.label_rows is None:
        found["labels"] = "none"
    elif layout == "plain" and has_tags(catalog):
        found["tags"] = len(catalog.classes or ())
    elif layout in ("plain", "face"):
        found |= _classes(catalog)
    return _Facts(found)


def _open(path: Place) -> tuple[RecPart, str]:
    """Also says what state the .idx is in. If it does not fit, the file is described without it."""
    if isinstance(path, Url):
        return RemotePart(path), "present"
    has_idx = path.with_suffix(".idx").exists()
    try:
        return RecPart(path), "present" if has_idx else "missing"
    except FormatError as error:
        if not has_idx:
            raise
        return RecPart(path, scan_index(open_rec(path, path))), f"unusable: {error}"


def _common_state(states: list[tuple[Place, str]]) -> str:
    """The state that all files are in, or else each one with the files that it concerns."""
    paths_by_state: dict[str, list[Place]] = {}
    for path, state in states:
        paths_by_state.setdefault(state, []).append(path)
    if len(paths_by_state) == 1:
        return states[0][1]
    return "; ".join(f"{state} ({name_of(paths)})" for state, paths in paths_by_state.items())


def _classes(catalog: Catalog) -> dict[str, Any]:
    if any(isinstance(part, RemotePart) and not part.rix() for part in catalog.parts):
        return {"labels": "not read, as without a .rix that would download everything"}
    try:
        labels = catalog.first_labels()
    except FormatError as error:
        return {"labels": f"unreadable; run `recio check`. {error}"}
    if not is_class(labels).all():
        return {"labels": "not whole numbers"}
    numbers, counts = np.unique(labels, return_counts=True)
    names = dict(enumerate(catalog.classes or ()))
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
