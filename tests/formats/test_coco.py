"""Packing COCO's JSON. tests/importers compares with pycocotools."""

import io
import itertools
import json
from pathlib import Path

import numpy as np
import pytest
from PIL import Image, ImageOps

import recio
from recio._tools.check import check
from tests.helpers import encode, jpeg
from tests.tools.test_pack import make_tree


@pytest.fixture(autouse=True)
def photos(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    for name in "ab":
        Path(f"{name}.jpg").write_bytes(jpeg(0))


def box(bbox=(10, 8, 20, 16), **others):
    return {"image_id": 139, "category_id": 90, "bbox": bbox, **others}


def image(id=139, file_name="a.jpg", **others):
    return {"id": id, "file_name": file_name, "width": 40, "height": 32, **others}


def pack(annotations, images=None, categories=((90, "brush"), (1, "person")), **options):
    document = {
        "images": images or [image(), image(7, "b.jpg")],
        "annotations": annotations,
        "categories": [{"id": id, "name": name} for id, name in categories],
    }
    Path("a.json").write_text(json.dumps(document))
    return recio.pack("a.json", "a.rec", force=True, **options)


def test_boxes_crowds_and_an_image_without_objects(caplog):
    dataset = pack([box(), box([-0.1, 0, 40.3, 32.2], category_id=1), box(iscrowd=1)])
    [batch] = recio.Loader(dataset, 2, labels="boxes")
    assert (batch.keys.tolist(), batch.lengths.tolist(), dataset.classes) == ([139, 7], [2, 0], ["person", "brush"])
    assert batch.labels[0, :2].tolist() == [[1, 0.25, 0.25, 0.75, 0.75], [0, 0, 0, 1, 1]]
    assert dataset[0].meta == {"name": "a.jpg", "image_id": 139, "crowds": [[1, 0.25, 0.25, 0.75, 0.75]]}
    assert (caplog.text, check("a.rec").problems) == ("", [])


@pytest.mark.parametrize(
    ("bbox", "label"), [([20, 16, 38, 30], [1, 0.5, 0.5, 1, 1]), ([5, 5, 0, 3], [-1] * 5), ([50, 5, 4, 3], [-1] * 5)]
)
def test_a_box_is_clipped_to_its_image(bbox, label):
    assert pack([box(bbox)])[0].label[2:].tolist() == label


@pytest.mark.parametrize(
    ("annotations", "message"),
    [
        ([box([0.1, 0.1, 0.5, 0.5])], "fractions"),
        ([box([20, 16, 38, 30])] * 8, "another form"),
        ([box([200, 160, 38, 30])], "another size"),
        ([box(iscrowd=1), box(ignore=1)], "all its boxes are crowds"),
        ([box([9, 9, -3, 3])], "annotation 1 has the box 1 9 9 6 12"),
    ],
)
def test_boxes_that_mean_something_else_are_refused(annotations, message):
    with pytest.raises(recio.FormatError, match=message):
        pack(annotations)


def test_lvis_and_cocos_own_layout():
    make_tree(Path("coco"), {"val2017/1.jpg": jpeg(0), "annotations/x": b""})
    entry = {"id": 139, "width": 40, "height": 32, "coco_url": "http://host.invalid/val2017/1.jpg"}
    for name, own in ("lvis_v1_val", entry), ("instances_val2017", entry | {"file_name": "1.jpg"}):
        document = {"images": [own], "annotations": [box()], "categories": [{"id": 90, "name": "brush"}]}
        Path(f"coco/annotations/{name}.json").write_text(json.dumps(document))
        assert recio.read_coco(f"coco/annotations/{name}.json")[0].label.tolist() == [2, 5, 0, 0.25, 0.25, 0.75, 0.75]


def test_panoptic_colours_become_classes():
    colours = np.zeros((32, 40, 3), np.uint8)
    colours[:8], colours[8:24, 10:30] = (1, 2, 3), (9, 0, 0)
    make_tree(Path("maps"), {"a.png": encode(Image.fromarray(colours), "PNG")})
    segments = [{"id": 0x030201, "category_id": 7, "bbox": [0, 0, 40, 8]}, box(id=9)]
    del segments[1]["image_id"]
    categories = [{"id": 7, "name": "sky", "isthing": 0}, {"id": 90, "name": "brush", "isthing": 1}]
    annotations = [{"image_id": 139, "file_name": "a.png", "segments_info": segments}]
    Path("a.json").write_text(json.dumps({"images": [image()], "annotations": annotations, "categories": categories}))
    dataset = recio.read_coco("a.json", segmentation="maps")
    [batch] = recio.Loader(dataset, 1, labels="segmentation")
    assert (batch.labels[0, [0, 10, 30], 20].tolist(), dataset[0].label[2:].tolist()) == (
        [0, 1, 255],
        [1, 0.25, 0.25, 0.75, 0.75],
    )


def test_classes_number_the_categories_by_name():
    Path("names.txt").write_text("brush\ncat\n")
    assert pack([box()], classes="names.txt")[0].label[2] == 0
    with pytest.raises(recio.FormatError, match=r"'person', which is .*not among the classes"):
        pack([box(category_id=1)], classes="names.txt")


def test_captions_and_ids_that_are_text():
    [record] = pack([{"image_id": "x", "caption": text} for text in ("one", "two")], [image("x")], ())
    assert (record.key, record.label, record.meta) == (
        0,
        0,
        {"name": "a.jpg", "image_id": "x", "captions": ["one", "two"]},
    )


@pytest.mark.parametrize(
    ("annotation", "images", "message"),
    [
        (box(image_id=5), None, "annotation 2 .*no image has the id 5"),
        (box(category_id=5), None, "annotation 2 .*no category has the id 5"),
        (box([1, 2, 3]), None, "annotation 2 .*four finite"),
        (box([1, 2, 3, float("nan")]), None, "annotation 2 .*four finite"),
        (box(None), None, "annotation 2 .*wrong"),
        ({"image_id": 139, "category_id": 1}, None, "annotation 2 .*no 'bbox'"),
        (box(), [image(), image()], "image 2 .*another has the id"),
        (box(), [image(width=80)], "image 1: a.jpg: the image is 40x32, but its boxes are for 80x32"),
        (box(), [image(file_name="c.jpg")], "image 1 names c.jpg.*--root"),
    ],
)
def test_errors_name_the_entry(annotation, images, message):
    with pytest.raises(recio.RecioError, match=f"a.json: {message}"):
        pack([box(), annotation], images)


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("[1]", "not COCO's"),
        ('{"images": 3}', "not COCO's"),
        ('{"images": [', "not one whole JSON"),
        ("[" * 10**5, "not one whole JSON"),
    ],
    ids=range(4),
)
def test_other_json(text, message):
    Path("a.json").write_text(text)
    with pytest.raises(recio.FormatError, match=message):
        recio.pack("a.json", "a.rec")


