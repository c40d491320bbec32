"""The libjpeg-turbo of Pillow's wheel, decoding only the crop, on the thread pool.

Columns outside the crop and rows above it get no IDCT or colour conversion, and rows below it are not read. A crop of
at least twice the output's size is reduced in the IDCT.
"""

import ctypes
import functools
import io
import os
import re
import shlex
import subprocess
import tempfile
import weakref
from ctypes import c_char_p, c_int, c_size_t, c_uint, c_void_p
from pathlib import Path
from types import SimpleNamespace

import cv2
import numpy as np
import PIL
from PIL import Image

from benchmarks.loaders.pool import Chooser, cut, open_pool
from benchmarks.workloads import CROP, Epochs, Job, UnavailableError

_OLDEST = (3, 2)
_REMEDY = "Install Pillow's current wheel: pip install --upgrade --force-reinstall --only-binary pillow pillow"
# Only `decoder_read` releases the GIL. Reading a header takes less time than winning the GIL back.
_FUNCTIONS = {
    "library_path": (ctypes.PyDLL, c_char_p, []),
    "decoder_new": (ctypes.PyDLL, c_void_p, []),
    "decoder_free": (ctypes.PyDLL, None, [c_void_p]),
    "decoder_open": (ctypes.PyDLL, c_uint, [c_void_p, c_char_p, c_size_t]),
    "decoder_read": (ctypes.CDLL, c_int, [c_void_p, *[c_uint] * 5, c_void_p, c_size_t]),
}


def _version(library: Path) -> tuple[int, ...]:
    """The version in a library's file, since no function returns it. Empty if it is not libjpeg-turbo."""
    found = re.search(rb"libjpeg-turbo version (\d+)\.(\d+)\.(\d+)", library.read_bytes())
    return tuple(map(int, found.groups())) if found else ()


def _find_libjpeg() -> Path:
    for library in (Path(PIL.__file__).parent.parent / "pillow.libs").glob("libjpeg-*.so.62*"):
        if _version(library) >= _OLDEST:
            return library
    raise UnavailableError(f"Pillow {PIL.__version__} here carries no libjpeg-turbo 3.2 or later. {_REMEDY}")


@functools.cache
def _native() -> SimpleNamespace:
    """The functions of turbo_crop.c, which is compiled on first use."""
    libjpeg, source = _find_libjpeg(), Path(__file__).with_suffix(".c")
    compiler = shlex.split(os.environ.get("CC") or "cc")
    native = SimpleNamespace()
    with tempfile.TemporaryDirectory() as folder:
        built = f"{folder}/turbo_crop.so"
        options = ["-O2", "-shared", "-fPIC", "-o", built, source, libjpeg, f"-Wl,-rpath,{libjpeg.parent}", "-ldl"]
        try:
            subprocess.run([*compiler, *options], check=True)
        except (OSError, subprocess.CalledProcessError):
            raise UnavailableError(
                f"{compiler[0]} could not compile {source.name}. Install a C compiler, or name one in CC."
            ) from None
        for name, (loader, result, arguments) in _FUNCTIONS.items():
            function = getattr(loader(built), name)
            function.restype, function.argtypes = result, arguments
            setattr(native, name, function)
    return native


class CroppingDecoder:
    """One libjpeg decompressor and one buffer, kept from image to image."""

    def __init__(self) -> None:
        native = _native()
        self._open, self._read, self._state = native.decoder_open, native.decoder_read, native.decoder_new()
        if not self._state:
            raise UnavailableError("libjpeg-turbo refused the ABI that turbo_crop.c declares, which is 64-bit 6b.")
        weakref.finalize(self, native.decoder_free, self._state)
        self._allocate(0)

    def _allocate(self, size: int) -> None:
        self._buffer = np.empty(size, np.uint8)
        self._address = self._buffer.ctypes.data

    def decode_into(self, out: np.ndarray, data: bytes) -> None:
        height, width, _ = out.shape
        fits = self._open(self._state, data, len(data)) == width << 16 | height
        address = ctypes.byref(ctypes.c_char.from_buffer(out))  # quicker than `out.ctypes`
        if not fits or self._read(self._state, 1, 0, 0, width, height, address, 3 * width) < 0:
            out[:] = _decode_unusual(data)

    def decode_window(self, data: bytes, choose: Chooser, side: int = CROP) -> np.ndarray:
        if size := self._open(self._state, data, len(data)):
            x, y, across, down = choose(size >> 16, size & 0xFFFF)
            shrink = 1
            while shrink < 8 and min(across, down) >= 2 * side:
                shrink, x, y, across, down = 2 * shrink, x // 2, y // 2, across // 2, down // 2
            stride = 3 * (x + across)
            if self._buffer.size < stride * down:
                self._allocate(stride * down)
            column = self._read(self._state, shrink, x, y, across, down, self._address, stride)
            if column >= 0:
                return np.ndarray((down, across, 3), np.uint8, self._buffer, 3 * column, (stride, 3, 1))
        return cut(_decode_unusual(data), choose)


def _decode_unusual(data: bytes) -> np.ndarray:
    """What libjpeg cannot turn into RGB, such as CMYK or a misnamed PNG."""
    return np.asarray(Image.open(io.BytesIO(data)).convert("RGB"))


def versions() -> str:
    loaded = _version(Path(os.fsdecode(_native().library_path())))
    return f"libjpeg-turbo {'.'.join(map(str, loaded))}, OpenCV {cv2.__version__}"


def open_loader(job: Job) -> Epochs:
    return open_pool(job, CroppingDecoder)
