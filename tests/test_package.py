"""The shape of the package."""

import ast
import re
import subprocess
import sys

import recio
from tests.helpers import ROOT, run_script

# A part may import only what is listed before it.
LAYERS = [
    "_native",
    "_arguments",
    "_caching",
    "_wording",
    "_progress_bars",
    "_errors",
    "_launchers",
    "_cpus",
    "_memory",
    "_storage",
    "_recordio",
    "_steps",
    "_translation",
    "_imaging",
    "transforms",
    "_drawing",
    "_datasets",
    "_importers",
    "_order",
    "samplers",
    "_engine",
    "_cuda",
    "_loader",
    "_old_pickles",
    "_tools",
    "mx",
    "huggingface",
    "timm",
    "__init__",
    "_cli",
    "__main__",
]


def imported_parts(path):
    for node in ast.walk(ast.parse(path.read_text())):
        if isinstance(node, ast.ImportFrom) and node.module == "recio":
            yield from (alias.name for alias in node.names)
        elif isinstance(node, ast.ImportFrom) and node.module.startswith("recio."):
            yield node.module.split(".")[1]
        elif isinstance(node, ast.Import) and any(alias.name == "recio" for alias in node.names):
            yield "__init__"


def test_imports_point_one_way():
    for path in (ROOT / "recio").rglob("*.py"):
        if path.match("mx/tools/*"):  # only a way to start the command line
            continue
        own = path.relative_to(ROOT / "recio").parts[0].removesuffix(".py")
        assert [part for part in imported_parts(path) if LAYERS.index(part) > LAYERS.index(own)] == [], path


def test_only_the_listed_names_are_public():
    for module in (recio, recio.samplers, recio.transforms):
        assert sorted(name for name in vars(module) if name[0] != "_" and name != "mx") == sorted(module.__all__)


def test_only_the_bindings_include_python():
    sources = {path.relative_to(ROOT / "csrc"): path.read_text() for path in (ROOT / "csrc").rglob("*.[ch]")}
    assert [str(path) for path, text in sources.items() if "<Python.h>" in text] == ["python/bindings.h"]
    assert {path.parts[0] for path, text in sources.items() if "bindings.h" in text} == {"python"}


def test_the_bindings_use_no_format_that_depends_on_the_headers():
    """Built by Python 3.13, a "#" format fails on 3.11."""
    for path in (ROOT / "csrc/python").glob("*.c"):
        assert not re.search(r'"[^" ]*[syz]#', path.read_text()), path


def test_heavy_packages_are_imported_on_first_use():
    assert run_script("import sys, recio; print({'cv2', 'torch', 'jax', 'cupy'} & set(sys.modules))") == "set()\n"


def test_the_demo_runs():
    result = subprocess.run([sys.executable, "examples/demo.py"], cwd=ROOT, capture_output=True, text=True, check=True)
    assert (
        len(re.findall(r"epoch \d: .* images/s, .* MB resident, last batch 33 real \+ 67 filler", result.stdout)) == 5
    )


def test_what_only_linux_has_is_optional(rec111):
    script = """
        import mmap, os, sys, recio
        from pathlib import Path
        del os.sched_getaffinity, os.posix_fadvise, mmap.MADV_HUGEPAGE
        read_text = Path.read_text
        Path.read_text = lambda path: read_text(Path("/missing") if path.parts[1] in ("proc", "sys") else path)
        print(len(list(recio.Loader(sys.argv[1], 50, shuffle="blocks"))))
    """
    assert run_script(script, rec111) == "3\n"