def save_marked(name, orientation, is_upright):
    """It has a white patch where the box [6, 4, 10, 8] lies on the upright or the stored image. Returns that size."""
    pixels, exif = np.zeros((32, 40), np.uint8), Image.Exif()
    pixels[4:12, 6:16], exif[0x0112] = 255, {6: 8, 8: 6}.get(orientation, orientation)
    marked = Image.fromarray(pixels)
    if is_upright:
        marked = ImageOps.exif_transpose(Image.open(io.BytesIO(encode(marked, "PNG", exif=exif))))
    exif[0x0112] = orientation
    Path(name).write_bytes(encode(marked, exif=exif, quality=100))


@pytest.mark.parametrize(
    "options", [{}, {"encoding": "png"}, {"center_crop": True}, {"resize": 64, "center_crop": True}], ids=str
)
@pytest.mark.parametrize("is_upright", [False, True])
@pytest.mark.parametrize("orientation", range(1, 9))
def test_boxes_stay_on_their_objects(orientation, is_upright, options):
    """The second image is a portrait, whose size shows on which side up the file's boxes were drawn."""
    save_marked("a.jpg", orientation, is_upright)
    save_marked("b.jpg", 6, is_upright)
    packed = pack([box([6, 4, 10, 8]), box([6, 4, 10, 8], iscrowd=1)], **options)
    assert (packed[0].meta["crowds"], packed[1].label[2:].tolist()) == ([packed[0].label[2:].tolist()], [-1] * 5)
    for dataset, exif in itertools.product([packed, recio.read_coco("a.json")], [False, True]):
        [batch] = recio.Loader(dataset.subset([0]), 1, exif=exif)
        shown = Image.fromarray(batch.images[0, 0] > 128)
        assert np.allclose(batch.labels[0, 0, 1:] * (shown.size * 2), shown.getbbox(), atol=0.01)


def test_without_that_evidence_they_are_upright():
    save_marked("a.jpg", 3, is_upright=True)
    [batch] = recio.Loader(pack([box([6, 4, 10, 8])]).subset([0]), 1)
    assert np.allclose(batch.labels[0, 0, 1:] * (40, 32, 40, 32), (6, 4, 16, 12))


@pytest.mark.parametrize("id", ["139", 139.0])
def test_an_id_is_the_key_however_it_is_written(id):
    assert pack([box(image_id=id)], [image(id)]).keys.tolist() == [139]


def test_one_crowded_image_among_many_loads_whole():
    images = [image(id) for id in range(300)]
    with recio.Loader(pack([box()] * 90, images), 300, labels="boxes") as loader:
        assert next(iter(loader)).lengths[139] == 90
