"""Builds the C core; pyproject.toml has the rest."""

import shutil
import sysconfig
from pathlib import Path

from setuptools import Extension, setup
from setuptools.command.build_ext import build_ext


class ExplainedBuild(build_ext):
    """Says what is missing, which a compiler's own error rarely does."""

    def build_extensions(self) -> None:
        compiler = self.compiler.compiler_so[0]
        if not shutil.which(compiler):
            raise SystemExit(f"recio needs a C compiler, and '{compiler}' was not found. Install gcc or clang.")
        if not Path(sysconfig.get_path("include"), "Python.h").exists():
            raise SystemExit("recio needs Python.h. Install python3-dev (Debian) or python3-devel (Fedora).")
        super().build_extensions()


if sysconfig.get_config_var("Py_GIL_DISABLED"):
    raise SystemExit(
        "recio cannot be built for a free-threaded Python, which lacks the stable ABI. Use an ordinary one."
    )

setup(
    ext_modules=[
        Extension(
            "recio._native",
            # Files for other CPUs compile to nothing: macOS builds for two of them at once.
            sources=sorted(str(path) for path in Path("csrc").rglob("*.c")),
            depends=sorted(str(path) for path in Path("csrc").rglob("*.h")),
            include_dirs=["csrc"],
            define_macros=[("Py_LIMITED_API", "0x030B0000"), ("_GNU_SOURCE", "1")],
            libraries=["m"],
            # Without contraction, floating point gives the same bytes on every CPU.
            extra_compile_args=[
                "-std=c11",
                "-O3",
                "-ffp-contract=off",
                "-fno-trapping-math",
                "-fvisibility=hidden",
                "-pthread",
            ],
            py_limited_api=True,
        )
    ],
    cmdclass={"build_ext": ExplainedBuild},
    options={"bdist_wheel": {"py_limited_api": "cp311"}},
)
