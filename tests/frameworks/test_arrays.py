"""Batches as PyTorch and JAX arrays on the CPU, and ImageDataset under torch's DataLoader."""

import jax
import numpy as np
import pytest
import torch
from torch.utils import data

import recio
from recio import transforms as T
from tests.helpers import numbered_rec, offsets_of, pillow


@pytest.mark.parametrize("dtype", ["uint8", "float32", "float16", "bfloat16"])
@pytest.mark.parametrize(("framework", "kind"), [("torch", torch.Tensor), ("jax", jax.Array)])
def test_held_batches_equal_numpys(rec111, framework, kind, dtype):
    batches = list(recio.Loader(rec111, 10, framework=framework, dtype=dtype, prefetch=1))
    for batch, expected in zip(batches, recio.Loader(rec111, 10), strict=True):
        assert all(isinstance(array, kind) for array in (batch.images, batch.labels, batch.mask, batch.lengths))
        assert (type(batch.keys), str(batch.images.dtype).removeprefix("torch.")) == (np.ndarray, dtype)
        assert batch.images.tolist() == expected.images.tolist()
        assert batch.trim().labels.tolist() == batch.labels[batch.mask].tolist() == expected.trim().labels.tolist()


def test_to_moves_a_torch_batch(rec111):
    batch = list(
        recio.Loader(rec111, 100, last_batch="pad", framework="torch", device=torch.device("cpu"), dtype=torch.float16)
    )[-1]
    moved = batch.to("meta", non_blocking=True)
    assert [array.device.type for array in (*moved, moved.mask, moved.lengths)] == ["meta", "meta", "meta", "cpu"]
    assert (moved.pad, moved.keys is batch.keys, batch.images.device.type) == (89, True, "cpu")


def test_torchs_samplers(rec111, monkeypatch):
    monkeypatch.setenv("WORLD_SIZE", "2")
    monkeypatch.setenv("RANK", "1")
    sampler = data.DistributedSampler(range(111), 2, 1)
    loader = recio.Loader(rec111, 56, sampler=sampler)
    epochs = [batch.indices.tolist() for _ in range(2) for batch in loader]
    assert epochs[0] != epochs[1] == list(sampler)


@pytest.mark.filterwarnings(
    "ignore:.*fork:RuntimeWarning", "ignore:.*fork:DeprecationWarning", "ignore:This DataLoader will"
)
@pytest.mark.parametrize("context", ["fork", "spawn"])
def test_image_dataset_in_workers(rec111, context):
    dataset = recio.ImageDataset(rec111, [T.RandomHorizontalFlip()])
    dataset[0]
    loader = data.DataLoader(dataset, 16, num_workers=2, multiprocessing_context=context, persistent_workers=True)
    originals, flips = np.array([pillow(record.data) for record in recio.RecordFile(rec111)]), []
    for _ in range(2):
        images, labels = (torch.cat(each).numpy() for each in zip(*loader, strict=True))
        flips.append((images != originals).any(axis=(1, 2, 3)))
        assert np.array_equal(images, np.where(flips[-1][:, None, None, None], originals[:, :, ::-1], originals))
        assert (labels.dtype, labels.tolist()) == (np.int64, list(range(111)))
    assert not np.array_equal(*flips)
    assert not np.array_equal(flips[0][:16], flips[0][16:32])


class IndexMapping(recio.ImageDataset):
    """Reports the kind of memory that holds the index."""

    def __getitem__(self, position):
        address = self._records._catalog.parts[0].offsets.ctypes.data
        with open("/proc/self/maps") as maps:
            for line in maps:
                start, end = (int(bound, 16) for bound in line.split()[0].split("-"))
                if start <= address < end:
                    return line.split()[1], super().__getitem__(position)[1]


def test_spawned_workers_share_the_index(tmp_path):
    path = numbered_rec(tmp_path, 2)
    offset = offsets_of(path)[1]
    path.with_suffix(".idx").write_text("".join(f"{key}\t{offset}\n" for key in range(100_000)))
    loader = data.DataLoader(IndexMapping(path), None, num_workers=1, multiprocessing_context="spawn")
    assert tuple(next(iter(loader))) == ("rw-s", 1)
