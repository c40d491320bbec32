"""The checksums of a .rix, and what a mismatch means.

An entry's checksum covers its record and the rest of the entry, so either may be at fault. Making the entry again from
the record tells them apart.
"""

from enum import Enum, auto

from recio import _native
from recio._caching import cached_property
from recio._recordio import frames
from recio._recordio.opening import sampled_rows
from recio._recordio.rix import Rix, UnusableRixError
from recio._storage.open_file import OpenFile
from recio._transforms.pipeline import thread_workspace

_CRC_BYTES = 4
_EMPTY_HINTS = bytes(4)  # of an image that the release which wrote them could not check
_FIXED_HINTS = slice(_CRC_BYTES, _CRC_BYTES + 5)  # they follow from the image's size alone
# Damage to a record changes its checksum at random, and so leaves two of its bytes once in 10,000 times.
_MOST_DAMAGED_CRC_BYTES = 2


class Verdict(Enum):
    SOUND = auto()
    WRONG_ENTRY = auto()  # the record is sound
    CHANGED_RECORD = auto()


class Checksums:
    """A .rix's checksums of one .rec.

    Its methods raise UnusableRixError if the whole .rix is damaged, or is for other data."""

    def __init__(self, rix: Rix, rec: OpenFile) -> None:
        self._rix, self._rec = rix, rec

    def verdict(self, row: int, payload: bytes) -> Verdict:
        """`row` counts in the .rix."""
        verdict = self._own_verdict(row, payload)
        if verdict is not Verdict.SOUND and self._is_for_other_data:
            raise UnusableRixError("was made for another version of the .rec")
        return verdict

    @cached_property
    def _is_for_other_data(self) -> bool:
        self._rix.entry_bounds()  # raises if the entries are not where it says
        offsets, changed = self._rix.column("offsets"), []
        for row in sampled_rows(offsets):
            if payload := frames.read_if_intact(self._rec, int(offsets[row])):
                changed.append(self._own_verdict(row, payload) is Verdict.CHANGED_RECORD)
        return sum(changed) > max(len(changed) / 2, 1)

    def _own_verdict(self, row: int, payload: bytes) -> Verdict:
        entry = self._rix.entry(row)
        stored, hints = entry[:_CRC_BYTES], entry[_CRC_BYTES:]
        if stored == (expected := _checksum(payload, hints)):
            return Verdict.SOUND
        fresh = thread_workspace().rix_entry(payload)[0]
        has_damaged_hints = stored in (fresh[:_CRC_BYTES], _checksum(payload, _EMPTY_HINTS))
        has_damaged_crc = sum(a != b for a, b in zip(stored, expected, strict=True)) <= _MOST_DAMAGED_CRC_BYTES
        is_overwritten = not any(stored) or (len(entry) == len(fresh) and entry[_FIXED_HINTS] != fresh[_FIXED_HINTS])
        return Verdict.WRONG_ENTRY if has_damaged_hints or has_damaged_crc or is_overwritten else Verdict.CHANGED_RECORD


def _checksum(payload: bytes, hints: bytes) -> bytes:
    return _native.crc32c(hints, _native.crc32c(payload)).to_bytes(_CRC_BYTES, "little")
