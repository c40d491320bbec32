"""recio.show for batches on the GPU."""

import numpy as np
import pytest

import recio
from tests.gpu import bed
from tests.tools.test_show import NORMALIZE, first_batch, write_pets

pytest.importorskip("webencodings")  # for the class names; `make gpu-report` installs nothing


def assert_drawn_as_on_the_cpu(folder, **options):
    path = write_pets(folder / "a.rec", [[2, 5, 1, 0.1, 0.2, 0.7, 0.8]] * 3)
    on_gpu, on_cpu = (
        first_batch(path, 4, transform=[NORMALIZE], labels="boxes", device=each, **options) for each in ("cuda", "cpu")
    )
    assert np.array_equal(recio.show(on_gpu), recio.show(on_cpu))


@pytest.mark.parametrize("dtype", ["float32", "float16", "bfloat16"])
def test_cupy(tmp_path, dtype):
    assert_drawn_as_on_the_cpu(tmp_path, dtype=dtype)


@pytest.mark.skipif(bool(bed.stand_in), reason="needs a GPU")
def test_torch(tmp_path, torch):
    assert_drawn_as_on_the_cpu(tmp_path, dtype="bfloat16", framework="torch")
