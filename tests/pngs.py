"""Writing PNGs of every kind. Pillow writes only some, and never interlaces."""

import struct
import zlib

import numpy as np

from tests.helpers import png_chunk

GRAY, RGB, PALETTE, GRAY_ALPHA, RGB_ALPHA = 0, 2, 3, 4, 6
CHANNELS = {GRAY: 1, RGB: 3, PALETTE: 1, GRAY_ALPHA: 2, RGB_ALPHA: 4}
KINDS = [(color, depth) for color in (GRAY, PALETTE) for depth in (1, 2, 4, 8)]
KINDS += [(GRAY, 16), *((color, depth) for color in (RGB, GRAY_ALPHA, RGB_ALPHA) for depth in (8, 16))]
ADAM7 = [(0, 0, 8, 8), (4, 0, 8, 8), (0, 4, 4, 8), (2, 0, 4, 4), (0, 2, 2, 4), (1, 0, 2, 2), (0, 1, 1, 2)]


def packed(samples, depth):
    rows = samples.reshape(len(samples), -1)
    if depth == 16:
        return rows.astype(">u2").view(np.uint8)
    bits = np.unpackbits(rows.astype(np.uint8)[..., None], axis=2)[..., 8 - depth :]
    return np.packbits(bits.reshape(len(rows), -1), axis=1)


def filtered(rows, step, filters):
    """By the specification's own definitions."""
    padded = np.pad(rows.astype(int), ((1, 0), (step, 0)))
    neighbours = left, above, corner = np.array([padded[1:, :-step], padded[:-1, step:], padded[:-1, :-step]])
    paeth = np.choose(np.abs(left + above - corner - neighbours).argmin(axis=0), neighbours)
    guesses = np.choose(filters[:, None], [0, left, above, (left + above) // 2, paeth])
    return np.column_stack([filters, rows - guesses]).astype(np.uint8).tobytes()


def png_of(header, stream, chunk_bytes=1 << 30, before=b""):
    """`header` is width, height, depth, colour type and interlacing."""
    chunks = (png_chunk(b"IDAT", stream[at : at + chunk_bytes]) for at in range(0, len(stream), chunk_bytes))
    start = b"\x89PNG\r\n\x1a\n" + png_chunk(b"IHDR", struct.pack(">IIBBxxB", *header))
    return start + before + b"".join(chunks) + png_chunk(b"IEND", b"")


def random_png(seed, width, height, color=RGB, depth=8, interlaced=False, level=6, strategy=0, chunk_bytes=1 << 30):
    """Noise of some strength over flat patches, with a random filter for each row."""
    rng = np.random.default_rng(seed)
    shape = height, width, CHANNELS[color]
    patches = rng.integers(0, 1 << depth, shape).repeat(7, 0)[:height].repeat(9, 1)[:, :width]
    samples = (patches + rng.geometric(rng.choice([0.01, 0.3, 0.99]), shape)) % (1 << depth)
    parts = [samples[y::down, x::across] for x, y, across, down in (ADAM7 if interlaced else [(0, 0, 1, 1)])]
    step = max(CHANNELS[color] * depth // 8, 1)
    deflater = zlib.compressobj(level, memLevel=rng.choice([1, 8]), strategy=strategy)
    rows = (filtered(packed(part, depth), step, rng.integers(0, 5, len(part))) for part in parts if part.size)
    stream = (
        b"".join(deflater.compress(each) + deflater.flush(rng.choice([0, 1, 2])) for each in rows) + deflater.flush()
    )
    palette = png_chunk(b"PLTE", rng.bytes(3 << depth)) if color == PALETTE else b""
    return png_of((width, height, depth, color, interlaced), stream, chunk_bytes, palette)
