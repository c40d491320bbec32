"""Packing COCO's JSON. tests/importers compares with pycocotools."""

import json
from pathlib import Path

import numpy as np
import pytest
from PIL import Image

import recio
from recio._tools.check import check
from tests.helpers import encode, jpeg, pillow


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
    ("bbox", "warning", "number"),
    [
        ([20, 16, 38, 30], "clipped", 1),
        ([5, 5, 0, 3], "left out", -1),
        ([50, 5, 4, 3], "left out", -1),
        ([0.1, 0.1, 0.5, 0.5], "fractions", 1),
    ],
)
def test_doubtful_boxes_warn(caplog, bbox, warning, number):
    assert pack([box(bbox)])[0].label[2] == number
    assert warning in caplog.text


def test_classes_number_the_categories_by_name():
    Path("names.txt").write_text("brush\ncat\n")
    assert pack([box()], classes="names.txt")[0].label[2] == 0
    with pytest.raises(recio.FormatError, match="'person' is not in the --classes"):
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
        ({"image_id": 139, "segments_info": []}, None, "annotation 2 .*no 'bbox'"),
        (box(), [image(), image()], "image 2 .*another image"),
        (box(), [image(width=0)], "image 1 .*0x32"),
        (box(), [image(width=80)], "image 1: a.jpg: the image is 40x32, but its boxes are for 80x32"),
        (box(), [image(file_name="c.jpg")], "image 1: c.jpg: cannot be read.*--root"),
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


@pytest.mark.parametrize("orientation", range(1, 9))
def test_boxes_turn_with_their_image(orientation):
    pixels, exif = np.zeros((32, 40), np.uint8), Image.Exif()
    pixels[4:12, 6:16], exif[0x0112] = 255, orientation
    Path("a.jpg").write_bytes(encode(Image.fromarray(pixels), exif=exif))
    record, empty = pack([box([6, 4, 10, 8]), box([6, 4, 10, 8], iscrowd=1)], encoding="png")
    shown = Image.fromarray(pillow(record.data)[..., 0] > 128)
    for corners in (record.label[3:], record.meta["crowds"][0][1:]):
        assert np.allclose(np.multiply(corners, shown.size * 2), shown.getbbox())
    assert empty.label[2:].tolist() == [-1] * 5


def test_a_centre_crop_is_refused():
    with pytest.raises(ValueError, match="boxes"):
        pack([box()], center_crop=True)


@pytest.mark.parametrize("id", ["139", 139.0])
def test_an_id_is_the_key_however_it_is_written(id):
    assert pack([box(image_id=id)], [image(id)]).keys.tolist() == [139]


def test_one_crowded_image_among_many_loads_whole():
    images = [image(id) for id in range(300)]
    with recio.Loader(pack([box()] * 90, images), 300, labels="boxes") as loader:
        assert next(iter(loader)).lengths[139] == 90
