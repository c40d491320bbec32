"""The disk cache: blocks of remote objects, shared by any number of processes.

It is a fixed set of files with a fixed number of slots each, so it cannot outgrow its size and needs no counting. A
block's name decides its file, and a table at the start of that says which slot holds it. The table is only a hint.
Every piece of a block has a checksum that begins with the block's name, so whatever a kill, a race or a user has done
to a slot makes it a miss. That is why no process needs a lock.

The files are recio-blocks-1-N. A block's name is the 16-byte BLAKE2b of its offset and the object's URL, size and ETag
(without a strong one, its time and first bytes), and a jump hash of that gives N. A file has a table of 256 names, then
up to 256 slots. A slot holds the block in pieces of 16 KB, each followed by a CRC-32C that starts from the name's and
the piece's number. Another release may ignore these files.
"""

import contextlib
import errno
import hashlib
import itertools
import logging
import os
import random
import re
import shutil
import tempfile
import threading
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from recio import _native
from recio._arguments import whole_number
from recio._errors import LocatedError

_log = logging.getLogger("recio")

BLOCK_BYTES = 256 << 10
_PIECE_BYTES, _CRC_BYTES = 16 << 10, 4
_STORED_PIECE_BYTES = _PIECE_BYTES + _CRC_BYTES
_SLOT_BYTES = BLOCK_BYTES // _PIECE_BYTES * _STORED_PIECE_BYTES
_NAME_BYTES, _MOST_SLOTS = 16, 256
_TABLE_BYTES = _NAME_BYTES * _MOST_SLOTS
_FULL_FILE_BYTES = _TABLE_BYTES + _MOST_SLOTS * _SLOT_BYTES
_FILE_NAME = re.compile(r"recio-blocks-1-(\d+)")

Buffer = NDArray[np.uint8]
Download = Callable[[Buffer, int], None]  # fills the buffer from an offset

_chance = random.SystemRandom()  # ranks seed `random` alike, and their draws must not be disturbed


class _Wanted(NamedTuple):
    """The part of one block that a read needs."""

    name: bytes
    block_offset: int
    start: int  # within the block
    into: Buffer


