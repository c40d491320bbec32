"""The loaders that are compared, and the environments they run in."""

import json
import subprocess
import sys
from pathlib import Path
from typing import Any, NamedTuple

from benchmarks.workloads import Job, UnavailableError

ROOT = Path(__file__).parent.parent


class Contender(NamedTuple):
    name: str
    module: str
    requirements: tuple[str, ...] = ()  # none: it runs in this environment
    only: tuple[str, ...] = ()  # the workloads that it takes part in; none: all of its suite's

    def runs(self, workload: str) -> bool:
        return not self.only or workload in self.only

    def _environment(self, environments: Path) -> Path:
        """The folder of its packages, named after the first, so that contenders with the same list share it."""
        return environments / self.requirements[0].partition("==")[0]

    def python(self, environments: Path) -> Path:
        return self._environment(environments) / "bin" / "python" if self.requirements else Path(sys.executable)

    def install(self, environments: Path) -> None:
        if not self.requirements:
            return
        done, packages = self._environment(environments) / "installed.txt", ("psutil", "pillow", *self.requirements)
        if done.exists() and done.read_text() == " ".join(packages):
            return
        _run(sys.executable, "-m", "venv", done.parent)
        _run(self.python(environments), "-m", "pip", "install", "--quiet", *packages)
        done.write_text(" ".join(packages))

    def prepare(self, environments: Path, job: Job) -> str:
        """Writes the loader's own files, and returns the versions of its libraries."""
        return self._ask("prepare", environments, job)

    def find_fault(self, environments: Path, job: Job) -> str | None:
        """What is wrong with the loader's pixels, if anything."""
        return self._ask("check", environments, job)

    def measure(self, environments: Path, job: Job, seconds: float) -> dict[str, float]:
        """The rate, CPU time per image, peak memory and time to the first batch."""
        return self._ask("time", environments, job, seconds)

    def _ask(self, action: str, environments: Path, job: Job, seconds: float = 0) -> Any:
        arguments = action, self.module, job.data, job.workload, job.normalized, job.threads, seconds
        return json.loads(_run(self.python(environments), "-m", "benchmarks.measure", *arguments).splitlines()[-1])


def _run(*command: object) -> str:
    result = subprocess.run(list(map(str, command)), cwd=ROOT, capture_output=True, text=True)
    if result.returncode:
        raise UnavailableError((result.stderr.strip().splitlines() or [f"exit status {result.returncode}"])[-1])
    return result.stdout


# One list for everything that needs this torch, which takes 5 GB. recio itself is imported from the checkout.
_TORCH = ("torch==2.14.1", "torchvision==0.29.1", "timm==1.0.32", "opencv-python-headless", "tqdm", "webencodings")
_TORCH += ("transformers", "albumentations==2.0.8", "bracex", "pyyaml")
_SIMPLEJPEG = ("simplejpeg==1.9.0", "opencv-python-headless")
# It imports torch wherever that is installed, which would count in its memory.
_ALBUMENTATIONS = ("albumentations==2.0.8", "simplejpeg==1.9.0")
# It compiles against the system's libturbojpeg and OpenCV, and needs pkg-config to find them.
_FFCV = ("ffcv==1.0.2", "torch==2.13.0", "numba", "opencv-python-headless")
_MXNET = ("mxnet==1.9.1", "numpy==1.23.5", "opencv-python-headless<4.10")

RECIO = [Contender("recio, with .rix", "recio_rix"), Contender("recio, bare .rec", "recio_bare")]
PEERS = [
    Contender("cropped libjpeg-turbo pool", "turbo_crop"),
    Contender("simplejpeg + OpenCV pool", "simplejpeg_pool", _SIMPLEJPEG),
    Contender("DALI (CPU)", "dali", ("nvidia-dali-cuda120", "numpy")),
    Contender("FFCV", "ffcv_jpeg", _FFCV),
    Contender("torch DataLoader", "torch_folder", _TORCH),
    Contender("MXNet", "mxnet_iter", _MXNET),
]

RECIO_ON_RECIPES = [
    Contender("recio, with .rix", "recio_recipes", _TORCH),
    Contender("recio, bare .rec", "recio_recipes_bare", _TORCH),
]
PEERS_ON_RECIPES = [
    Contender("cropped libjpeg-turbo + torchvision pool", "turbo_randaugment", _TORCH, ("randaugment",)),
    Contender("timm's loader", "timm_loader", _TORCH, ("timm-recipe",)),
    Contender("timm's transform in a pool", "timm_pool", _TORCH, ("timm-recipe",)),
    Contender("simplejpeg + albumentations pool", "albumentations_pool", _ALBUMENTATIONS, ("multi-crop",)),
    Contender("simplejpeg + OpenCV pool", "opencv_segmentation", _SIMPLEJPEG, ("segmentation",)),
    Contender("torch DataLoader", "torch_recipes", _TORCH, ("randaugment", "multi-crop", "segmentation")),
]

_JPEGS = ("photo-12mp", "progressive")
PEERS_ON_FORMATS = [
    Contender("cropped libjpeg-turbo pool", "turbo_crop", only=_JPEGS),
    Contender("pyspng pool", "spng_pool", ("pyspng==0.1.4", "opencv-python-headless"), ("png", "png-32")),
    Contender("OpenCV pool", "opencv_pool", only=("progressive", "png", "png-32", "webp")),
    Contender("torch DataLoader", "torch_folder", _TORCH, ("progressive", "png", "png-32", "webp")),
]

PEERS_ON_SHORTCUTS = [
    Contender("cropped libjpeg-turbo pool", "turbo_crop", only=("train-cached", "val-cached", "photo-12mp-draft")),
    Contender("OpenCV pool", "opencv_pool", only=("webp-cached",)),
    Contender("arrays in memory + OpenCV pool", "memory_pool", only=("raw",)),
    Contender("FFCV, raw mode", "ffcv_raw", _FFCV, ("raw",)),
]

RECIO_ON_TASKS = [
    Contender("recio, with .rix", "recio_tasks", _TORCH),
    Contender("recio, bare .rec", "recio_tasks_bare", _TORCH),
]
PEERS_ON_TASKS = [
    Contender("cropped libjpeg-turbo pool", "turbo_tasks", only=("clip-rec", "clip-tar", "buckets")),
    Contender("simplejpeg + albumentations pool", "albumentations_compose", _ALBUMENTATIONS, ("albumentations",)),
    Contender("CLIP's processor in a pool", "processor_pool", _TORCH, ("clip-processor",)),
    Contender("MXNet", "mxnet_iter", _MXNET, ("mx-augmented",)),
]
