"""InsightFace's .bin files."""

import os
import pickle
import struct

import numpy as np
import pytest

import recio
from tests.helpers import jpeg, pillow

IMAGES, SAME = [jpeg(seed) for seed in range(4)], [True, False]


def python2_pickle():
    strings = b"".join(pickle.BINSTRING + struct.pack("<i", len(image)) + image for image in IMAGES)
    return b"\x80\x02](" + strings + b"e](\x88\x89e\x86."


ARRAYS = [np.frombuffer(image, np.uint8).reshape(-1, 1) for image in IMAGES]
FORMS = {
    "python 2": python2_pickle(),
    **{f"bytes {protocol}": pickle.dumps((IMAGES, SAME), protocol) for protocol in (0, 2, 4)},
    **{f"arrays {protocol}": pickle.dumps((ARRAYS, np.array(SAME)), protocol) for protocol in (2, 4, 5)},
    "scalars": pickle.dumps([list(map(bytearray, IMAGES)), list(np.array(SAME))], 3),
}


@pytest.mark.parametrize("content", FORMS.values(), ids=FORMS)
def test_every_form_loads(tmp_path, content):
    (tmp_path / "lfw.bin").write_bytes(content)
    pairs = pickle.loads(pickle.dumps(recio.VerificationSet(tmp_path / "lfw.bin")))
    assert (pairs.same.tolist(), len(pairs), os.listdir(tmp_path)) == (SAME, 4, ["lfw.bin"])
    for _ in range(2):
        with recio.Loader(pairs, 3, layout="NHWC") as loader:
            batches = [batch.trim() for batch in loader]
        assert np.array_equal(np.concatenate([batch.images for batch in batches]), [pillow(data) for data in IMAGES])
        assert np.concatenate([batch.labels for batch in batches]).tolist() == [1, 1, 0, 0]


def test_no_code_is_run(tmp_path):
    class Trap:
        def __reduce__(self):
            return os.mkdir, (str(tmp_path / "sprung"),)

    (tmp_path / "lfw.bin").write_bytes(pickle.dumps(([Trap()] * 2, [True])))
    with pytest.raises(recio.FormatError, match=r"lfw.bin.*mkdir.*runs no code"):
        recio.VerificationSet(tmp_path / "lfw.bin")
    assert not (tmp_path / "sprung").exists()


@pytest.mark.parametrize(
    "content",
    [
        b"",
        python2_pickle()[:900],
        IMAGES[0],
        *map(pickle.dumps, [(IMAGES[:3], SAME), ([1, 2], [True]), (IMAGES, ["a", "b"]), ([], [])]),
    ],
    ids=range(7),
)
def test_other_files_are_refused(tmp_path, content):
    (tmp_path / "lfw.bin").write_bytes(content)
    with pytest.raises(recio.FormatError, match="not a verification set"):
        recio.VerificationSet(tmp_path / "lfw.bin")


def test_a_bad_image_is_named(tmp_path):
    (tmp_path / "lfw.bin").write_bytes(pickle.dumps(([*IMAGES[:3], b"junk"], SAME)))
    with pytest.raises(recio.DecodeError, match=r"lfw.bin, key 3"):
        list(recio.Loader(recio.VerificationSet(tmp_path / "lfw.bin"), 2))
