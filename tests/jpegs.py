"""Writing JPEGs in the forms that Pillow cannot, with libjpeg's own programs."""

import shutil
import subprocess
import tempfile

import pytest

from tests.helpers import encode

# Each scan is its components, its band of coefficients, and its lowest bit before and after it.
SCRIPTS = {
    "bands": "0 1 2: 0 0 0 0; 0: 1 2 0 0; 2: 1 63 0 0; 0: 40 63 0 0; 1: 1 63 0 0; 0: 3 39 0 0;",
    "bits": "0: 0 0 0 2; 1 2: 0 0 0 1; 0: 1 63 0 4; 0: 1 63 4 3; 0: 0 0 2 1; 1: 1 63 0 1; 2: 1 63 0 0; 0: 1 9 3 2;"
    "0: 10 63 3 2; 0: 1 63 2 1; 0 1 2: 0 0 1 0; 0: 1 63 1 0; 1: 1 63 1 0;",
    "sequential": "0; 1; 2;",
    "pairs": "2; 0 1;",
}


def _run(program, data, script, *arguments):
    if not shutil.which(program):
        pytest.skip(f"needs {program}, which Debian has in libjpeg-turbo-progs")
    with tempfile.NamedTemporaryFile("w") as file:
        print(SCRIPTS.get(script, script), file=file, flush=True)
        scans = ["-progressive"] if script == "usual" else ["-scans", file.name] if script else []
        return subprocess.run([program, *scans, *arguments], input=data, capture_output=True, check=True).stdout


def rescanned(data, script="usual", restart="0", optimize=False):
    """`restart` is in rows of MCUs, or with a B in MCUs."""
    return _run("jpegtran", data, script, "-restart", restart, *["-optimize"] * optimize)


def sampled(image, factors, script=None, *options):
    return _run("cjpeg", encode(image, "PPM"), script, "-sample", factors, *options)


def as_ycck(cmyk):
    """The same samples, with an Adobe marker that says otherwise."""
    at = cmyk.index(b"Adobe") + 11
    return cmyk[:at] + b"\2" + cmyk[at + 1 :]
