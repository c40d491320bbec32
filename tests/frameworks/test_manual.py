"""Every Python snippet and every recio command of the manual runs."""

import os
import re
import shlex
import shutil
import subprocess
import sys

import numpy as np
import pytest

import recio
from recio import mx
from tests.helpers import GOLDEN, ROOT, run_cli

PAGES = [ROOT / "README.md", ROOT / "CHANGELOG.md", *sorted((ROOT / "docs").glob("*.md"))]
LOCAL_PAGES = [page for page in PAGES if page.name != "remote.md"]  # tests/storage runs that, against its own server


def blocks(page, language):
    return re.findall(rf"^```{language}\n(.*?)^```", page.read_text(), re.MULTILINE | re.DOTALL)


@pytest.fixture
def photos(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    for copy in range(4):
        for folder in (GOLDEN / "images").iterdir():
            shutil.copytree(folder, tmp_path / "photos" / folder.name / str(copy))


@pytest.mark.parametrize("page", [page for page in LOCAL_PAGES if blocks(page, "python")], ids=lambda page: page.name)
def test_snippets(page, photos, monkeypatch):
    for name in ("train.rec", "val.rec"):
        recio.pack("photos", name)
    names = {"model": lambda images: np.zeros((len(images), 3))}
    for block in blocks(page, "python"):
        exec(block.replace('device="cuda"', 'device="cpu"'), names)
    assert any(isinstance(value, recio.Loader | recio.Dataset | mx.io.DataIter) for value in names.values())


def test_the_snippets_pass_mypy(tmp_path):
    for page in PAGES:
        code = "".join(["from typing import Any\nmodel: Any\n", *blocks(page, "python")])
        (tmp_path / f"page_{page.stem.replace('-', '_')}.py").write_text(code)
    (tmp_path / "mistake.py").write_text('import recio\nrecio.Loader("a.rec", 4, labels="mask")\n')
    # Following torch's own imports takes minutes, and only its data set classes matter here.
    settings = "[mypy]\nfollow_imports = skip\nignore_missing_imports = True\n"
    settings += "[mypy-recio.*,numpy.*,PIL.*,torch,torch.utils,torch.utils.data.*]\nfollow_imports = silent\n"
    (tmp_path / "mypy.ini").write_text(settings)
    environment = os.environ | {"MYPYPATH": str(ROOT)}
    found = subprocess.run(
        [sys.executable, "-m", "mypy", "."], cwd=tmp_path, env=environment, capture_output=True, text=True
    )
    assert re.findall(r"^(\S+): error", found.stdout, re.MULTILINE) == ["mistake.py:2"], found.stdout + found.stderr


@pytest.mark.parametrize(
    "page", [ROOT / "README.md", ROOT / "docs/command-line.md", ROOT / "docs/mxnet.md"], ids=lambda page: page.name
)
def test_commands(page, photos, tmp_path):
    commands = [
        shlex.split(line, comments=True)
        for block in blocks(page, "sh")
        for line in block.splitlines()
        if line.startswith("recio ")
    ]
    assert commands
    for command in commands:
        result = run_cli(*command[1:], cwd=tmp_path)
        assert result.returncode == 0, result.stderr


@pytest.mark.parametrize("page", [*PAGES, *sorted((ROOT / "benchmarks").glob("*.md"))], ids=lambda page: page.name)
def test_links_lead_somewhere(page):
    for path, anchor in re.findall(r"\]\((?!https:)([^)#]*)#?([^)]*)\)", page.read_text()):
        target = page.parent / path if path else page
        assert target.exists(), path
        headings = re.findall(r"^#+ (.*)", target.read_text(), re.MULTILINE) if anchor else []
        assert not anchor or anchor in [re.sub(r"[^\w -]", "", each.lower()).replace(" ", "-") for each in headings]
