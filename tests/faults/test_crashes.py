"""Calls that could take the process down, each in a process of its own."""

import pytest

from tests.helpers import jpeg, run_script


@pytest.mark.parametrize("interpolation", ["nearest", "bilinear", "bicubic"])
def test_an_extreme_warp_stays_within_its_image(interpolation):
    script = """
        import itertools, sys, numpy as np
        from recio import transforms as T
        shears = [(90, 90), (-90, -90), (0, 0, 90, 90), (90, 90, 90, 90), (89.999999, 90)]
        for shear, scale, degrees in itertools.product(shears, [1, 1e-2, 1e-3, 1e-8, 1e-300, 1e300], [0, 45, 90]):
            warp = T.RandomAffine((degrees,) * 2, None, (scale,) * 2, shear, sys.argv[1], fill=7)
            for shape in (101, 100, 3), (100, 101, 3), (1, 64, 3):
                assert (T.Compose([warp])(np.full(shape, 7, np.uint8), 0) == 7).all()
    """
    run_script(script, interpolation)


def test_forking_while_a_folder_is_being_read(tmp_path):
    """A child reuses the stacks of its parent's threads, so no shared table may point into them."""
    (tmp_path / "a").mkdir()
    for number in range(16):  # large, so that the workers are mostly reading
        (tmp_path / f"a/{number}.jpg").write_bytes(jpeg(number) + bytes(3 << 20))
    script = """
        import itertools, os, signal, sys, warnings, recio
        warnings.simplefilter("ignore", DeprecationWarning)
        batches = itertools.chain.from_iterable(itertools.repeat(recio.Loader(sys.argv[1], 8, threads=4)))
        for _ in range(40):
            next(batches)
            if not (child := os.fork()):
                signal.alarm(20)
                os._exit(sum(len(batch.keys) for batch in recio.Loader(sys.argv[1], 8, threads=4)))
            assert os.waitstatus_to_exitcode(os.waitpid(child, 0)[1]) == 16
    """
    run_script(script, tmp_path)
