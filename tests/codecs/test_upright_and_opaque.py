"""What an image looks like in a viewer is what loads: upright, and with a background under transparent pixels."""

import io
import zlib

import numpy as np
import pytest
from PIL import Image, ImageOps

import recio
from recio import mx
from recio import transforms as T
from tests.helpers import encode, for_pillow, picture, pillow, png_chunk, run_cli, write_rec
from tests.pngs import GRAY, KINDS, PALETTE, RGB, packed, png_of, random_png

PICTURE = picture(0, 30, 20)
PNG = encode(PICTURE, "PNG")
XMP = b'<x:xmpmeta><rdf:Description tiff:Orientation="6"/></x:xmpmeta>'


def exif_of(orientation):
    exif = Image.Exif()
    exif[0x0112] = orientation
    return exif.tobytes()


def png_with(name, content, at=33):
    return PNG[:at] + png_chunk(name, content) + PNG[at:]


PROFILE = f"\nexif\n{len(exif_of(6)):8d}\n{exif_of(6).hex(chr(10), -18)}\n".encode()
TURNED = {
    "JPEG": encode(PICTURE, exif=exif_of(6)),
    "WebP": encode(PICTURE, "WEBP", exif=exif_of(6)),
    "eXIf": encode(PICTURE, "PNG", exif=exif_of(6)),
    "profile": png_with(b"tEXt", b"Raw profile type exif\0" + PROFILE),
    "zipped profile": png_with(b"zTXt", b"Raw profile type exif\0\0" + zlib.compress(PROFILE)),
    "profile at the end": png_with(b"iTXt", b"Raw profile type exif\0\1\0en\0\0" + zlib.compress(PROFILE), -12),
    "XMP in a PNG": png_with(b"iTXt", b"XML:com.adobe.xmp\0\0\0\0\0" + XMP),
    "XMP in a JPEG": encode(PICTURE, xmp=XMP),
    "XMP in a JPEG for Pillow": for_pillow(encode(PICTURE, xmp=XMP)),
    "XMP in a WebP": encode(PICTURE, "WEBP", xmp=b"<tiff:Orientation>6</tiff:Orientation>"),
    "EXIF before XMP": encode(PICTURE, exif=exif_of(8), xmp=XMP, progressive=True),
}


def every_way(data, load, tmp_path, **options):
    yield load(data, **options)[0]
    yield recio.ImageDataset(write_rec(tmp_path / "a.rec", [data]), **options)[0][0]
    yield T.Compose(**options)(data)
    yield T.Compose(**options)(Image.open(io.BytesIO(data)))


@pytest.mark.parametrize("data", TURNED.values(), ids=TURNED)
def test_images_are_upright_by_default(data, load, tmp_path):
    upright = np.asarray(ImageOps.exif_transpose(Image.open(io.BytesIO(data))))
    assert upright.shape == (30, 20, 3)
    assert all(np.array_equal(each, upright) for each in every_way(data, load, tmp_path))
    assert all(np.array_equal(each, pillow(data)) for each in every_way(data, load, tmp_path, exif=False))
    assert np.array_equal(recio.decode(data), pillow(data))


def test_a_damaged_profile_states_nothing():
    for content in (b"", b"\0", b"\0\0", b"\0\0" + zlib.compress(PROFILE)[:9], b"\0\0" + zlib.compress(bytes(10**7))):
        assert recio.decode(png_with(b"zTXt", b"Raw profile type exif" + content), exif=True).shape == (20, 30, 3)


def test_mx_ignores_xmp_as_opencv_does(tmp_path):
    rec = write_rec(tmp_path / "a.rec", [data := TURNED["XMP in a JPEG"]])
    batch = mx.io.ImageRecordIter(path_imgrec=str(rec), data_shape=(3, 20, 30), batch_size=1).next()
    assert np.array_equal(batch.data[0][0].transpose(1, 2, 0), pillow(data))


@pytest.mark.parametrize("crop", [False, True])
def test_show_turns_boxes_and_maps_with_the_image(tmp_path, crop):
    ids = np.tri(20, 30, dtype=np.uint8)
    upright = encode(PICTURE.transpose(Image.Transpose.ROTATE_270), "PNG")
    sheets = []
    for data, box, stored in (TURNED["eXIf"], [0, 0, 0.25, 0.5], ids), (upright, [0.5, 0, 1, 0.25], np.rot90(ids, -1)):
        with recio.RecordWriter(tmp_path / "a.rec", force=True) as writer:
            writer.write(data, [2, 5, 1, *box], segmentation=stored)
        sheets.append(np.asarray(recio.show(tmp_path / "a.rec", crop=crop)))
    assert np.array_equal(*sheets)


