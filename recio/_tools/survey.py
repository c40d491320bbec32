"""What there is to know about a record without decoding its pixels."""

import math
from typing import NamedTuple

import numpy as np

from recio._imaging.pillow_codec import describe_image
from recio._imaging.pipeline import thread_workspace
from recio._recordio.frames import unpack_image
from recio._recordio.rix import Entry

NATIVE = "JPEG"  # and so known to decode cleanly
DAMAGED = "damaged JPEG"
_ENTRY_BYTES_WITHOUT_POINTS = 8


class Survey(NamedTuple):
    entry: Entry
    kind: str  # such as "progressive JPEG" or "PNG"; empty if it is no image
    orientation: int

    @property
    def is_native(self) -> bool:
        return self.kind == NATIVE


def survey(payload: bytes) -> Survey:
    data, width, height, orientation, has_plain_header = thread_workspace().rix_entry(payload)
    label, _, _, body = unpack_image(payload) or (math.nan, 0, 0, b"")
    kind = NATIVE
    if len(data) == _ENTRY_BYTES_WITHOUT_POINTS:
        width, height, orientation, kind = describe_image(body)
        if kind == "JPEG":
            kind = DAMAGED if has_plain_header else "unusual JPEG"
    first_label = float(label[0]) if isinstance(label, np.ndarray) else label
    return Survey(Entry(data, first_label, width, height), kind, orientation)
