"""PNGs of every kind, sound and not."""

import itertools
import zlib

import numpy as np
import pytest
from PIL import Image

import recio
from recio._codecs.decoding import Decoding
from recio._codecs.pillow_codec import decode_with_pillow
from recio._transforms import pipeline
from tests.exactness import assert_exact, assert_exact_and_native
from tests.helpers import encode, picture, pillow, png_chunk, public_files
from tests.pngs import GRAY, KINDS, PALETTE, RGB, filtered, packed, png_of, random_png

DATA = encode(picture(0, 90, 70), "PNG")
ROWS = bytes(9 * 8)  # of a black 8 x 8 gray image
HIGH_BYTES = 127.5, 127.5 + 255 * 256  # the range that rounds each sample to its high byte
HEADER = 8, 8, 8, GRAY, False


@pytest.mark.parametrize("interlaced", [False, True])
@pytest.mark.parametrize(("color", "depth"), KINDS)
def test_every_kind_filter_and_level(tmp_path, color, depth, interlaced):
    sizes = [
        *itertools.product((1, 2, 5, 9), (1, 3, 8)),
        *np.random.default_rng(0).integers(9, 120, (8, 2)),
        (330, 260),
    ]
    images = [
        random_png(seed, *size, color, depth, interlaced, seed % 10, seed // 4 % 5, [1, 77, 8192][min(seed, 2)])
        for seed, size in enumerate(sizes)
    ]
    for data in images:
        assert_exact(data, np.random.default_rng(len(data)), value_range=HIGH_BYTES)
    assert_exact_and_native(images, tmp_path, value_range=HIGH_BYTES)
    assert_exact(images[-1], np.random.default_rng(0))  # only a large one has too many levels to be refused


def test_photographs(tmp_path):
    paths = public_files("photos/*.JPEG")[::10]
    images = [
        encode(Image.fromarray(pillow(path.read_bytes())), "PNG", compress_level=n % 10) for n, path in enumerate(paths)
    ]
    assert_exact_and_native(images, tmp_path)


@pytest.mark.parametrize("period", [1, 2, 3, 5, 7, 8, 9, 15, 16, 17, 300, 32_000])
def test_long_matches_in_rows_longer_than_the_window(period):
    samples = np.resize(np.random.default_rng(0).integers(0, 256, period), (3, 200_000, 1))
    stream = zlib.compress(filtered(packed(samples, 8), 1, np.zeros(3, int)), 9)
    assert np.array_equal(recio.decode(png_of((200_000, 3, 8, GRAY, False), stream), "gray"), samples)


def test_an_index_beyond_the_palette_is_black():
    data = png_of((3, 1, 8, PALETTE, False), zlib.compress(bytes([0, 1, 0, 200])), before=png_chunk(b"PLTE", b"abcdef"))
    assert recio.decode(data).tobytes() == pillow(data).tobytes() == b"defabc\0\0\0"


METADATA = {
    "long text": png_chunk(b"zTXt", b"Comment\0\0" + zlib.compress(bytes(3_000_000))),
    "wrong checksum": png_chunk(b"iCCP", b"Profile\0\0" + zlib.compress(bytes(200)))[:-1] + b"?",
    "short": png_chunk(b"gAMA", b"\1") + png_chunk(b"tRNS", b"\1") + png_chunk(b"eXIf", b"II*\0\xff"),
    "unknown": png_chunk(b"prVt", bytes(99)),
}


@pytest.mark.parametrize("chunk", METADATA.values(), ids=METADATA)
def test_metadata_never_stops_the_pixels(chunk):
    for at in (33, len(DATA) - 12):
        data = DATA[:at] + chunk + DATA[at:]
        assert np.array_equal(recio.decode(data), pillow(DATA))
        assert np.array_equal(decode_with_pillow(data, Decoding(True, (9, 9, 9)), int).pixels, pillow(DATA))


def test_only_the_pixels_must_be_whole():
    for cut in range(1, 21):  # the end chunk, and both checksums
        assert np.array_equal(recio.decode(DATA[:-cut]), pillow(DATA))
    for length in (*range(34, len(DATA) - 24, 501), len(DATA) - 24):
        with pytest.raises(recio.DecodeError, match="truncated"):
            recio.decode(DATA[:length], crop=(0, 0, 4, 4))


def test_a_changed_bit_is_noticed_whatever_the_crop(monkeypatch):
    """Pillow then has the last word, as it reads some such files."""
    monkeypatch.setattr(pipeline, "decode_with_pillow", lambda *_: "left to Pillow")
    rng = np.random.default_rng(0)
    for at in (*range(16, 33), *rng.integers(41, len(DATA) - 30, 300)):
        damaged = bytearray(DATA)
        damaged[at] ^= 1 << rng.integers(8)
        with pytest.raises(recio.DecodeError, match=r"left to Pillow|truncated"):
            recio.decode(damaged, crop=(0, 0, 50, 6))


def test_surplus_data_is_passed_over_unless_it_has_no_end():
    assert not recio.decode(png_of(HEADER, zlib.compress(ROWS + b"\1" * 500_000))).any()
    deflater = zlib.compressobj()
    start, more = (deflater.compress(bytes(1 << 20)) + deflater.flush(zlib.Z_FULL_FLUSH) for _ in range(2))
    with pytest.raises(recio.DecodeError, match="goes on for megabytes"):
        recio.decode(png_of(HEADER, start + more * 20_000))


@pytest.mark.parametrize("interlaced", [False, True])
@pytest.mark.parametrize("color", [GRAY, RGB])
def test_16_bit_samples_that_come_out_black_are_refused(color, interlaced):
    samples = np.full((1, 1, 1 + color), 4095)
    dark, light = (
        png_of((1, 1, 16, color, interlaced), zlib.compress(b"\0" + packed(each, 16).tobytes()))
        for each in (samples, samples + 1)
    )
    assert (recio.decode(light) == 16).all()
    with pytest.raises(recio.RecioError, match="value_range"):
        recio.decode(dark)
