"""Draws the fuzzers' first inputs: python -m tests.fuzz.seeds FOLDER"""

import itertools
import struct
import sys
import tempfile
from pathlib import Path

import cv2
import numpy as np
from PIL import Image

from recio import _native
from recio._cli import main as run_recio
from recio._recordio.frames import MAGIC, frame, pack_image
from tests.helpers import encode, jpeg, picture, write_rec
from tests.jpegs import SCRIPTS, as_ycck, rescanned, sampled
from tests.pngs import KINDS, random_png

SEPARATOR = b"<next file>"


def images():
    sizes = [(8, 8), (5, 19), (33, 17), (72, 40), (150, 90)]
    for seed, (size, subsampling, optimize) in enumerate(itertools.product(sizes, range(3), (False, True))):
        yield jpeg(seed, *size, subsampling=subsampling, optimize=optimize, quality=[10, 50, 90][seed % 3])
        yield jpeg(seed, *size, subsampling=subsampling, optimize=True, restart_marker_blocks=1 + seed % 7, quality=30)
    for seed, size in enumerate(sizes):
        gray = encode(picture(seed, *size).convert("L"), optimize=True)
        yield from (gray, gray[:-2])
        sampling = [cv2.IMWRITE_JPEG_SAMPLING_FACTOR, cv2.IMWRITE_JPEG_SAMPLING_FACTOR_440]
        yield cv2.imencode(".jpg", np.asarray(picture(seed, *size)), sampling)[1].tobytes()
    for orientation in range(2, 9):
        exif = Image.Exif()
        exif[0x0112] = orientation
        yield jpeg(orientation, 20, 12, exif=exif, optimize=True)
    yield jpeg(0, 24, 24, quality=100)
    yield jpeg(0, 24, 24, qtables=[[300] * 64] * 2)  # 16-bit tables, about which libjpeg prints a caution
    # Flat pictures have many blocks in few bytes, which the walk in several lanes needs.
    for mode, size in [("L", (200, 120)), ("RGB", (256, 192)), ("RGB", (4000, 8)), ("L", (8, 2000))]:
        yield encode(Image.new(mode, size, "teal"), optimize=True)


def multiscan_images():
    for seed, size in enumerate([(8, 8), (5, 19), (33, 17), (50, 40)]):
        image, restart = picture(seed, *size), ["0", "1", "2B"][seed % 3]
        yield from (
            rescanned(jpeg(seed, *size, subsampling=seed % 3), script, restart) for script in ("usual", *SCRIPTS)
        )
        yield from (sampled(image, factors, "usual") for factors in ("4x1", "3x2", "1x1,2x2,1x2", "1x4,1x2,2x1"))
        yield sampled(image, "2x1", None, "-rgb", "-optimize")
        yield encode(image.convert("L"), progressive=True, quality=100)
        yield from (cmyk := encode(image.convert("CMYK"), progressive=seed % 2, optimize=True), as_ycck(cmyk))
    yield encode(Image.new("RGB", (300, 200), "teal"), progressive=True)


def pngs():
    for seed, (kind, interlaced) in enumerate(itertools.product(KINDS, (False, True))):
        yield random_png(seed, 1 + seed % 13, 1 + seed % 11, *kind, interlaced, seed % 10, seed % 5, 40 + seed)
        yield random_png(seed, 30, 20, *kind, interlaced)
    yield encode(picture(0, 90, 70), "PNG")  # long enough for the large table
    yield encode(Image.new("RGB", (300, 200), "teal"), "PNG", exif=b"II*\0\10\0\0\0\1\0\x12\1\3\0\1\0\0\0\6\0\0\0")


def payloads():
    yield pack_image(3.0, 1, 0, jpeg(0, 8, 8, optimize=True))
    yield pack_image(np.float32([2, 5, 0, 0, 0, 1, 1]), 2, 0, MAGIC + b"data" + 2 * MAGIC)
    yield pack_image(np.float32([7, 9]), 0, 0, b"")
    yield from (b"", b"short", MAGIC)


def with_rix(image):
    payload = pack_image(0.0, 0, 0, image)
    entry = _native.Workspace().rix_entry(payload)[0]
    starts = struct.pack("<4q", *(32 + row * len(entry) for row in range(4)))
    return struct.pack("<H", len(payload)) + payload + starts + entry + entry[:8]


def data_sets():
    """A .rec, its .idx and its .rix."""
    small = [jpeg(seed, 8, 8, optimize=True, quality=20) for seed in range(3)]
    plain = small, [0, 1, 2], [0, 1, 2]
    faces = [b"", *small[:2], b""], [[3, 4], 0, 0, [1, 3]], [0, 1, 2, 3]
    boxes = small[:2], [[2, 5, 1, 0, 0, 1, 1], [2, 5]], [9, 4]
    for arguments in (plain, faces, boxes):
        with tempfile.TemporaryDirectory() as folder:
            rec = write_rec(Path(folder, "a.rec"), *arguments)
            assert run_recio(["index", str(rec)]) == 0
            data, idx, rix = (rec.with_suffix(suffix).read_bytes() for suffix in (".rec", ".idx", ".rix"))
        quoted = b"key;offset\r\n" + b"".join(b'"k%b";%b.0\r\n' % tuple(line.split()) for line in idx.splitlines())
        for form in (idx, b"", quoted, idx.decode().encode("utf-16")):
            yield SEPARATOR.join([data, form, rix])


def seeded(contents):
    return [struct.pack("<I", seed) + content for seed, content in enumerate(contents)]


def inputs():
    framed = [frame(payload) for payload in payloads()]
    return {
        "jpeg": seeded(images()),
        "seek_points": seeded(images()),
        "multiscan": seeded(multiscan_images()),
        "png": seeded(pngs()),
        "frames": [bytes(8) + content for content in (*framed, b"".join(framed))],
        "idx": seeded([b"0\t0\n1\t640\n", b"123456789012345678\t8\r\n" * 3, b"a\t1\n"] * 4),
        "rix": seeded(with_rix(image) for image in (*images(), *multiscan_images(), *pngs()) if len(image) < 2000),
        "labels": seeded([np.float32(each).tobytes() for each in ([3], [2, 5, *[1, 0.1, 0.2, 0.6, 0.9] * 2] * 2)] * 20),
        "steps": seeded(np.random.default_rng(seed).bytes(400 + seed % 2) for seed in range(200)),
        "data_set": list(data_sets()),
    }


if __name__ == "__main__":
    for target, contents in inputs().items():
        Path(sys.argv[1], target).mkdir(parents=True, exist_ok=True)
        for number, content in enumerate(contents):
            Path(sys.argv[1], target, f"seed-{number}").write_bytes(content)
