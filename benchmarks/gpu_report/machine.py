"""The hardware and the packages."""

import platform
import re
import shutil
import subprocess
from importlib import metadata
from pathlib import Path

from benchmarks.gpu_report.settings import cpu_count

_PACKAGES = r"cupy.*|cuda-bindings|torch|torchvision|jax|jax-cuda.*|nvidia-dali.*|numpy|pillow|setuptools"


def _gpus() -> str:
    if not shutil.which("nvidia-smi"):
        return "no nvidia-smi"
    query = "--query-gpu=name,memory.total,driver_version,pcie.link.gen.max,pcie.link.width.max"
    answer = subprocess.run(["nvidia-smi", query, "--format=csv,noheader"], capture_output=True, text=True)
    return "; ".join((answer.stdout or answer.stderr).splitlines())


def main() -> None:
    versions = {each.name.lower().replace("_", "-"): each.version for each in metadata.distributions() if each.name}
    packages = [f"{name} {version}" for name, version in sorted(versions.items()) if re.fullmatch(_PACKAGES, name)]
    model = re.search(r"model name\s*: (.*)", Path("/proc/cpuinfo").read_text())
    print(f"- Python {platform.python_version()} on {platform.platform()}")
    print(f"- {', '.join(packages)}")
    print(f"- {cpu_count()} CPUs: {model[1] if model else platform.machine()}\n")
    print(f"GPU, memory, driver, PCIe generation and lanes: {_gpus()}")


if __name__ == "__main__":
    main()
