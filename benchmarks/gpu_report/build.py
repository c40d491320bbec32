"""Builds the C core in place, with no network and whichever setuptools there is."""

import subprocess
import sys

from benchmarks.gpu_report.settings import Settings
from benchmarks.peers import ROOT


def main(settings: Settings) -> None:
    # Away from pyproject.toml, which an older setuptools refuses.
    folder = settings.work / "source"
    folder.mkdir()
    (folder / "csrc").symlink_to(ROOT / "csrc")
    command = [sys.executable, ROOT / "setup.py", "--quiet", "build_ext", "--build-lib", ROOT]
    if status := subprocess.run(command, cwd=folder).returncode:
        sys.exit(status)

    import recio

    print(f"recio {recio.__version__}, in {recio.__path__[0]}")


if __name__ == "__main__":
    main(Settings.of_this_part())
