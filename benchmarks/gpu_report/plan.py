"""The parts of the report, their order and their time."""

import os
import shutil
import sys
from pathlib import Path
from typing import NamedTuple

from benchmarks.gpu_report.running import Part
from benchmarks.gpu_report.settings import Settings
from benchmarks.peers import ROOT

# Other plug-ins, and warnings from the machine's own packages, must not spoil the run.
ENVIRONMENT = {"PYTEST_DISABLE_PLUGIN_AUTOLOAD": "1", "PYTHONUNBUFFERED": "1"}
_PYTEST = [sys.executable, "-m", "pytest", "-p", "pytest_timeout", "-p", "no:cacheprovider", "-W", "default", "-q"]
_TEST_NEEDS = ("pytest", "pytest_timeout", "hypothesis", "psutil", "ml_dtypes")


class Stage(NamedTuple):
    """Parts that may run at once. Time that a stage leaves goes to the next."""

    ends_by: int  # seconds after the start
    parts: list[Part]


def stages(settings: Settings, images: Path | None) -> list[Stage]:
    def part(title: str, module: str, *arguments: str, needs: tuple[str, ...] = ()) -> Part:
        return Part(title, settings.command(module, *arguments), needs)

    checks = [part("Images", "images", *[str(images.resolve())] if images else []), *_checks(settings)]
    training = ("torch", "torchvision")
    timetable = [
        Stage(80, [part("Machine", "machine"), part("Build", "build")]),
        Stage(190, checks),
        Stage(215, [part("Copies", "copies")]),
        Stage(255, [part("Threads", "scaling")]),
        Stage(350, [part("ResNet-50", "training", "ResNet-50", needs=training)]),
        Stage(440, [part("ViT-S", "training", "ViT-S", needs=training)]),
        Stage(475, [part("JAX", "jax_steps", needs=("jax",))]),
    ]
    # A rehearsal may be on a small and busy machine.
    return [Stage(each.ends_by * (5 if settings.rehearses else 1), each.parts) for each in timetable]


def _checks(settings: Settings) -> list[Part]:
    """A process for each file, as a device fault ends CUDA for its whole process."""
    # These take most of the suite's time, on the engine rather than on CuPy.
    choice = ["-k", "not at_any_moment and not discarding"] if settings.rehearses else []
    parts = [
        Part(f"Tests: {path.stem.removeprefix('test_')}", [*_PYTEST, "--tb=short", str(path), *choice], _TEST_NEEDS)
        for path in sorted((ROOT / "tests/gpu").glob("test_*.py"))
    ]
    toolkit = Path(os.environ.get("CUDA_HOME", "/usr/local/cuda"), "bin")
    sanitizer = shutil.which("compute-sanitizer") or shutil.which("compute-sanitizer", path=toolkit)
    for tool in ("memcheck", "initcheck"):
        # CuPy and its bindings make calls that they expect to fail.
        options = ["--tool", tool, "--error-exitcode", "1", "--report-api-errors", "no"]
        command = [
            sanitizer or "compute-sanitizer",
            *options,
            *_PYTEST,
            "tests/gpu/test_kernel.py",
            "-k",
            "not compiles",
        ]
        parts.append(Part(f"compute-sanitizer: {tool}", command, _TEST_NEEDS))
    return parts
