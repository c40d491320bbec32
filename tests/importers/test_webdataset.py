"""Tars that webdataset wrote pack with what it reads from them."""

import numpy as np
import pytest
import webdataset

import recio
from tests.formats.alike import assert_loads_alike
from tests.helpers import id_map, palette_png, picture

pytestmark = pytest.mark.filterwarnings("ignore::ResourceWarning", "ignore::pytest.PytestUnraisableExceptionWarning")


@pytest.mark.parametrize("suffix", ["tar", "tar.gz"])
def test_shards(suffix):
    with webdataset.ShardWriter(f"train-%03d.{suffix}", maxcount=4, verbose=0) as writer:
        for row in range(10):
            writer.write(
                {
                    "__key__": f"v1.0/{'long' * 10 * row}{row}",
                    "jpg" if row % 3 else "png": picture(row),
                    "seg.png": palette_png(id_map(row)),
                    "cls": 1000 - row,
                    "txt": f"猫 {row}\n",
                    "json": {"row": [row]},
                }
            )
    dataset = recio.pack(f"train-*.{suffix}", "a.rec", segmentation="seg.png")
    samples = list(webdataset.WebDataset(f"train-{{000..002}}.{suffix}", shardshuffle=False).decode())
    assert len(dataset) == 10
    for row, (record, sample) in enumerate(zip(dataset, samples, strict=True)):
        assert (record.label, record.data) == (sample["cls"], sample.get("jpg") or sample["png"])
        assert record.meta == {"name": sample["__key__"], "txt": sample["txt"], "json": sample["json"]}
        assert np.array_equal(record.segmentation, id_map(row))
    in_place = recio.read_tar(f"train-{{000..002}}.{suffix}", segmentation="seg.png")
    assert list(in_place) == list(dataset)
    if suffix == "tar":
        assert_loads_alike(in_place, dataset, labels="segmentation")
