"""Every kind of call into and out of the C core, more often than a leak of references to None could survive."""

import gc
import io
import logging
import sys
import tempfile
from pathlib import Path

from PIL import Image

import recio
from recio import mx

logging.disable()
Image.new("RGB", (4, 4)).save(png := io.BytesIO(), "PNG")
SINGLETONS = (None, True, False)


def work(path):
    dataset = recio.RecordFile(path)
    steps = [lambda image: image, recio.transforms.CenterCrop(2)]
    with recio.Loader(dataset, 1, transform=steps, sampler=recio.samplers.PK(1, 1), on_error="skip") as loader:
        assert sum(1 for _ in loader) + loader.stats()["skipped"] == len(dataset)
    assert sum(recio.decode(record.data).size for record in dataset[1:]) == 48 * (len(dataset) - 1)
    options = {"data_shape": (3, 2, 2), "batch_size": 1, "inter_method": 2, "num_parts": 2, "part_index": 1}
    assert sum(1 for _ in mx.io.ImageRecordIter(path_imgrec=path, path_imgidx=path.with_suffix(".idx"), **options))
    gc.collect()
    return [sys.getrefcount(each) for each in SINGLETONS]


with tempfile.TemporaryDirectory() as folder:
    with recio.RecordWriter(path := Path(folder, "a.rec")) as writer:
        for key in range(10_000):
            writer.write(png.getvalue() if key else b"bad")
    before, after = work(path), work(path)
assert all(abs(now - then) < 1000 for then, now in zip(before, after, strict=True)), (before, after)
