"""The shape of the package."""

import ast
import inspect
import re
import shutil
import subprocess
import sys

import pytest

import recio
from tests.helpers import ROOT, run_script

# A part may import only what is listed before it.
LAYERS = [
    "_native",
    "_build_check",
    "_arguments",
    "_caching",
    "_wording",
    "_habits",
    "_progress_bars",
    "_errors",
    "_versions",
    "_launchers",
    "_cpus",
    "_memory",
    "_storage",
    "_recordio",
    "_codecs",
    "_transforms",
    "transforms",
    "_drawing",
    "_data",
    "_formats",
    "_order",
    "samplers",
    "_engine",
    "_image_dataset",
    "_cuda",
    "_loader",
    "_tools",
    "mx",
    "_migrations",
    "huggingface",
    "timm",
    "torch",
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
    assert re.search(r"Pillow loop: .*\n.*one thread: .* times that\n.*all CPUs: .* times that", result.stdout)


def test_an_unbuilt_checkout_says_what_to_run(tmp_path):
    shutil.copytree(ROOT / "recio", tmp_path / "recio", ignore=shutil.ignore_patterns("*.so", "__pycache__"))
    # Without site, an editable install cannot lend it a core.
    result = subprocess.run([sys.executable, "-S", "-c", "import recio"], cwd=tmp_path, capture_output=True, text=True)
    assert "pip install --editable ." in result.stderr.splitlines()[-1]


def test_help_describes_every_argument():
    for documented in (recio.Loader, recio.RecordFile, recio.pack, recio.check, recio.index, recio.show):
        described = re.findall(r"^    (\w+): ", inspect.getdoc(documented), re.MULTILINE)
        assert set(described) == set(inspect.signature(documented).parameters), documented
    public = [getattr(module, name) for module in (recio, recio.samplers, recio.transforms) for name in module.__all__]
    assert [each for each in public if not each.__doc__] == []


@pytest.mark.parametrize(
    ("habit", "ours"),
    [
        ("num_workers", "threads"),
        ("drop_last", "last_batch"),
        ("pin_memory", "device"),
        ("collate_fn", "batch_transform"),
    ],
)
def test_dataloaders_keywords_get_our_word(rec111, habit, ours):
    with pytest.raises(TypeError, match=f"no `{habit}`.*{ours}"):
        recio.Loader(rec111, 4, **{habit: True})


def test_a_subclass_may_have_those_keywords(rec111):
    class Familiar(recio.Loader):
        def __init__(self, source, num_workers):
            super().__init__(source, 4, threads=num_workers)

    assert "Threads: 1," in Familiar(rec111, num_workers=1).describe()


def test_a_torch_data_set_is_no_source(rec111):
    with pytest.raises(TypeError, match=r"of type ImageDataset.*ImageFolder's root"):
        recio.Loader(recio.ImageDataset(rec111), 4)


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
