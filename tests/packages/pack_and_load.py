"""What an installed recio must do, with nothing but its own dependencies. Prints what it ran on."""

import io
import json
import subprocess
import sys
import tempfile
from pathlib import Path

import cv2
import numpy as np
from PIL import Image

import recio
from recio import _native, mx

package = Path(recio.__file__).parent
assert package.parent.name == "site-packages", package
assert all((package / name).exists() for name in ("py.typed", "_native.pyi", "_cuda/finish.cu"))

SUFFIXES = {3: "png", 5: "webp", 6: "bmp"}

with tempfile.TemporaryDirectory() as folder:
    rng = np.random.default_rng(0)
    for number in range(7):
        path = Path(folder, "photos", "ab"[number % 2], f"{number}.{SUFFIXES.get(number, 'jpg')}")
        path.parent.mkdir(parents=True, exist_ok=True)
        Image.fromarray(rng.integers(0, 256, (48, 48, 3), np.uint8)).save(path, progressive=number == 4)
    command = Path(sys.executable).with_name("recio")
    for arguments in ("pack photos a.rec", "pack photos b.rec --resize 32", "check b.rec", "show a.rec a.png"):
        subprocess.run([command, *arguments.split()], cwd=folder, check=True, stdout=sys.stderr)

    with recio.Loader(Path(folder, "a.rec"), 4, shuffle=True, layout="NHWC") as loader:
        batches = [batch.trim() for batch in loader]
        assert sorted(np.concatenate([batch.labels for batch in batches])) == [0] * 4 + [1] * 3
        assert (loader.stats()["rix_hits"] > 0, loader.stats()["pillow_fallbacks"] > 0) == (True, True)
    for batch in batches:
        for image, index in zip(batch.images, batch.indices, strict=True):
            assert np.array_equal(image, Image.open(io.BytesIO(loader.dataset[index].data)))
    options = {"data_shape": (3, 24, 24), "batch_size": 7, "max_rotate_angle": 10, "random_h": 9}
    [batch] = mx.io.ImageRecordIter(path_imgrec=Path(folder, "b.rec"), **options)
    assert batch.data[0].asnumpy().std() > 1

print(json.dumps({"python": sys.version[:4], "numpy": np.__version__, "cv2": cv2.__version__, "simd": _native.SIMD}))
