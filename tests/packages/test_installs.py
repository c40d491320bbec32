"""The files of `make dist` and the git URL, each installed into a new environment outside the checkout."""

import json
import os
import platform
import shutil
import subprocess
import sys
import sysconfig
import tarfile
import zipfile
from pathlib import Path

import pytest

from tests.helpers import ROOT

[WHEEL], [SDIST] = (ROOT / "dist").glob("*.whl"), (ROOT / "dist").glob("*.tar.gz")
SOURCES = {"wheel": WHEEL, "sdist": SDIST, "git": f"git+{ROOT.as_uri()}"}
# The oldest that pyproject.toml allows, and whatever is newest.
OLDEST = [
    "numpy==1.23.*",
    "opencv-python-headless==4.6.*",
    "pillow==10.1.*",
    "tqdm==4.60.*",
    "webencodings==0.5.1",
    "filetype==1.2.0",
    "pyyaml==6.0.1",
    "bracex==2.2",
    "wcmatch==8.4",
    "urllib3==2.0.2",
]
PINS = {"3.11": OLDEST, "3.13": []}

pytestmark = pytest.mark.timeout(900)


def run(*command, cwd=ROOT, **variables):
    env = {name: value for name, value in os.environ.items() if name != "PYTHONPATH"} | variables
    result = subprocess.run(list(map(str, command)), cwd=cwd, env=env, capture_output=True, text=True)
    assert result.returncode == 0, result.stdout + result.stderr
    return result.stdout


def installed(source, version, folder, **variables):
    if not shutil.which(f"python{version}"):
        pytest.skip(f"python{version} is not on the PATH")
    run(f"python{version}", "-m", "venv", folder / "venv", PYENV_VERSION=version)
    python = folder / "venv/bin/python"
    run(python, "-m", "pip", "install", "--no-compile", source, *PINS[version], cwd=folder, **variables)
    return python


@pytest.mark.parametrize("source", SOURCES)
@pytest.mark.parametrize("version", PINS)
def test_it_packs_and_loads(tmp_path, version, source):
    if source == "git" and not (ROOT / ".git").exists():
        pytest.skip("this is no clone")
    python = installed(SOURCES[source], version, tmp_path, **({"CC": "false"} if source == "wheel" else {}))
    found = json.loads(run(python, ROOT / "tests/packages/pack_and_load.py", cwd=tmp_path))
    print(found)
    assert found["python"] == version
    assert (found["numpy"].startswith("1.23."), found["cv2"].startswith("4.6.")) == (version == "3.11",) * 2
    run(python, ROOT / "tests/packages/use_extras.py", cwd=tmp_path)
    if version == "3.13":  # CuPy needs NumPy 2
        extras = ["remote", "parquet", "cuda12" if source == "sdist" else "cuda13"]
        location = SOURCES[source] if source == "git" else SOURCES[source].as_uri()
        run(python, "-m", "pip", "install", "--no-compile", f"recio[{','.join(extras)}] @ {location}", cwd=tmp_path)
        run(python, ROOT / "tests/packages/use_extras.py", *extras, cwd=tmp_path)
        run(python, ROOT / "tests/packages/pack_and_load.py", cwd=tmp_path)
    shutil.rmtree(tmp_path / "venv")


@pytest.mark.skipif(platform.machine() != "x86_64" or not shutil.which("qemu-x86_64"), reason="needs qemu on x86-64")
@pytest.mark.parametrize(("cpu", "kernels"), [("Nehalem", "scalar"), ("SandyBridge", "scalar"), ("Haswell", "avx2")])
def test_the_wheel_chooses_kernels_that_the_cpu_has(tmp_path, cpu, kernels):
    zipfile.ZipFile(WHEEL).extractall(tmp_path)
    script = "import _native; print(_native.SIMD, hex(_native.crc32c(b'123456789')))"
    printed = run("qemu-x86_64", "-cpu", cpu, sys.executable, "-c", script, PYTHONPATH=tmp_path / "recio")
    assert printed.split() == [kernels, "0xe3069283"]


@pytest.mark.parametrize("builder", ["3.12", "3.13"])
def test_a_wheel_from_a_newer_python_is_sound_on_the_oldest(tmp_path, builder):
    """Their headers take no reference to None, or call functions that 3.11 reads differently."""
    if not shutil.which(f"python{builder}"):
        pytest.skip(f"python{builder} is not on the PATH")
    run(f"python{builder}", "-m", "venv", tmp_path / "builder", PYENV_VERSION=builder)
    run(tmp_path / "builder/bin/python", "-m", "pip", "wheel", "--no-deps", "--no-cache-dir", SDIST, cwd=tmp_path)
    [wheel] = tmp_path.glob("*-cp311-abi3-*.whl")
    python = installed(wheel, "3.11", tmp_path, CC="false")
    for script in ("pack_and_load.py", "many_calls.py"):
        run(python, ROOT / "tests/packages" / script, cwd=tmp_path)
    shutil.rmtree(tmp_path / "venv")


def test_the_wheel_is_abi3_and_needs_no_library():
    assert "-cp311-abi3-manylinux" in WHEEL.name
    run(sys.executable, "-m", "abi3audit", "--strict", WHEEL)
    names = zipfile.ZipFile(WHEEL).namelist()
    assert [name for name in names if ".so" in name] == ["recio/_native.abi3.so"]
    assert {name.split("/")[0].split("-")[0] for name in names} == {"recio"}


def test_the_sdist_holds_the_repository():
    if not (ROOT / ".git").exists():
        pytest.skip("this is no clone")
    with tarfile.open(SDIST) as archive:
        packed = {name.partition("/")[2] for name in archive.getnames()}
    assert [name for name in run("git", "ls-files").splitlines() if name not in packed and name[0] != "."] == []


@pytest.mark.parametrize(("system", "first"), [("linux", "cp311-manylinux_"), ("macos", "cp311-macosx_")])
def test_cibuildwheel_accepts_the_configuration(system, first):
    assert run(sys.executable, "-m", "cibuildwheel", "--platform", system, "--print-build-identifiers").startswith(
        first
    )


@pytest.mark.parametrize("target", ["aarch64-macos", "x86_64-macos"])
def test_the_core_compiles_against_macos_headers(tmp_path, target):
    flags = f"-target {target} -std=c11 -O1 -Wall -Werror -D_GNU_SOURCE -DPy_LIMITED_API=0x030B0000 -Icsrc -shared"
    flags += f" -undefined dynamic_lookup -isystem {sysconfig.get_path('include')}"
    sources = Path(ROOT, "csrc").rglob("*.c")
    run(sys.executable, "-m", "ziglang", "cc", *flags.split(), "-o", tmp_path / "core.so", *sources)
    assert (tmp_path / "core.so").read_bytes().startswith(b"\xcf\xfa\xed\xfe")  # Mach-O
