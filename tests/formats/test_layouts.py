"""A folder's layout: class folders, splits, captions, metadata, maps, YOLO and VOC."""

import io
import json
from pathlib import Path

import numpy as np
import pytest
from PIL import Image, ImageDraw, ImageOps

import recio
from recio import transforms as T
from tests.formats.test_in_place import voc_xml
from tests.helpers import encode, id_map, jpeg, palette_png, run_cli
from tests.tools.test_pack import make_tree

IMAGE = jpeg(0)
LINE = "1 0.5 0.5 0.5 0.25\n"
LABEL = [2, 5, 1, 0.25, 0.375, 0.75, 0.625]


def write(files):
    """Names alone are images."""
    files = files if isinstance(files, dict) else dict.fromkeys(files.split(), IMAGE)
    return make_tree(
        Path("set"), {name: data.encode() if isinstance(data, str) else data for name, data in files.items()}
    )


@pytest.mark.parametrize(
    ("train", "val"), [("train", "val"), ("seg_train/x", "seg_test/x"), ("Training", "Validation")]
)
def test_a_validation_folder_has_the_training_sets_classes(train, val):
    write(f"{train}/ant/0.jpg {train}/bee/0.jpg {train}/cat/0.jpg {val}/cat/0.jpg {val}/asp/0.jpg")
    dataset = recio.RecordFile(f"set/{val}")
    assert (dataset.classes, dataset.labels.tolist()) == (["ant", "bee", "cat", "asp"], [3, 2])
    state = recio.Loader(dataset, 1).state_dict()
    Path(f"set/{val}").rename("moved")
    recio.Loader("moved", 1).load_state_dict(state)


@pytest.mark.parametrize(
    ("files", "message"),
    [
        ("train/a/0.jpg valid/a/0.jpg", r"splits \['train', 'valid'\].*--split"),
        ("train_images/0.jpg test_images/0.jpg", "--split"),
        ("pets/cat/0.jpg pets/dog/0.jpg", "deeper.*pets/cat.*--format folder"),
        ("a/alley/0.jpg a/attic/0.jpg b/barn/0.jpg", "deeper.*a/alley.*--format folder"),
        ("a/0.jpg a/1.HEIC", r"1\.HEIC.*--format folder"),
        ("images/0.jpg masks/0.png", "--segmentation.*--format folder"),
        ("0.jpg 0_mask.png", r"--segmentation 'set/\*_mask.png'.*--format folder"),
        ("a/0.jpg a/0.xml b/1.jpg", r"annotations.*0\.xml.*--format folder"),
        ("images/0.jpg labels.csv", r"labels\.csv.*--root.*--format folder"),
    ],
)
def test_a_folder_that_would_be_misread_is_refused(files, message):
    with pytest.raises(recio.FormatError, match=message):
        recio.RecordFile(root := write(files))
    assert len(recio.pack(root, "a.rec", **{"split": "train"} if "--split" in message else {"format": "folder"}))


@pytest.mark.parametrize(
    ("files", "classes"),
    [
        ("bus/0.jpg train/0.jpg", ["bus", "train"]),
        ("bullet_train/0.jpg test_tube/0.jpg", ["bullet_train", "test_tube"]),
        ("ant/images/0.jpg bee/images/0.jpg", ["ant", "bee"]),
        ("ann/clip1/0.jpg ann/clip2/0.jpg bob/clip3/0.jpg", ["ann", "bob"]),
        ("mask/0.jpg no_mask/0.jpg notes.csv", ["mask", "no_mask"]),
        ("a/0.jpg a/0.dng b/1.jpg", ["a", "b"]),
    ],
)
def test_class_folders_that_only_look_like_something_else(files, classes):
    assert recio.RecordFile(write(files)).classes == classes


def test_captions_are_kept():
    dataset = recio.pack(write({"a.jpg": IMAGE, "a.txt": "\ufeffa kite\r\n", "b.png": IMAGE}), "a.rec")
    assert [each.meta for each in dataset] == [{"name": "a.jpg", "txt": "a kite"}, {"name": "b.png"}]


@pytest.mark.parametrize(
    ("row", "label", "classes"),
    [
        ({"label": "bee"}, 0, ["bee"]),
        ({"style": "oil"}, 0, None),
        ({"objects": {"bbox": [[10, 12, 20, 8]], "categories": [1]}}, LABEL, None),
        ({"objects": [{"bbox": [10, 12, 20, 8], "category": 1}]}, LABEL, None),
    ],
)
def test_metadata(row, label, classes):
    [record] = dataset = recio.read_folder(
        write({"a.jpg": IMAGE, "metadata.jsonl": json.dumps({"file_name": "a.jpg", "text": "x"} | row)})
    )
    assert (np.asarray(record.label).tolist(), record.meta["text"], dataset.classes) == (label, "x", classes)
    with pytest.raises(recio.FormatError, match=r"leaves out 1 image, such as 'b.jpg'"):
        recio.RecordFile(write("b.jpg"))


