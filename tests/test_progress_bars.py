"""Who gets a progress bar."""

import pytest

from tests.helpers import jpeg, run_script

# A notebook's shell is one that has a kernel.
SCRIPT = """
    import sys, types, recio
    shell = {"notebook": types.SimpleNamespace(kernel=None), "console": object(), "imported": None}[sys.argv[1]]
    sys.modules["IPython"] = types.SimpleNamespace(get_ipython=lambda: shell)
    quiet = sys.argv[2] == "True"
    dataset = recio.pack(sys.argv[3], sys.argv[4], quiet=quiet)
    recio.index(dataset, quiet=quiet)
    recio.check(dataset, quiet=quiet)
"""


@pytest.mark.parametrize(
    ("shell", "quiet", "bars"),
    [("notebook", False, 3), ("notebook", True, 0), ("console", False, 0), ("imported", False, 0)],
)
def test_without_a_terminal_only_a_notebook_gets_bars(tmp_path, shell, quiet, bars):
    (tmp_path / "photos").mkdir()
    (tmp_path / "photos/a.jpg").write_bytes(jpeg(0))
    printed = run_script(SCRIPT, shell, quiet, tmp_path / "photos", tmp_path / "a.rec")
    assert printed.count("| 0/1 [") == bars
    assert printed.count("| 1/1 [") >= bars


def test_no_notebook_library_is_imported():
    script = "import sys, recio; print({'IPython', 'ipywidgets', 'tqdm.auto', 'tqdm.notebook'} & set(sys.modules))"
    assert run_script(script) == "set()\n"
