"""Stores what this release pickles, for all later ones to open: python -m tests.released.pickled

It uses the public API alone. Paths are stored relative to this folder, so that the pickles open in any checkout.
"""

import contextlib
import json
import os
import pickle
import random
import zlib
from pathlib import Path
from unittest import mock

import numpy as np

import recio
from recio import mx
from recio import transforms as T
from tests.released.sources import BUCKETS

FOLDER = Path(__file__).parent
REC, FACES = "0.1.0/data.rec", "../golden/face/train.rec"
AS_FIRST_RELEASED = {"seed": 0, "last_batch": "pad", "exif": False, "background": None}
EXTRAS, BOXES = "0.2.0/extras/data.rec", "../golden/det/plain.rec"
SOURCES = "0.3.0/sources"


def every_step():
    """Resizing is by nearest neighbour, so that the bytes are the same on any machine."""
    return [
        *(T.Resize(30, "nearest", 80), T.RandomCrop(36, 1, True, (1, 2, 3)), T.Pad((1, 2, 3, 4), padding_mode="edge")),
        *(T.RandomHorizontalFlip(), T.RandomApply([T.ColorJitter(0.1, 0.2, 0.3, 0.1), T.GaussianBlur((3, 1))], 0.7)),
        *(np.flipud, T.RandomSolarize(99), T.RandomApply([np.fliplr]), T.RandomVerticalFlip(0.3), T.RandomGrayscale()),
        *(T.RandomErasing(value=(4, 5, 6)), T.Resize((33, 31), "nearest"), T.CenterCrop((30, 28))),
        *(T.RandomResizedCrop((9, 11), interpolation="nearest"), T.Normalize(0.5, 0.25)),
        *(T.RandomErasing(value="random"), T.RandomErasing(value=(1, 2, 3))),
    ]


def later_steps():
    """Those of 0.2."""
    policies = [
        T.RandAugment(),
        T.TrivialAugmentWide(),
        T.AutoAugment(),
        T.RandomRotation(30),
        T.RandomAffine(9, None, (1, 2)),
    ]
    tones = [
        T.RandomInvert(),
        T.RandomPosterize(3),
        T.RandomAutocontrast(),
        T.RandomEqualize(),
        T.RandomAdjustSharpness(2),
    ]
    shared = [T.RandomChoice(policies), T.RandomZoomOut(9, (1, 2)), T.ScaleJitter(30, (0.5, 1), "nearest"), np.negative]
    return [*shared, T.Resize((12, 16), "nearest"), T.Letterbox(16), T.Views([T.Compose(tones), [T.Grayscale(3)]])]


def readers_objects():
    """Those of 0.3."""
    pairs, table = recio.RecordFile(f"{SOURCES}/pairs"), recio.read_table(f"{SOURCES}/data.csv", classes=["b", "a"])
    images = [each.data for each in table]
    yield "read tar", recio.read_tar(f"{SOURCES}/data.tar", path_column="jpg")
    yield "read coco", recio.read_coco(f"{SOURCES}/coco.json")
    yield "read folder", recio.read_folder(f"{SOURCES}/photos")
    yield "read columns", recio.read_table({"image": images, "label": list("abcabc"), "fold": np.arange(6)})
    yield "read bytes", recio.Dataset(images, np.eye(6, 2), meta={"n": range(6)}, boxes=[[[1, 2, 3, 9, 9]]] * 6)
    yield "read and derived", (table + table).subset([9, 0, 4]).with_labels(["x", "y", "x"])
    options = {"transform": BUCKETS, "shuffle": True, "geometry": True, "pixel_cache": 1 << 20}
    batch = next(iter(loader := recio.Loader(pairs, 2, **options)))
    yield "loader with buckets", loader
    yield "batch with geometry", batch
    yield "record with a pair", pairs[3]


