"""What there is to know about a record without decoding its pixels."""

import math
from typing import NamedTuple

import numpy as np

from recio import _native
from recio._format.frames import unpack_image
from recio._format.rix import Entry
from recio._imaging.fallback import size_and_orientation
from recio._imaging.pipeline import thread_workspace

_ENTRY_BYTES_WITHOUT_POINTS = 8


class Survey(NamedTuple):
    entry: Entry
    is_native: bool  # and so known to decode cleanly
    orientation: int


def survey(payload: bytes) -> Survey:
    data, width, height, orientation = _native.rix_entry(thread_workspace(), payload)
    label, _, _, body = unpack_image(payload) or (math.nan, 0, 0, b"")
    is_native = len(data) > _ENTRY_BYTES_WITHOUT_POINTS
    if not is_native:
        width, height, orientation = size_and_orientation(body)
    first_label = float(label[0]) if isinstance(label, np.ndarray) else label
    return Survey(Entry(data, first_label, width, height), is_native, orientation)
