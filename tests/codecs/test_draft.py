"""`draft=True` against Pillow's `draft()`."""

import io

import numpy as np
import pytest
from PIL import Image

import recio
from recio import transforms as T
from tests.helpers import assert_close, encode, id_map, picture, public_files

SCALES = pytest.mark.parametrize("scale", [2, 4, 8])


def drafted(data, scale):
    image = Image.open(io.BytesIO(data))
    wanted = tuple(-(-side // scale) for side in image.size)
    image.draft(None, tuple(max(side // scale, 1) for side in image.size))
    return image.convert("RGB") if image.size == wanted else None


def load(source, *steps, **options):
    loader = recio.Loader(
        source, 1, transform=steps, layout="NHWC", threads=1, **{"draft": True, "exif": False} | options
    )
    return next(iter(loader)), loader.stats()["draft_hits"]


def sources(data, folder):
    """Without seek points and with them."""
    return [recio.Dataset([data]), recio.pack(recio.Dataset([data]), folder / "a.rec", force=True, quiet=True)]


def equals_pillows(data, scale, folder):
    """False if it cannot be compared."""
    if not (wanted := drafted(data, scale)) or min(wanted.size) < 2:
        return False
    part = max(wanted.height // 3, 1), max(wanted.width // 2, 1)
    for source in sources(data, folder):
        batch, hits = load(source, T.Resize(wanted.size[::-1]))
        if not hits:
            return False
        assert np.array_equal(batch.images[0], wanted)
        batch, _ = load(source, T.Resize(wanted.size[::-1]), T.CenterCrop(part))
        assert np.array_equal(batch.images[0], T.Compose([T.CenterCrop(part)])(wanted))
    return True


@SCALES
@pytest.mark.parametrize("progressive", [False, True])
@pytest.mark.parametrize("kind", ["4:4:4", "4:2:2", "4:2:0", "L", "CMYK", "restarts"])
def test_each_scale_and_subsampling(tmp_path, kind, progressive, scale):
    for size in (203, 157), (64, 48), (17, 33):
        image = picture(0, *size).convert(kind if kind in ("L", "CMYK") else "RGB")
        options = {"subsampling": kind} if ":" in kind else {"restart_marker_blocks": 3} if kind == "restarts" else {}
        assert equals_pillows(encode(image, progressive=progressive, quality=90, **options), scale, tmp_path)


@SCALES
@pytest.mark.parametrize(("pattern", "least"), [("photos/*.JPEG", 0.98), ("jpegsuite/*/*.jpg", 0.4)])
@pytest.mark.slow
def test_public_files(tmp_path, pattern, least, scale):
    paths = public_files(pattern)[scale % 3 :: 3] if "photos" in pattern else public_files(pattern)
    readable = [data for data in (path.read_bytes() for path in paths) if recio.Dataset([data]).sizes.all()]
    assert sum(equals_pillows(data, scale, tmp_path) for data in readable) >= least * len(readable)


def test_it_reduces_no_more_than_the_output_allows():
    data = encode(picture(0, 400, 300))
    for size, scale in ((37, 50), 8), ((39, 50), 4), ((150, 101), 2), ((151, 20), 1):
        batch, hits = load(recio.Dataset([data]), T.Resize(size))
        assert_close(batch.images[0], np.asarray(drafted(data, scale).resize(size[::-1], Image.BILINEAR)), 1)
        assert hits == (scale > 1)
    assert load(recio.Dataset([data]), T.Views([[T.Resize(20)], [T.CenterCrop(20)]]))[1] == 0
    assert load(recio.Dataset([data]), T.Views([[T.Resize(20)], [T.Resize(100)]]))[1] == 1


@pytest.mark.slow
@pytest.mark.parametrize("orientation", [1, 3, 6, 7])
@pytest.mark.parametrize("labels", ["boxes", "segmentation", "paired"])
def test_labels_and_geometry_stay_and_pixels_move_by_less_than_one(labels, orientation):
    exif = Image.Exif()
    exif[0x0112] = orientation
    x, y = np.mgrid[:487, :603][::-1]
    image = encode(Image.fromarray(np.dstack([x * 0.4, y * 0.5, x * 0]).astype(np.uint8)), exif=exif, quality=98)
    data = recio.Dataset([image], boxes=[[[0, 90, 80, 400, 410]]], segmentation=[id_map(0, 603, 487)], paired=[image])
    for seed in range(8):
        options = {"labels": labels, "geometry": True, "exif": True, "seed": seed}
        (full, _), (draft, hits) = (
            load(data, T.RandomResizedCrop(30, (0.3, 1)), draft=each, **options) for each in (False, True)
        )
        assert (hits, draft.labels.tobytes()) == (1, full.labels.tobytes())
        assert np.array_equal(draft.geometry.matrices, full.geometry.matrices)
        assert (
            np.abs(draft.images.astype(int) - full.images).max() <= 0.5 * 8 + 2
        )  # a reduced pixel's rise, and rounding