class DiskCache:
    def __init__(self, folder: str | os.PathLike[str], size: int | None) -> None:
        self._folder = Path(folder).expanduser().absolute()
        if size is not None:
            size = whole_number("cache_bytes", size, 1 << 20)
        try:
            self._folder.mkdir(0o700, parents=True, exist_ok=True)
            self._owner = self._owner_of_new_files()
            self.size = size or self._half_of_the_room()
            self._file_count = -(-self.size // _FULL_FILE_BYTES)
            self._slot_count = (self.size // self._file_count - _TABLE_BYTES) // _SLOT_BYTES
            self._shrink()
        except OSError as error:
            problem = f"cannot be used as a cache ({error.strerror}). Choose a folder that you can write to."
            raise LocatedError(problem, self._folder) from None
        self.__setstate__({})

    def __getstate__(self) -> dict[str, Any]:
        return {**vars(self), "_lock": None, "_under_way": None}

    def __setstate__(self, state: dict[str, Any]) -> None:
        vars(self).update({"_owner": os.geteuid()} | vars(self) | state)
        self._lock, self._has_warned = threading.Lock(), False
        self._under_way: dict[bytes, threading.Event] = {}

    def arguments(self) -> dict[str, Any]:
        """Those of RecordFile."""
        return {"cache": str(self._folder), "cache_bytes": self.size}

    def read_into(self, identity: str, size: int, into: Buffer, offset: int, download: Download) -> None:
        """Bytes of the object of this identity and size. Blocks that are missing are downloaded, and kept."""
        missing = [each for each in _blocks(identity, into, offset) if not self._load(each)]
        # Neighbouring reads share a block, which only one of this process's threads downloads.
        done = threading.Event()
        owners = [self._under_way.setdefault(each.name, done) for each in missing]
        own = [each for each, owner in zip(missing, owners, strict=True) if owner is done]
        try:
            self._load_or_download(own, size, download)
        finally:
            for each in own:
                del self._under_way[each.name]
            done.set()
        others = [each for each, owner in zip(missing, owners, strict=True) if owner is not done and owner.wait()]
        self._load_or_download(others, size, download)

    def _load_or_download(self, missed: list[_Wanted], size: int, download: Download) -> None:
        blocks = [each for each in missed if not self._load(each)]  # another thread may have stored them since
        for _, group in itertools.groupby(enumerate(blocks), lambda each: each[1].block_offset - each[0] * BLOCK_BYTES):
            run = [block for _, block in group]
            data = np.empty(min(len(run) * BLOCK_BYTES, size - run[0].block_offset), np.uint8)
            download(data, run[0].block_offset)
            for number, block in enumerate(run):
                whole = data[number * BLOCK_BYTES :][:BLOCK_BYTES]
                block.into[:] = whole[block.start :][: len(block.into)]
                self._store(block.name, whole)

    def _load(self, block: _Wanted) -> bool:
        first, skipped = divmod(block.start, _PIECE_BYTES)
        pieces = np.empty((-(-(skipped + len(block.into)) // _PIECE_BYTES), _STORED_PIECE_BYTES), np.uint8)
        try:
            with self._opened(block.name, os.O_RDONLY) as file:
                if (at := os.pread(file, self._slot_count * _NAME_BYTES, 0).find(block.name)) < 0:
                    return False
                at = _TABLE_BYTES + at // _NAME_BYTES * _SLOT_BYTES + first * _STORED_PIECE_BYTES
                if os.preadv(file, [pieces.data], at) < pieces.size:
                    return False
        except OSError:
            return False
        if _checksums(block.name, first, pieces).tobytes() != pieces[:, _PIECE_BYTES:].tobytes():
            return False
        block.into[:] = pieces[:, :_PIECE_BYTES].reshape(-1)[skipped:][: len(block.into)]
        return True

    def _store(self, name: bytes, data: Buffer) -> None:
        pieces = np.empty((-(-len(data) // _PIECE_BYTES), _STORED_PIECE_BYTES), np.uint8)
        padded = np.pad(data, (0, padding)) if (padding := -len(data) % _PIECE_BYTES) else data
        pieces[:, :_PIECE_BYTES] = padded.reshape(-1, _PIECE_BYTES)
        pieces[:, _PIECE_BYTES:] = _checksums(name, 0, pieces)
        try:
            with self._opened(name, os.O_RDWR | os.O_CREAT) as file:
                with self._lock:  # only so that this process's threads do not choose one slot
                    slot = self._slot_for(name, os.pread(file, _TABLE_BYTES, 0))
                    os.pwrite(file, name, slot * _NAME_BYTES)
                os.pwrite(file, pieces.data, _TABLE_BYTES + slot * _SLOT_BYTES)
        except OSError as error:
            has_warned, self._has_warned = self._has_warned, True
            if not has_warned:
                _log.warning("%s: cannot be written (%s), so data is fetched again", self._folder, error.strerror)

    def _slot_for(self, name: bytes, table: bytes) -> int:
        """Its own, a free one, or any. Epochs go round, so the block that was used longest ago is needed soonest."""
        names = np.frombuffer(table.ljust(_TABLE_BYTES, b"\0"), f"S{_NAME_BYTES}")[: self._slot_count]
        for is_suitable in (names == name, names == b""):
            if is_suitable.any():
                return int(_chance.choice(np.flatnonzero(is_suitable).tolist()))
        return _chance.randrange(self._slot_count)

    @contextlib.contextmanager
    def _opened(self, name: bytes, flags: int) -> Iterator[int]:
        file = os.open(f"{self._folder}/recio-blocks-1-{_bucket(name, self._file_count)}", flags | os.O_NOFOLLOW, 0o600)
        try:
            if os.fstat(file).st_uid != self._owner:  # who could read it, or forge its blocks
                raise PermissionError(errno.EACCES, "it holds another user's files")
            yield file
        finally:
            os.close(file)

    def _owner_of_new_files(self) -> int:
        """On some mounts that is not the process's user."""
        try:
            with tempfile.TemporaryFile(dir=self._folder) as file:
                return os.fstat(file.fileno()).st_uid
        except OSError:  # a cache that can only be read
            return os.geteuid()

    def _files(self) -> Iterator[tuple[int, Path, os.stat_result]]:
        for path in self._folder.iterdir():
            if found := _FILE_NAME.fullmatch(path.name):
                with contextlib.suppress(FileNotFoundError):  # another rank has removed it
                    if (stat := path.lstat()).st_uid == self._owner and not path.is_symlink():
                        yield int(found[1]), path, stat

    def _half_of_the_room(self) -> int:
        room = shutil.disk_usage(self._folder).free + sum(stat.st_blocks * 512 for _, _, stat in self._files())
        return max(room // 2 // _FULL_FILE_BYTES, 1) * _FULL_FILE_BYTES

    def _shrink(self) -> None:
        """An earlier job may have allowed more, in size and in who may read."""
        file_bytes = _TABLE_BYTES + self._slot_count * _SLOT_BYTES
        for number, path, stat in self._files():
            if number >= self._file_count:
                path.unlink(missing_ok=True)
                continue
            if stat.st_size > file_bytes:
                os.truncate(path, file_bytes)
            if stat.st_mode & 0o077:
                with contextlib.suppress(OSError):  # some mounts have no modes
                    path.chmod(0o600)


def _blocks(identity: str, into: Buffer, offset: int) -> Iterator[_Wanted]:
    for block_offset in range(offset - offset % BLOCK_BYTES, offset + len(into), BLOCK_BYTES):
        name = hashlib.blake2b(f"{block_offset} {identity}".encode(), digest_size=_NAME_BYTES).digest()
        start = max(offset, block_offset)
        yield _Wanted(
            name, block_offset, start - block_offset, into[start - offset : block_offset + BLOCK_BYTES - offset]
        )


def _checksums(name: bytes, first: int, pieces: Buffer) -> Buffer:
    seed = _native.crc32c(name)
    crcs = [_native.crc32c(piece[:_PIECE_BYTES], seed ^ number) for number, piece in enumerate(pieces, first)]
    return np.array(crcs, "<u4").view(np.uint8).reshape(-1, _CRC_BYTES)


def _bucket(name: bytes, count: int) -> int:
    """Lamping and Veach's jump hash: with another count, most names keep their file."""
    key, bucket, following = int.from_bytes(name[:8], "little"), 0, 0
    while following < count:
        key, bucket = _native.random_key(key, 0), following
        following = ((bucket + 1) << 64) // (key + 1)
    return bucket
