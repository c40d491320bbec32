"""What there is to know about a record without decoding its pixels."""

import math
from typing import NamedTuple

import numpy as np

from recio._codecs.pillow_codec import describe_image
from recio._recordio.frames import unpack_image
from recio._recordio.rix import Entry
from recio._transforms.pipeline import thread_workspace

BASELINE = "JPEG"
DAMAGED = "damaged JPEG"


class Survey(NamedTuple):
    entry: Entry
    kind: str  # such as "progressive JPEG" or "PNG"; empty if it is no image
    orientation: int
    is_native: bool  # and so known to decode cleanly

    @property
    def is_baseline(self) -> bool:
        return self.kind == BASELINE


def survey(payload: bytes) -> Survey:
    data, width, height, orientation, kind, is_native = thread_workspace().rix_entry(payload)
    label, _, _, body = unpack_image(payload) or (math.nan, 0, 0, b"")
    if not is_native:
        has_baseline_header = kind == BASELINE
        width, height, orientation, kind = describe_image(body)
        if kind == BASELINE:
            kind = DAMAGED if has_baseline_header else "unusual JPEG"
    first_label = float(label[0]) if isinstance(label, np.ndarray) else label
    return Survey(Entry(data, first_label, width, height, orientation), kind, orientation, bool(is_native))