def test_metadata_beside_class_folders():
    dataset = recio.RecordFile(
        write({"b/0.jpg": IMAGE, "a/0.jpg": IMAGE, "metadata.csv": "file_name,text\nb/0.jpg,x\na/0.jpg,y\n"})
    )
    assert (dataset.classes, dataset.labels.tolist(), dataset.column("text").tolist()) == (
        ["a", "b"],
        [1, 0],
        ["x", "y"],
    )


@pytest.mark.parametrize(
    ("image", "maps", "segmentation"),
    [
        ("img/{}.jpg", ["gt/{}_mask.png"], "set/gt"),
        ("img/t/t_{}_leftImg8bit.png", ["gt/t/t_{}_gtFine_labelIds.png"], "set/gt"),
        (
            "img/t_{}_leftImg8bit.png",
            ["gt/t_{}_gtFine_labelIds.png", "gt/t_{}_gtFine_color.png"],
            "set/gt/*_gtFine_labelIds.png",
        ),
        ("img/{}.jpg", ["img/{}_mask.png"], "set/img/*_mask.png"),
    ],
)
def test_maps_whose_names_end_otherwise(image, maps, segmentation):
    for number in (1, 10):
        write(
            {image.format(number): IMAGE}
            | {each.format(number): palette_png(id_map(number + place)) for place, each in enumerate(maps)}
        )
    found = [each.segmentation.tolist() for each in recio.read_folder("set/img", segmentation=segmentation)]
    assert sorted(found) == sorted(id_map(number).tolist() for number in (1, 10))
    if len(maps) > 1:
        with pytest.raises(recio.FormatError, match=r"t_10_gtFine_color.png.*'set/gt/\*_gtFine_labelIds.png'"):
            recio.read_folder("set/img", segmentation="set/gt")


def test_a_black_and_white_mask_is_padded_with_black_and_a_soft_one_is_refused():
    large = Image.new("L", (320, 256))
    ImageDraw.Draw(large).ellipse((40, 40, 280, 200), 255)
    soft = large.reduce(8)
    dataset = recio.Dataset(
        [IMAGE], segmentation=[encode(soft.point(lambda level: 255 * (level > 127)).convert("RGB"), "PNG")]
    )
    for each in dataset, recio.pack(dataset, "a.rec"):
        assert next(iter(recio.Loader(each, 1, transform=[T.Pad(2)]))).labels[0, [0, 18], 22].tolist() == [0, 255]
    with pytest.raises(recio.RecioError, match=r"soft edges.*Threshold"):
        recio.Dataset([IMAGE], segmentation=[encode(soft, "PNG")])


def test_a_portrait_shows_that_all_maps_are_upright():
    images, maps = [], []
    for orientation in 3, 6:
        (exif := Image.Exif())[0x0112] = orientation
        images.append(encode(Image.fromarray(id_map(0)), "PNG", exif=exif))
        maps.append(np.asarray(ImageOps.exif_transpose(Image.open(io.BytesIO(images[-1])))))
    for position in range(2):
        [batch] = recio.Loader(recio.Dataset(images, segmentation=maps).subset([position]), 1)
        assert np.array_equal(batch.labels[0], batch.images[0, 0])


ULTRALYTICS = {"data.yaml": "path: /gone\ntrain: images/train\nval: images/val\ntest:\nnames:\n  1: no\n  0: 1.0\n"}
ROBOFLOW = {"data.yaml": "train: ../train/images\nval: ../valid/images\nnc: 2\nnames: ['1.0', 'no']\n"}


@pytest.mark.parametrize(
    ("config", "path", "source", "split"),
    [
        (ULTRALYTICS, "{kind}/train", "set/images/train", None),
        (ULTRALYTICS, "{kind}/val", "set", "valid"),
        (ROBOFLOW, "valid/{kind}", "set/data.yaml", "val"),
        (ROBOFLOW, "train/{kind}", "set/train", None),
        ({"classes.txt": "1.0\r\nno\r\n"}, "{kind}", "set", None),
        ({"classes.txt": "1.0\nno"}, ".", "set", None),
        (
            {"d.yml": "train: [a.txt]\nnames: [1.0, no]", "a.txt": "./images/0.jpg\n./images/1.jpg\n"},
            "{kind}",
            "set/d.yml",
            None,
        ),
    ],
)
def test_yolo(config, path, source, split):
    images, labels = (path.format(kind=kind) for kind in ("images", "labels"))
    write(
        config | {f"{images}/0.jpg": IMAGE, f"{images}/1.jpg": IMAGE, f"{labels}/0.txt": LINE, f"{labels}/9.txt": LINE}
    )
    for dataset in recio.read_yolo(source, split=split), recio.pack(source, "a.rec", split=split):
        assert ([each.label.tolist() for each in dataset], dataset.classes) == (
            [LABEL, [2, 5, *[-1] * 5]],
            ["1.0", "no"],
        )