def objects():
    yield from readers_objects()
    options = {
        "transform": [each for each in later_steps() if each is not np.negative],
        "labels": "segmentation",
        "meta": True,
        "shuffle": "stream",
    }
    yield "loader with maps", (loader := recio.Loader(EXTRAS, 2, **options))
    yield "batch with meta", next(iter(loader))
    yield "record with a map", recio.RecordFile(EXTRAS)[2]
    yield "later steps", T.Compose(later_steps())
    yield "crop by boxes", [T.RandomIoUCrop(), T.Resize((8, 8), "nearest")]
    samplers = recio.samplers
    orders = [{}, {"shuffle": True}, {"shuffle": "blocks"}, {"sampler": [5, 1, 1, 8]}, {"sampler": samplers.PK(2, 2)}]
    orders += [{"sampler": samplers.ClassBalanced()}, {"sampler": samplers.Weighted(range(10))}]
    for number, order in enumerate(orders):
        loader = recio.Loader(REC, 4, transform=every_step(), exif=True, labels="vector", color="bgr", **order)
        batch = next(iter(loader))
        yield f"loader {number}", loader
    yield "batch", batch
    yield "sampler", samplers.Weighted(range(10))
    yield "steps", every_step()
    yield "record", recio.RecordFile(REC)[4]
    yield "data set", recio.RecordFile([REC, FACES, REC])
    yield "folder", recio.RecordFile("../golden/images")
    yield "image data set", recio.ImageDataset(REC, every_step())
    yield "mx steps", mx.image.CreateAugmenter((3, 8, 8), rand_crop=True, rand_mirror=True, brightness=0.5)
    yield "mx detection steps", mx.image.CreateDetAugmenter((3, 8, 8), rand_pad=1, rand_mirror=True, inter_method=0)
    yield "mx reader", mx.recordio.MXIndexedRecordIO(REC.replace(".rec", ".idx"), REC, "r")
    yield "error", recio.DecodeError("bad.", Path(REC), 3, 40)


def checksum(*values):
    return zlib.crc32(b"".join(each if isinstance(each, bytes) else np.asarray(each).tobytes() for each in values))


def of_batches(batches):
    return [checksum(*batch, batch.mask, batch.keys, batch.indices, batch.lengths, batch.pad) for batch in batches]


def behaviour(name, thing):
    """What using it gives, as JSON values."""
    random.seed(0)
    image, boxes = recio.decode(recio.RecordFile(REC)[0].data), np.float32([[1, 0.1, 0.2, 0.6, 0.7]])
    if name.startswith("loader"):
        return [thing.state_dict(), thing.stats()["images"], of_batches(thing)]
    if name.startswith("read"):
        return [thing.classes, [[checksum(each.data, each.key, each.label), each.meta] for each in thing]]
    if name == "mx steps":
        for step in thing:
            image = step(image)
        return checksum(image)
    if name == "mx detection steps":
        for step in thing:
            image, boxes = step(image, boxes)
        return checksum(image, boxes)
    return {
        "batch": lambda: of_batches([thing, thing.trim()]),
        "batch with meta": lambda: [of_batches([thing]), thing.meta],
        "batch with geometry": lambda: [of_batches([thing]), checksum(thing.geometry.matrices, thing.sizes)],
        "record with a pair": lambda: checksum(thing.data, thing.paired),
        "record with a map": lambda: [checksum(thing.data, thing.segmentation), thing.meta],
        "later steps": lambda: [checksum(*thing(image, seed)) for seed in range(20)],
        "crop by boxes": lambda: of_batches(
            recio.Loader(BOXES, 4, transform=thing, labels="boxes", **AS_FIRST_RELEASED)
        ),
        "sampler": lambda: of_batches(
            recio.Loader(REC, 4, sampler=thing, transform=[T.CenterCrop(4)], **AS_FIRST_RELEASED)
        ),
        "steps": lambda: of_batches(recio.Loader(REC, 4, transform=thing, **AS_FIRST_RELEASED)),
        "record": lambda: [thing == recio.RecordFile(REC)[4], thing.key],
        "data set": lambda: [checksum(thing.keys, thing.labels, *(each.data for each in thing)), thing.get(1).id],
        "folder": lambda: [checksum(thing.labels, *(each.data for each in thing)), thing.classes],
        "image data set": lambda: [checksum(*thing[position]) for position in range(len(thing))],
        "mx reader": lambda: checksum(*map(thing.read_idx, thing.keys)),
        "error": lambda: [str(thing), isinstance(thing, recio.DecodeError)],
    }[name]()


if __name__ == "__main__":
    with contextlib.chdir(FOLDER):
        with mock.patch.object(Path, "absolute", lambda path: path), mock.patch("os.path.abspath", os.fspath):
            stored = {name: pickle.dumps(thing, 4) for name, thing in objects()}
        expected = {name: behaviour(name, pickle.loads(data)) for name, data in stored.items()}
    (FOLDER / "pickles" / f"{recio.__version__}.pickle").write_bytes(pickle.dumps(stored, 4))
    (FOLDER / "pickles" / f"{recio.__version__}.json").write_text(json.dumps(expected) + "\n")
