"""What `recio pack` tells of the images that it has stored."""

import logging
from collections import Counter

from recio._tools.writing import Prepared

_log = logging.getLogger("recio")

# How many times as fast a photograph loads as a baseline JPEG (docs/comparison.md), and what that costs.
_GAINS = {
    "progressive JPEG": "about twice as fast and without loss",
    "PNG": "about 3 times as fast but with loss",
    "WEBP": "about 7 times as fast but with loss",
}
_PHOTOGRAPHS_ONLY = ("JPEG", "AVIF")
_LEAST_PHOTOGRAPH_BITS = 6  # for a pixel of a PNG. Masks and drawings take far fewer


class Hints:
    def __init__(self) -> None:
        self._slow: Counter[str] = Counter()
        self._may_have_masks = False

    def note(self, record: Prepared) -> None:
        if not record.survey.is_baseline:
            self._slow[record.survey.kind] += 1
            self._may_have_masks = self._may_have_masks or not _is_photograph(record)

    def log(self) -> None:
        """--standardize would make JPEGs of masks too, so it is never advised beside one."""
        if not self._slow:
            return
        counts = ", ".join(f"{count} {kind}" for kind, count in self._slow.most_common())
        gains = "".join(f"; {kind} {gain}" for kind, gain in _GAINS.items() if kind in self._slow)
        advice = "" if self._may_have_masks else f". --standardize makes baseline JPEGs of them{gains}"
        _log.info("these will load more slowly: %s%s", counts, advice)


def _is_photograph(record: Prepared) -> bool:
    """Whether JPEG cannot harm its meaning: it is lossy already, or is in colour and hardly compresses."""
    kind, entry = record.survey.kind, record.survey.entry
    if kind == "WEBP":
        return b"VP8L" not in record.payload
    if kind == "PNG":
        at = record.payload.index(b"IHDR")
        depth, color = record.payload[at + 12 : at + 14]
        stored_bits = 8 * (record.payload.rfind(b"IEND") - record.payload.index(b"IDAT", at))
        return (depth, color) == (8, 2) and stored_bits > _LEAST_PHOTOGRAPH_BITS * entry.width * entry.height
    return kind.endswith(_PHOTOGRAPHS_ONLY)
