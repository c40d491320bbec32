"""Builds stand_in.cpp, puts it under real CuPy, and controls it."""

import ctypes
import os
import re
import subprocess
from pathlib import Path

from tests.gpu.redirect import redirect
from tests.helpers import ROOT

SOURCE = Path(__file__).with_suffix(".cpp")
SCHEDULES = ["lazy", "eager", "random"]


def has_gpu():
    try:
        driver, count = ctypes.CDLL("libcuda.so.1"), ctypes.c_int()
    except OSError:
        return False
    return driver.cuInit(0) == 0 and driver.cuDeviceGetCount(ctypes.byref(count)) == 0 and count.value > 0


class StandIn:
    def __init__(self):
        self._library = ctypes.CDLL(str(_built()))
        self._library.stand_in_counter.restype = ctypes.c_long
        names = re.findall(r"^int (cu\w+)\(", SOURCE.read_text(), re.MULTILINE)
        redirect({name: ctypes.cast(self._library[name], ctypes.c_void_p).value for name in names})

    def __getitem__(self, counter):
        return self._library.stand_in_counter(counter.encode())

    def schedule(self, name, seed=0):
        self._library.stand_in_schedule(SCHEDULES.index(name), seed)

    def fail(self, function, status):
        self._library.stand_in_fail(function.encode(), status)


def _built():
    library = ROOT / "build" / "cuda_stand_in.so"
    changed = max(path.stat().st_mtime for path in (SOURCE, ROOT / "recio/_cuda/finish.cu"))
    if not library.exists() or library.stat().st_mtime < changed:
        library.parent.mkdir(exist_ok=True)
        flags = ["-std=c++17", "-O2", "-ffp-contract=off", "-Wall", "-Werror", "-shared", "-fPIC"]
        flags.append("-Wl,-Bsymbolic")  # or its calls to itself would reach the real runtime that PyTorch loads
        partial = library.with_suffix(f".{os.getpid()}")  # another process may be building it too
        subprocess.run(["g++", *flags, SOURCE, "-o", partial], check=True)
        partial.replace(library)
    return library
