"""Pointing CuPy's CUDA calls at other C functions. Both ways rely on private details, so requirements/ pins CuPy."""

import contextlib
import ctypes
import importlib
import mmap
import platform
import struct
import subprocess
import sys
from importlib import metadata
from unittest import mock

# Machine code that jumps to the address that follows it.
_JUMPS = {"x86_64": bytes.fromhex("ff2500000000"), "aarch64": bytes.fromhex("5000005800021fd6")}

_originals = []


def redirect(functions):
    """Takes addresses by the name of the runtime's or the driver's function. One that CuPy lacks is a KeyError."""
    assert "cupy" not in sys.modules
    [version] = {each.version for each in metadata.distributions() if each.name.startswith("cupy")}
    (_in_cupy if version.startswith("14.2.") else _in_bindings)(functions)


def _in_bindings(functions):
    """From 14.3, CuPy calls cuda.bindings, and finds its C functions in a dict when it is imported."""
    name_of = ctypes.PYFUNCTYPE(ctypes.c_void_p, ctypes.py_object)(("PyCapsule_GetName", ctypes.pythonapi))
    new = ctypes.PYFUNCTYPE(ctypes.py_object, *[ctypes.c_void_p] * 3)(("PyCapsule_New", ctypes.pythonapi))
    for name, address in functions.items():
        module = "cyruntime" if name.startswith("cuda") else "cydriver"
        table = importlib.import_module(f"cuda.bindings.{module}").__pyx_capi__
        _originals.append(table[name])  # it owns the name
        table[name] = new(address, name_of(table[name]), None)


def _in_cupy(functions):
    """CuPy 14.2 has the runtime linked in, and keeps a pointer to each of the driver's functions."""
    from cupy.cuda import driver
    from cupy_backends.cuda.api import runtime

    # The first call sets the pointers, here from a library that has none of the functions.
    with mock.patch("ctypes.CDLL", return_value=ctypes.CDLL(None)), contextlib.suppress(SystemError):
        driver.ctxGetCurrent()
    code = _symbols(runtime)
    pointers = {name.rpartition("6driver_")[2]: at for name, at in _symbols(driver).items() if "__pyx_v_" in name}
    for name, address in functions.items():
        if name.startswith("cuda"):
            _overwrite(code[name], _JUMPS[platform.machine()] + struct.pack("P", address))
        else:
            ctypes.c_void_p.from_address(pointers[name]).value = address


def _symbols(module):
    """The addresses of an extension's symbols, with those that it does not export."""
    listing = subprocess.check_output(["nm", "--defined-only", module.__file__], text=True)
    offsets = {name: int(offset, 16) for offset, _, name in map(str.split, listing.splitlines())}
    known = "PyInit_" + module.__name__.rpartition(".")[2]
    base = ctypes.cast(ctypes.CDLL(module.__file__)[known], ctypes.c_void_p).value - offsets[known]
    return {name: base + offset for name, offset in offsets.items()}


def _overwrite(address, code):
    into_page, everything = address % mmap.PAGESIZE, mmap.PROT_READ | mmap.PROT_WRITE | mmap.PROT_EXEC
    pages = ctypes.c_void_p(address - into_page), ctypes.c_size_t(into_page + len(code))
    assert ctypes.CDLL(None).mprotect(*pages, everything) == 0
    ctypes.memmove(address, code, len(code))
