"""Puts stand_in.cpp under real CuPy.

Cython modules find each other's C functions in a dict when they are imported. So before CuPy is, the entries of
cuda.bindings are pointed at the stand-in. This is private API, and requirements/gpu.txt pins it.
"""

import ctypes
import importlib
import re
import subprocess
import sys
from pathlib import Path

from tests.helpers import ROOT

SOURCE = Path(__file__).with_suffix(".cpp")
SCHEDULES = ["lazy", "eager", "random"]

_originals = []


def has_gpu():
    try:
        driver, count = ctypes.CDLL("libcuda.so.1"), ctypes.c_int()
    except OSError:
        return False
    return driver.cuInit(0) == 0 and driver.cuDeviceGetCount(ctypes.byref(count)) == 0 and count.value > 0


class StandIn:
    def __init__(self):
        assert "cupy" not in sys.modules
        self._library = ctypes.CDLL(str(_built()))
        self._library.stand_in_counter.restype = ctypes.c_long
        name_of = ctypes.PYFUNCTYPE(ctypes.c_void_p, ctypes.py_object)(("PyCapsule_GetName", ctypes.pythonapi))
        new = ctypes.PYFUNCTYPE(ctypes.py_object, *[ctypes.c_void_p] * 3)(("PyCapsule_New", ctypes.pythonapi))
        for name in re.findall(r"^int (cu\w+)\(", SOURCE.read_text(), re.MULTILINE):
            module = "cyruntime" if name.startswith("cuda") else "cydriver"
            table = importlib.import_module(f"cuda.bindings.{module}").__pyx_capi__
            _originals.append(table[name])  # it owns the name
            table[name] = new(ctypes.cast(getattr(self._library, name), ctypes.c_void_p), name_of(table[name]), None)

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
        subprocess.run(["g++", *flags, SOURCE, "-o", library], check=True)
    return library
