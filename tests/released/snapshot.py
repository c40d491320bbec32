"""Stores what this release writes, for all later ones to open: python -m tests.released.snapshot"""

import json
import tempfile
import zlib
from pathlib import Path

import numpy as np

import recio
from recio import transforms as T
from recio._order.stream import Stream
from recio._recordio.frames import MAGIC
from tests.helpers import encode, jpeg, picture
from tests.released import sources

FOLDER = Path(__file__).parent
ORDERS = {
    "sequential": lambda count: {},
    "shuffled": lambda count: {"shuffle": True},
    "blocks": lambda count: {"shuffle": "blocks"},
    "stream": lambda count: {"shuffle": "stream"},
    "weighted": lambda count: {"sampler": recio.samplers.Weighted(1 + np.arange(count) % 5)},
    "balanced": lambda count: {"sampler": recio.samplers.ClassBalanced()},
    "pk": lambda count: {"sampler": recio.samplers.PK(2, 2)},
    "listed": lambda count: {"sampler": range(count - 1, -1, -1)},
}


def new_loader(dataset, order, **options):
    """The steps are random but exact, so their bytes are the same on any machine."""
    steps = [T.RandomCrop(16), T.RandomHorizontalFlip()]
    return recio.Loader(dataset, 4, transform=steps, last_batch="pad", **ORDERS[order](len(dataset)), **options)


def records_of(rec):
    return [[each.key, np.ravel(each.label).tolist(), zlib.crc32(each.data)] for each in recio.RecordFile(rec)]


def next_batches(loader, count=6):
    batches = (batch for _ in range(count) for batch in loader)
    return [[batch.keys.tolist(), zlib.crc32(batch.images)] for _, batch in zip(range(count), batches, strict=False)]


def long_list(rec, folder):
    """The same records under a million keys, as some orders take other paths on a large data set."""
    offsets = [line.split()[1] for line in rec.with_suffix(".idx").read_text().splitlines()]
    (folder / "long.rec").write_bytes(rec.read_bytes())
    (folder / "long.idx").write_text("".join(f"{key}\t{offsets[key % len(offsets)]}\n" for key in range(10**6)))
    return folder / "long.rec"


def _pack(scratch, rec):
    images = [jpeg(seed, 72, 24, subsampling=seed % 3, optimize=True, quality=60) for seed in range(6)]
    images += [jpeg(6, restart_marker_blocks=2), jpeg(7, progressive=True), encode(picture(8, 16, 16), "PNG")]
    images.append(jpeg(9) + b"".join(MAGIC + b"\0" for _ in range(4)))  # stored in pieces
    lines = []
    for number, data in enumerate(images):
        (scratch / f"{number}.jpg").write_bytes(data)
        labels = [number % 3, 0.5] if number == 4 else [number % 3]
        lines.append("\t".join(map(str, [100 - 7 * number, *labels, f"{number}.jpg\n"])))
    (scratch / "data.lst").write_text("".join(lines))
    (scratch / "data.classes.txt").write_text("ant\nbee\n猫\n", "utf-8")
    return recio.pack(scratch / "data.lst", rec)


def _write_extras(rec):
    """Footers of each kind."""
    with recio.RecordWriter(rec) as writer:
        for number, highest in enumerate((3, 255, 65535)):
            ids = np.random.default_rng(number).integers(0, highest + 1, (20, 24))
            writer.write(jpeg(number, 24, 20), segmentation=ids, meta={"txt": "猫", "n": [number]} if number else None)
    recio.index(rec, quiet=True)


def extras_of(rec):
    steps = [T.RandomCrop(16, 3), T.RandomHorizontalFlip()]
    [batch] = recio.Loader(rec, 3, transform=steps, labels="segmentation", meta=True, seed=0)
    stored = [[zlib.crc32(each.segmentation), each.meta] for each in recio.RecordFile(rec)]
    return [stored, zlib.crc32(batch.images), zlib.crc32(batch.labels), batch.meta]


def stream_orders():
    """At sizes that have each number of lanes."""
    sizes = [(50_000, 5 * 10**9), (100_000, 10**10), (1_281_167, 147 * 10**9), (5_800_000, 30 * 10**9)]
    return [zlib.crc32(Stream(count, size).records(7, np.arange(0, count, 97))) for count, size in sizes]


def _resumes(rec):
    dataset = recio.RecordFile(rec)
    for order in ORDERS:
        with new_loader(dataset, order, seed=12345) as loader:
            loader.set_epoch(3)
            next(iter(loader))
            loader.load_state_dict(state := loader.state_dict())
            yield order, {"state": state, "batches": next_batches(loader)}


if __name__ == "__main__":
    rec = FOLDER / recio.__version__ / "data.rec"
    with tempfile.TemporaryDirectory() as scratch:
        classes = _pack(Path(scratch), rec).classes
        stored = {"classes": classes, "records": records_of(rec)}
        stored |= {"short": dict(_resumes(rec)), "long": dict(_resumes(long_list(rec, Path(scratch))))}
    (rec.parent / "extras").mkdir()
    _write_extras(extras := rec.parent / "extras/data.rec")
    stored |= {"extras": extras_of(extras), "stream": stream_orders()}
    sources.write(rec.parent / "sources")
    stored["sources"] = dict(sources.resumes(rec.parent / "sources"))
    rec.with_name("expected.json").write_text(json.dumps(stored) + "\n")
