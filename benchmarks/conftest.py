from pathlib import Path

import pytest

from benchmarks import datasets
from benchmarks.loaders import turbo_crop
from benchmarks.workloads import UnavailableError


def pytest_addoption(parser: pytest.Parser) -> None:
    parser.addoption("--images", default="", help="a folder of JPEG photographs")


@pytest.fixture(scope="session")
def data(request: pytest.FixtureRequest, tmp_path_factory: pytest.TempPathFactory) -> Path:
    folder = tmp_path_factory.mktemp("workloads")
    datasets.build(datasets.photo_folder(request.config.getoption("images")), folder)
    return folder


@pytest.fixture(scope="session")
def checks(request: pytest.FixtureRequest, tmp_path_factory: pytest.TempPathFactory) -> Path:
    folder = tmp_path_factory.mktemp("checks")
    datasets.build_checks(datasets.photo_folder(request.config.getoption("images")), folder)
    return folder


@pytest.fixture(scope="session")
def peer_versions() -> str:
    try:
        return turbo_crop.versions()
    except UnavailableError as error:
        reason = str(error)
    pytest.exit(reason, returncode=1)
