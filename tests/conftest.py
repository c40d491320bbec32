import os
import signal
import sys

import numpy as np
import pytest
from hypothesis import HealthCheck, settings

import recio

pytest.register_assert_rewrite("tests.helpers")

from tests.helpers import numbered_rec, write_rec  # noqa: E402

settings.register_profile(
    "seeded", derandomize=True, deadline=None, database=None, suppress_health_check=list(HealthCheck)
)
settings.load_profile("seeded")

# Or importing these asks the network for their latest version.
os.environ.update(NO_ALBUMENTATIONS_UPDATE="1", LIGHTLY_DID_VERSION_CHECK="True")

# A background job ignores Ctrl-C, and so would the processes that tests start.
signal.signal(signal.SIGINT, signal.default_int_handler)


@pytest.fixture(autouse=True)
def seeded_generators():
    """A loader without a seed draws one from these."""
    np.random.seed(0)
    if torch := sys.modules.get("torch"):
        torch.manual_seed(0)


@pytest.fixture(scope="session")
def rec111(tmp_path_factory):
    return numbered_rec(tmp_path_factory.mktemp("rec111"), 111)


@pytest.fixture
def load(tmp_path):
    def load(data, *steps, count=1, layout="NHWC", seed=0, **options):
        path = write_rec(tmp_path / "one.rec", [data] * count)
        with recio.Loader(path, count, transform=steps, layout=layout, seed=seed, threads=1, **options) as loader:
            return next(iter(loader)).images

    return load
