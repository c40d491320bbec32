"""What `recio pack` is to pack: from a folder, a .lst or a .csv."""

from collections import Counter
from pathlib import Path
from typing import NamedTuple

import numpy as np

from recio import _native
from recio._datasets.class_folders import list_folder
from recio._errors import LocatedError
from recio._importers.lst import Line, read_lst
from recio._importers.numbers import list_error
from recio._importers.tables import read_csv
from recio._recordio.classes import read_class_names, read_classes
from recio._recordio.detection_labels import parse_objects

# Annotation tools round, and so overshoot the image a little.
_BOX_TOLERANCE = 0.01


class Source(NamedTuple):
    lines: list[Line]  # a folder's have number 0
    classes: list[str] | None
    root: Path


def read_source(source: Path, root: Path | None, classes_file: Path | None) -> Source:
    classes = None if classes_file is None else read_class_names(classes_file)
    if source.is_dir() or (not source.exists() and source.suffix.lower() not in (".lst", ".csv", ".tsv")):
        if root is not None:
            raise ValueError("--root is for a .lst or .csv; a folder is its own root")
        return _from_folder(source, classes)
    if source.suffix.lower() in (".csv", ".tsv"):
        lines, classes = read_csv(source, classes)
    else:
        lines, classes = read_lst(source), classes or read_classes(source)
    for line in (line for line in lines if len(line.labels) > _native.MAX_LABELS):
        raise list_error(source, line.number, f"has more than the limit of {_native.MAX_LABELS:,} labels")
    if not _check_boxes(source, lines):
        for line in (line for line in lines if classes and line.labels[0] not in range(len(classes))):
            raise list_error(
                source, line.number, f"has the label {line.labels[0]:g}, but there are {len(classes or ())} class names"
            )
    return Source(lines, classes, source.parent if root is None else root)


def _from_folder(folder: Path, classes: list[str] | None) -> Source:
    listing = list_folder(folder)
    labels = {name: [float(number)] for number, name in enumerate(classes or listing.classes)}
    for name in (name for name in listing.classes if name not in labels):
        raise LocatedError(
            f"the class {name!r} is not in the --classes file. Add it there, or rename its folder.", folder
        )
    labelled = ((labels[name], path) for name, paths in zip(*listing, strict=True) for path in paths)
    return Source(
        [Line(0, key, label, path) for key, (label, path) in enumerate(labelled)], classes or listing.classes, Path()
    )


def _check_boxes(path: Path, lines: list[Line]) -> bool:
    """A list is for detection if most of its lines are detection labels with one header. Then all must be sound."""

    def objects_of(line: Line) -> np.ndarray | None:
        return parse_objects(np.array(line.labels, np.float32)) if len(line.labels) > 1 else None

    headers = Counter(tuple(line.labels[:2]) for line in lines if objects_of(line) is not None)
    if not headers or (common := headers.most_common(1)[0])[1] < len(lines) / 2:
        return False
    for line in lines:
        objects = objects_of(line)
        if objects is None or objects.shape[1] != common[0][1]:
            raise list_error(
                path, line.number, f"does not hold whole objects of {common[0][1]:g} values, as the other lines do"
            )
        if problem := box_problem(objects):
            raise list_error(path, line.number, problem)
    return True


def box_problem(objects: np.ndarray) -> str | None:
    for box in objects[:, 1:5].tolist():
        if not (
            -_BOX_TOLERANCE <= box[0] <= box[2] <= 1 + _BOX_TOLERANCE
            and -_BOX_TOLERANCE <= box[1] <= box[3] <= 1 + _BOX_TOLERANCE
        ):
            corners = " ".join(f"{value:g}" for value in box)
            return f"has the box {corners}, which should be xmin, ymin, xmax, ymax as fractions of the image"
    return None
