"""What releases store from 0.3 on: shards of pairs, an indexed tar, and states for buckets and other sources."""

import io
import json
import tarfile
import zlib

import numpy as np

import recio
from recio import transforms as T
from tests.helpers import jpeg

SIZES = [(24, 16), (16, 24), (20, 20), (24, 16)] * 3
BUCKETS = [T.Buckets([(8, 12), (12, 8), (10, 10)], "nearest", "random"), T.RandomHorizontalFlip()]
CROP = [T.RandomCrop(12)]


def write(folder):
    (folder / "photos").mkdir(parents=True)
    images = [jpeg(seed, *size, optimize=True, quality=40) for seed, size in enumerate(SIZES)]
    pairs = [jpeg(99, 2 * width, 2 * height, optimize=True, quality=10) for width, height in SIZES]
    recio.pack(recio.Dataset(images, paired=pairs), folder / "pairs/data.rec", shards=2, quiet=True)
    with tarfile.open(folder / "data.tar", "w") as tar:
        for number, image in enumerate(images[:6]):
            for extension, data in ("jpg", image), ("cls", b"%d" % (number % 3)), ("txt", f"猫 {number}".encode()):
                (member := tarfile.TarInfo(f"{number}.{extension}")).size = len(data)
                tar.addfile(member, io.BytesIO(data))
    recio.index(folder / "data.tar", quiet=True)
    names = [f"photos/{number}.jpg" for number in range(6)]
    for name, image in zip(names, images, strict=False):
        (folder / name).write_bytes(image)
    (folder / "data.csv").write_text(
        "path,label\n" + "".join(f"{name},{'ab'[at % 2]}\n" for at, name in enumerate(names))
    )
    coco = {
        "images": [{"id": at, "file_name": name} for at, name in enumerate(names)],
        "annotations": [{"image_id": at, "category_id": 7, "bbox": [at, 2, 8, 9]} for at in range(6)],
        "categories": [{"id": 7, "name": "ant"}],
    }
    (folder / "coco.json").write_text(json.dumps(coco))


def loaders(folder):
    """Their steps are random but exact."""
    pairs, tar, table = (recio.RecordFile(folder / name) for name in ("pairs", "data.tar", "data.csv"))
    sources = {
        "buckets": (pairs, BUCKETS, {"shuffle": True}),
        "buckets on a rank": (pairs, BUCKETS, {"shuffle": "stream", "shard": (1, 2), "last_batch": "pad"}),
        "buckets of a sampler": (pairs, BUCKETS, {"sampler": recio.samplers.Weighted(range(1, 13))}),
        "tar": (tar, CROP, {"shuffle": "stream", "meta": True}),
        "table": (table, CROP, {"shuffle": True}),
        "coco": (recio.read_coco(folder / "coco.json"), CROP, {"shuffle": True}),
        "subset of a sum": ((table + table).subset([9, 0, 4, 4, 7]), CROP, {"shuffle": True}),
    }
    for name, (dataset, steps, options) in sources.items():
        yield name, recio.Loader(dataset, 2, transform=steps, seed=5, **options)


def rest_of(loader):
    """This pass and the next."""
    return [
        [batch.keys.tolist(), zlib.crc32(batch.images), zlib.crc32(np.round(batch.labels, 3)), batch.meta]
        for _ in range(2)
        for batch in loader
    ]


def resumes(folder):
    for name, loader in loaders(folder):
        loader.set_epoch(3)
        next(iter(loader))
        loader.load_state_dict(state := loader.state_dict())
        yield name, {"state": state, "batches": rest_of(loader)}
