"""Whether a JPEG that Pillow has to decode is complete, as far as its markers tell."""

import re
from typing import NamedTuple

from recio import _native

_SOS, _EOI = 0xDA, 0xD9
_PROGRESSIVE_FRAMES = {0xC2, 0xCA}
_HUFFMAN_FRAMES = {0xC0, 0xC1, 0xC2}
_FRAMES = {0xC0, 0xC1, 0xC2, 0xC3, 0xC9, 0xCA, 0xCB}
# Neither a stuffed or fill byte, nor one of the markers that have no length.
_MARKER = re.compile(rb"\xff([^\x00\x01\xd0-\xd8\xff])")


class Outline(NamedTuple):
    has_end_marker: bool
    has_all_scans: bool  # every bit of every coefficient is announced by some scan
    is_huffman: bool
    scans: int  # counted up to one more than the limit


def outline(data: bytes) -> Outline:
    missing: set[tuple[int, int]] = set()  # component and coefficient
    frame, at, scans = None, 2, 0
    while (found := _MARKER.search(data, at)) and found[1][0] != _EOI and scans <= _native.MAX_SCANS:
        marker, start = found[1][0], found.end()
        at = start + max(int.from_bytes(data[start : start + 2]), 2)
        segment = data[start + 2 : at]
        if marker in _FRAMES:
            frame = marker
            missing = {(component, index) for component in segment[6::3] for index in range(64)}
        elif marker == _SOS and at <= len(data) and len(segment) >= 6:
            scans += 1
            first, last, bits = segment[-3:] if frame in _PROGRESSIVE_FRAMES else (0, 63, 0)
            if bits & 15 == 0:
                missing -= {(component, index) for component in segment[1:-3:2] for index in range(first, last + 1)}
    return Outline(found is not None, frame is not None and not missing, frame in _HUFFMAN_FRAMES, scans)
