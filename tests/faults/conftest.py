import subprocess
import sys
from pathlib import Path

import pytest

pytest.register_assert_rewrite("tests.faults.child")

from tests.faults.child import DataSet  # noqa: E402


@pytest.fixture
def data(tmp_path):
    return DataSet(tmp_path / "a.rec", 40)


@pytest.fixture
def few(tmp_path):
    return DataSet(tmp_path / "a.rec", 10)


@pytest.fixture(scope="session")
def failing_calls(tmp_path_factory):
    if sys.platform != "linux":
        pytest.skip("needs LD_PRELOAD")
    library, source = tmp_path_factory.mktemp("preload") / "failing.so", Path(__file__).with_name("failing_calls.c")
    subprocess.run(["cc", "-shared", "-fPIC", "-O1", "-Wall", "-Werror", "-o", library, source, "-ldl"], check=True)
    return str(library)
