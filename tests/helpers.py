"""Making test data, and running scripts in a process of their own."""

import io
import os
import struct
import subprocess
import sys
import textwrap
import threading
import zlib
from pathlib import Path

import numpy as np
import pytest
from PIL import Image

import recio

ROOT = Path(__file__).parent.parent
GOLDEN = Path(__file__).parent / "golden"


def public_files(pattern):
    if "RECIO_TEST_DATA" not in os.environ:
        pytest.skip("RECIO_TEST_DATA is not set")
    paths = sorted(Path(os.environ["RECIO_TEST_DATA"]).glob(pattern))
    assert paths
    return paths


def picture(seed, width=40, height=32):
    """Smooth colours with noise, so that both short and long codes occur."""
    rng = np.random.default_rng(seed)
    coarse = Image.fromarray(rng.integers(0, 256, (4, 4, 3), np.uint8)).resize((width, height), Image.BICUBIC)
    noise = rng.normal(0, rng.uniform(1, 30), (height, width, 3))
    return Image.fromarray((np.asarray(coarse) + noise).clip(0, 255).astype(np.uint8))


def encode(image, format="JPEG", **options):
    buffer = io.BytesIO()
    image.save(buffer, format, **options)
    return buffer.getvalue()


def jpeg(seed, width=40, height=32, **options):
    return encode(picture(seed, width, height), **options)


def for_pillow(jpeg):
    """The same JPEG with a stray byte between two segments, which makes the native decoders leave it to Pillow."""
    at = 4 + int.from_bytes(jpeg[4:6], "big")
    return jpeg[:at] + b"\0" + jpeg[at:]


def jpeg_claiming(width, height, **options):
    data = jpeg(0, **options)
    at = data.index(b"\xff\xc2" if options else b"\xff\xc0") + 5
    return data[:at] + struct.pack(">HH", height, width) + data[at + 4 :]


def png_chunk(name, content):
    return struct.pack(">I", len(content)) + name + content + struct.pack(">I", zlib.crc32(name + content))


def png_claiming(width, height):
    header = png_chunk(b"IHDR", struct.pack(">IIBBBBB", width, height, 8, 2, 0, 0, 0))
    return b"\x89PNG\r\n\x1a\n" + header + png_chunk(b"IDAT", b"")


def pillow(data, mode="RGB"):
    pixels = np.asarray(Image.open(io.BytesIO(data)).convert("RGB").convert(mode))
    return pixels.reshape(*pixels.shape[:2], -1)


def write_rec(path, images, labels=None, keys=None):
    """By default, a record's label is its position."""
    with recio.RecordWriter(path, force=True) as writer:
        for position, data in enumerate(images):
            writer.write(data, position if labels is None else labels[position], keys and keys[position])
    return path


def numbered_rec(folder, count, **size):
    return write_rec(folder / "data.rec", [jpeg(seed, **size) for seed in range(count)])


def assert_true_rows(batch, dataset):
    """Every row, filler included, has the pixels, label and key of the record that it claims to be."""
    for image, label, key, index in zip(batch.images, batch.labels, batch.keys, batch.indices, strict=True):
        record = dataset[index]
        assert (label, key) == (record.label, record.key)
        assert np.array_equal(image.transpose(1, 2, 0), pillow(record.data))


def loader_threads():
    return [thread for thread in threading.enumerate() if thread.name.startswith("recio")]


def descriptors():
    return len(os.listdir("/dev/fd"))


def patch(path, offset, data):
    with path.open("r+b") as file:
        file.seek(offset)
        file.write(data)


def offsets_of(rec):
    return [int(line.split()[1]) for line in rec.with_suffix(".idx").read_text().splitlines()]


def script_command(script, *arguments):
    return [sys.executable, "-c", textwrap.dedent(script), *map(str, arguments)]


def run_script(script, *arguments, env=None):
    """Returns what it printed. It must succeed and write nothing to stderr."""
    result = subprocess.run(
        script_command(script, *arguments),
        cwd=ROOT,
        env={**os.environ, **(env or {})},
        capture_output=True,
        text=True,
        timeout=120,
    )
    assert (result.returncode, result.stderr) == (0, ""), result.stderr
    return result.stdout


def run_cli(*arguments, cwd=ROOT, **options):
    command = [sys.executable, "-m", "recio", *map(str, arguments)]
    return subprocess.run(command, cwd=cwd, capture_output=True, text=True, timeout=120, **options)


def assert_close(actual, expected, levels):
    assert actual.shape == expected.shape
    assert np.abs(actual.astype(int) - expected).max() <= levels


def id_map(seed, width=40, height=32, highest=20):
    ids = np.random.default_rng(seed).integers(0, highest + 1, (height, width))
    return ids.astype(np.uint8 if highest < 256 else np.uint16)


def palette_png(ids):
    """No colour's gray or channel equals its index."""
    image = Image.fromarray(ids)
    image.putpalette([value for index in range(int(ids.max()) + 1) for value in (255 - index, 200, 100)])
    return encode(image, "PNG")


def write_masked(path, count):
    """Records with 16-bit segmentation maps, and their number as meta."""
    with recio.RecordWriter(path) as writer:
        for number in range(count):
            ids = np.random.default_rng(number).integers(0, 2**16, (30, 40))
            writer.write(encode(Image.new("RGB", (40, 30), number), "JPEG"), segmentation=ids, meta={"n": number})
    return path