def test_images_with_box_files_may_be_read_for_their_pairs():
    write({"images/0.jpg": IMAGE, "labels/0.txt": LINE, "sharp/0.jpg": IMAGE})
    assert len(recio.pack("set/images", "a.rec", paired="set/sharp")) == 1


def yolo_label(text, config="names: [a, b]"):
    write({"images/0.jpg": IMAGE, "labels/0.txt": text, "data.yaml": config})
    return recio.read_yolo("set")[0].label.tolist()


def test_yolos_other_lines():
    assert (
        yolo_label("\ufeff1 0.25 0.375 0.75 0.5 0.5 0.625\r\n\r\n") == yolo_label("1.0\t0,5\t0,5\t0,5\t0,25") == LABEL
    )
    assert yolo_label(LINE.strip() + " 0.1 0.1 2", "names: [a, b]\nkpt_shape: [1, 3]") == LABEL


@pytest.mark.parametrize(
    ("line", "message"),
    [
        ("1 20 16 20 8", "no fractions"),
        ("1 .5 .5 .5 .5 .9", "6 values"),
        ("cat .5 .5 .5 .5", "cat"),
        ("2 .5 .5 .5 .5", "class 2"),
        ("1 .5 .5 -.2 .5", "has the box"),
    ],
)
def test_a_bad_yolo_line_is_named(line, message):
    with pytest.raises(recio.FormatError, match=rf"0\.txt.*line 2.*{message}"):
        yolo_label(LINE + line)


def test_the_split_is_not_guessed():
    write(ROBOFLOW | {"train/images/0.jpg": IMAGE, "train/labels/0.txt": LINE})
    with pytest.raises(recio.FormatError, match=r"splits \['train', 'val'\].*--split"):
        recio.read_yolo("set/data.yaml")
    assert '"records": 1' in run_cli("info", "set", "--split", "train", "--json", cwd=".").stdout


@pytest.mark.parametrize(("images", "labels"), [("JPEGImages", "Annotations"), ("images", "annots"), (".", ".")])
def test_voc(images, labels):
    head = "<part><name>head</name><bndbox><xmin>1</xmin></bndbox></part><difficult>1</difficult></object>"
    xml = voc_xml((40, 32), [("b", 10, 12, 30.0, 20)]).decode().replace("</object>", head)
    write(
        {
            f"{images}/0.jpg": IMAGE,
            f"{labels}/0.xml": xml,
            f"{images}/1.png": IMAGE,
            f"{labels}/1.xml": voc_xml((0, 0), [("a", 0, 0, 40, 32)]),
        }
    )
    dataset = recio.RecordFile("set")
    assert ([each.label.tolist() for each in dataset], dataset[0].meta["difficult"]) == (
        [LABEL, [2, 5, 0, 0, 0, 1, 1]],
        [True],
    )
    with pytest.raises(recio.FormatError, match=r"no annotation for 1 image.*--format voc"):
        recio.RecordFile(write(f"{images}/2.jpg"))
    assert len(recio.read_voc("set")) == 2


def test_vocs_splits_share_their_classes():
    for number, name in enumerate("ab"):
        write(
            {
                f"JPEGImages/{number}.jpg": IMAGE,
                f"Annotations/{number}.xml": voc_xml((40, 32), [(name, 10, 12, 30, 20)]),
            }
        )
    lists = {"Main/train": "0\n", "Main/val": "1\r\n", "Main/a_train": "0  1\n", "Segmentation/val": "0\n"}
    write(
        {f"ImageSets/{name}.txt": text for name, text in lists.items()}
        | {"SegmentationClass/0.png": palette_png(id_map(0))}
    )
    assert [each.label.tolist() for each in recio.read_voc("set", split="val")] == [LABEL]
    [batch] = recio.Loader(recio.read_voc("set", split="Segmentation/val"), 1)
    assert np.array_equal(batch.labels[0], id_map(0))
    with pytest.raises(recio.FormatError, match=r"\['train', 'val', 'Segmentation/val'\]"):
        recio.read_voc("set")