def on_background(data, color):
    image = Image.open(io.BytesIO(data)).convert("RGBA")
    canvas = Image.new("RGB", image.size, color)
    canvas.paste(image, mask=image)
    return np.asarray(canvas)


def icon(mode="RGBA"):
    pixels = np.random.default_rng(0).integers(0, 256, (20, 30, 4), np.uint8)
    pixels[:5, :, 3], pixels[5:9, :, 3] = 0, 255
    return Image.fromarray(pixels).convert(mode)


TRANSPARENT = {
    "RGBA": encode(icon(), "PNG"),
    "LA": encode(icon("LA"), "PNG"),
    "palette": encode(icon().quantize(), "PNG"),
    "short palette": encode(PICTURE.quantize(7), "PNG", transparency=bytes([0, 99])),
    "clear gray": encode(PICTURE.convert("L"), "PNG", transparency=PICTURE.convert("L").getpixel((3, 3))),
    "clear colour": encode(PICTURE, "PNG", transparency=PICTURE.getpixel((3, 3))),
    "GIF": encode(PICTURE.quantize(7), "GIF", transparency=2),
    "WebP": encode(icon(), "WEBP"),
    "lossless WebP": encode(icon(), "WEBP", lossless=True),
    "TIFF": encode(icon(), "TIFF"),
}


@pytest.mark.parametrize("data", TRANSPARENT.values(), ids=TRANSPARENT)
def test_transparent_pixels_lie_on_the_background(data, load, tmp_path):
    dropped = np.asarray(Image.open(io.BytesIO(data)).convert("RGBA"))[..., :3]
    white, colored = on_background(data, "white"), on_background(data, (9, 99, 199))
    assert not np.array_equal(white, dropped)
    for options, expected in ({}, white), ({"background": (9, 99, 199)}, colored), ({"background": None}, dropped):
        assert all(np.array_equal(each, expected) for each in every_way(data, load, tmp_path, **options))
    assert np.array_equal(recio.decode(data), dropped)
    assert np.array_equal(recio.decode(data, "bgr", (3, 2, 9, 8), background=(199, 99, 9)), colored[2:10, 3:12, ::-1])
    assert np.array_equal(load(data, color="gray")[0, ..., 0], Image.fromarray(white).convert("L"))


@pytest.mark.parametrize("interlaced", [False, True])
@pytest.mark.parametrize(("color", "depth"), [kind for kind in KINDS if kind[0] > PALETTE])
def test_every_kind_of_alpha_channel(color, depth, interlaced):
    data = random_png(1, 120, 90, color, depth, interlaced)
    assert np.array_equal(recio.decode(data, background=(1, 2, 3)), on_background(data, (1, 2, 3)))


@pytest.mark.parametrize(("color", "depth"), [(GRAY, 1), (GRAY, 2), (GRAY, 4), (GRAY, 16), (RGB, 16)])
def test_a_clear_colour_is_compared_at_its_own_depth(color, depth):
    top = (1 << depth) - 1
    samples = np.repeat([[[top], [top - 1]]], 1 + color, axis=2)
    clear = png_chunk(b"tRNS", top.to_bytes(2, "big") * (1 + color))
    data = png_of((2, 1, depth, color, False), zlib.compress(b"\0" + packed(samples, depth).tobytes()), before=clear)
    pixels = recio.decode(data, background=(1, 2, 3), value_range=(0, top))
    assert pixels.tolist() == [[[1, 2, 3], [round(255 * (top - 1) / top)] * 3]]


@pytest.mark.parametrize(("flags", "color"), [((), "white"), (("--background", "9,99,199"), (9, 99, 199))])
def test_pack_reencodes_onto_the_background(tmp_path, flags, color):
    (tmp_path / "icons").mkdir()
    (tmp_path / "icons/a.png").write_bytes(TRANSPARENT["RGBA"])
    assert run_cli("pack", tmp_path / "icons", tmp_path / "a.rec", "--encoding", "png", *flags).returncode == 0
    assert np.array_equal(
        pillow(recio.RecordFile(tmp_path / "a.rec")[0].data), on_background(TRANSPARENT["RGBA"], color)
    )
