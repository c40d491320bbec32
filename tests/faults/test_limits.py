"""What is over a limit is refused without the memory that it claims. What users really bring is below them."""

import struct

import numpy as np
import pytest
from PIL import Image

import recio
from recio import transforms as T
from recio._recordio.frames import IMAGE_HEADER, MAGIC, MAX_PAYLOAD_BYTES, frame
from tests.faults.child import in_child, memory_capped
from tests.helpers import encode, jpeg, jpeg_claiming, patch, picture, png_claiming, write_rec

SPARE_BYTES = 240 << 20  # enough for the address space of a loader's threads, and less than any claim here


def edited(data, offset, layout, *values):
    return data[:offset] + struct.pack(layout, *values) + data[offset + struct.calcsize(layout) :]


def tiff_claiming(side):
    data = encode(picture(0), "TIFF", compression="tiff_lzw")
    for tag in (256, 257):
        data = edited(data, data.rindex(struct.pack("<HHI", tag, 3, 1)) + 8, "<H", side)
    return data


def gif_claiming(side):
    clearing = b"\x21\xf9\x04\x08\0\0\0\0"  # Pillow prepares the cleared background while it opens the file
    size = struct.pack("<HH", side, side)
    return b"GIF89a" + size + b"\0\0\0" + clearing + b",\0\0\0\0" + size + b"\0\x02\x02\x44\x01\0;"


CLAIMS = {
    "jpeg": jpeg_claiming,
    "progressive": lambda side, _: jpeg_claiming(side, side, progressive=True),
    "png": png_claiming,
    "ppm": lambda side, _: b"P6 %d %d 255 abc" % (side, side),
    "bmp": lambda side, _: edited(encode(picture(0), "BMP"), 18, "<ii", side, side),
    "gif": lambda side, _: gif_claiming(side),
    "tiff": lambda side, _: tiff_claiming(side),
    "webp": lambda side, _: edited(encode(picture(0), "WEBP", lossless=True), 21, "<I", 2**28 - 1),
}


@in_child
def test_a_header_that_claims_a_huge_image(tmp_path):
    """One size is over the limit on pixels, and the other just within it."""
    images = {(kind, side): claim(side, side) for kind, claim in CLAIMS.items() for side in (16000, 65000)}
    path = write_rec(tmp_path / "a.rec", images.values())
    whole_image_first = [T.ColorJitter(0.5), T.Resize((8, 8))]
    with memory_capped(SPARE_BYTES):
        for name, data in images.items():
            try:
                recio.decode(data)
            except recio.DecodeError:
                continue
            except MemoryError:
                pass
            raise AssertionError(name)
        for position in range(len(images)):
            with pytest.raises(recio.DecodeError, match=f"key {position},"):
                list(recio.Loader(path, 1, transform=whole_image_first, sampler=[position], threads=1))


@pytest.mark.parametrize(
    ("offset", "claim", "message"),
    [(4, MAX_PAYLOAD_BYTES, "truncated"), (8, 2**32 - 1, "up to 1,048,576 labels"), (8, 2**20, "not an image record")],
    ids=["record size", "labels over the limit", "labels that are not there"],
)
@in_child
def test_a_record_that_claims_too_much(tmp_path, offset, claim, message):
    path = write_rec(tmp_path / "a.rec", [jpeg(0)] * 3)
    patch(path, offset, struct.pack("<I", claim))
    with memory_capped(SPARE_BYTES):
        for read in (lambda: recio.RecordFile(path)[0], lambda: list(recio.Loader(path, 3, threads=1))):
            with pytest.raises(recio.FormatError, match=rf"key 0.*{message}"):
                read()


@in_child
def test_pieces_that_add_up_to_more_than_a_record(tmp_path):
    with (path := tmp_path / "a.rec").open("wb") as file:
        for kind in (1, 2, 3):
            file.write(MAGIC + struct.pack("<I", kind << 29 | 2**28))
            file.truncate(file.seek(2**28, 1))
    with memory_capped(SPARE_BYTES), pytest.raises(recio.FormatError, match="piece of this record is damaged"):
        recio.RecordFile(path)


@in_child
def test_an_idx_that_is_one_endless_line(tmp_path):
    path = write_rec(tmp_path / "a.rec", [jpeg(0)])
    with path.with_suffix(".idx").open("r+b") as file:
        file.truncate(4 << 30)
    with memory_capped(SPARE_BYTES), pytest.raises(recio.FormatError, match="line 2 has more than 4,096"):
        recio.RecordFile(path)


def test_an_offset_near_the_largest_number_is_past_the_end(tmp_path):
    path = write_rec(tmp_path / "a.rec", [jpeg(0)])
    path.with_suffix(".idx").write_text(f"0\t0\n1\t{2**63 - 1}\n")
    with pytest.raises(recio.FormatError, match=r"key 1.*truncated"):
        recio.RecordFile(path)


def test_the_most_labels_load_and_one_more_is_refused(tmp_path):
    most = np.arange(2**20, dtype=np.float32)
    [batch] = recio.Loader(write_rec(tmp_path / "a.rec", [jpeg(0)], [most]), 1, labels="vector")
    assert np.array_equal(batch.labels[0], most)
    (tmp_path / "b.rec").write_bytes(frame(IMAGE_HEADER.pack(2**20 + 1, 0, 0, 0) + bytes(4 * 2**20 + 4) + jpeg(0)))
    (tmp_path / "b.jpg").write_bytes(jpeg(0))
    (tmp_path / "b.lst").write_text("0\t" + "1\t" * (2**20 + 1) + "b.jpg\n")
    for attempt in (
        lambda: recio.Loader(tmp_path / "b.rec", 1),
        lambda: write_rec(tmp_path / "c.rec", [jpeg(0)], [np.append(most, 0)]),
        lambda: recio.pack(tmp_path / "b.lst", tmp_path / "c.rec"),
    ):
        with pytest.raises(recio.RecioError, match="1,048,576"):
            attempt()


@pytest.mark.parametrize(
    ("mode", "format", "options"),
    [
        ("L", "JPEG", {"optimize": True}),
        ("L", "JPEG", {"progressive": True}),
        ("1", "PNG", {"optimize": True}),
        ("1", "PPM", {}),
        ("1", "TIFF", {"compression": "group4"}),
    ],
)
def test_a_blank_page_is_no_empty_claim(mode, format, options):
    """A4 at 600 dpi, in the fewest bytes that each format can do."""
    page = encode(Image.new(mode, (4960, 7016)), format, **options)
    assert not recio.decode(page, crop=(4900, 7000, 60, 16)).any()
