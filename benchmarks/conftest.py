from pathlib import Path

import pytest

from benchmarks import datasets


def pytest_addoption(parser: pytest.Parser) -> None:
    parser.addoption("--images", default="", help="a folder of JPEG photographs")


@pytest.fixture(scope="session")
def data(request: pytest.FixtureRequest, tmp_path_factory: pytest.TempPathFactory) -> Path:
    folder = tmp_path_factory.mktemp("workloads")
    datasets.build(datasets.photo_folder(request.config.getoption("images")), folder)
    return folder
