"""For every reader: in place and packed give the same records and batches, and those are what was written."""

import csv
import json
import shutil
from pathlib import Path
from typing import NamedTuple

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from PIL import Image

import recio
from tests.formats.alike import assert_as_packed
from tests.formats.test_tars import write_tar
from tests.helpers import encode, palette_png, picture
from tests.tools.test_pack import make_tree

CLASSES = ["ant", "bee", "猫"]


class Scene(NamedTuple):
    name: str
    data: bytes
    size: tuple  # upright
    kind: int
    boxes: list  # a class and corners in pixels of the upright image
    map: bytes
    caption: str


@st.composite
def scenes(draw):
    found = []
    for row in range(draw(st.integers(1, 5))):
        (width, height), exif = draw(st.tuples(st.integers(8, 24), st.integers(8, 24))), Image.Exif()
        exif[0x0112] = draw(st.sampled_from([1, 1, 3, 6, 7]))
        format = draw(st.sampled_from(["jpeg", "png", "webp"]))
        data = encode(picture(row, width, height), format, exif=exif)
        size = (height, width) if exif[0x0112] > 4 else (width, height)
        corner = st.tuples(
            st.integers(0, 2), st.integers(0, 3), st.integers(0, 3), st.integers(4, 9), st.integers(4, 9)
        )
        ids = np.random.default_rng(row).integers(0, 3, (height, width), np.uint8)
        map = draw(st.sampled_from([palette_png(ids), encode(Image.fromarray(ids).convert("RGB"), "PNG")]))
        caption = draw(st.text(st.sampled_from('a猫 ,"\n\\'), max_size=6)).strip() + "."
        found.append(
            Scene(
                f"{row}.{format}", data, size, draw(st.integers(0, 2)), draw(st.lists(corner, max_size=3)), map, caption
            )
        )
    return found


def write_loose(scenes, images="set/images", maps="set/maps"):
    make_tree(Path(images), {each.name: each.data for each in scenes})
    make_tree(Path(maps), {f"{Path(each.name).stem}.png": each.map for each in scenes})


def from_lists(scenes):
    write_loose(scenes)
    labels, meta = [CLASSES[each.kind] for each in scenes], {"text": [each.caption for each in scenes]}
    maps = [each.map for each in scenes]
    return recio.Dataset(
        [each.name for each in scenes], labels, root="set/images", classes=CLASSES, segmentation=maps, meta=meta
    )


def from_bytes_and_boxes(scenes):
    return recio.Dataset([each.data for each in scenes], boxes=[each.boxes for each in scenes], classes=CLASSES)


def from_folder(scenes):
    for each in scenes:
        write_loose([each], f"set/images/{CLASSES[each.kind]}", f"set/maps/{CLASSES[each.kind]}")
        Path(f"set/images/{CLASSES[each.kind]}/{each.name}").with_suffix(".txt").write_text(each.caption)
    scenes.sort(key=lambda each: each.kind)
    return recio.read_folder("set/images", classes=CLASSES, segmentation="set/maps")


def write_csv(rows):
    with open("set/a.csv", "w", newline="") as file:
        csv.writer(file).writerows(rows)
    return "set/a.csv"


def from_table(scenes):
    write_loose(scenes)
    rows = [("image", "label", "text"), *((each.name, CLASSES[each.kind], each.caption) for each in scenes)]
    return recio.read_table(write_csv(rows), root="set/images", classes=CLASSES, segmentation="set/maps")


def from_table_of_boxes(scenes):
    write_loose(scenes)
    rows = [(each.name, *box) for each in scenes for box in each.boxes or [[""] * 5]]
    table = write_csv([("image", "class", "xmin", "ymin", "xmax", "ymax"), *rows])
    return recio.read_table(table, root="set/images", classes=CLASSES)


def from_tar(scenes):
    Path("set").mkdir()
    fields = [
        ((each.name[2:], each.data), ("cls", str(each.kind)), ("seg.png", each.map), ("txt", each.caption))
        for each in scenes
    ]
    write_tar("set/a.tar", [(f"{row}.{end}", data) for row, own in enumerate(fields) for end, data in own])
    if len(scenes) % 2:
        recio.index("set/a.tar", quiet=True)
    return recio.read_tar("set/a.tar", classes=CLASSES, segmentation="seg.png")


def from_coco(scenes):
    write_loose(scenes)
    document = {
        "images": [
            {"id": row, "file_name": each.name, "width": each.size[0], "height": each.size[1]}
            for row, each in enumerate(scenes)
        ],
        "annotations": [
            {"image_id": row, "category_id": 2 * kind, "bbox": [x, y, right - x, bottom - y]}
            for row, each in enumerate(scenes)
            for kind, x, y, right, bottom in each.boxes
        ],
        "categories": [{"id": 2 * kind, "name": name} for kind, name in enumerate(CLASSES)],
    }
    Path("set/a.json").write_text(json.dumps(document))
    return recio.read_coco("set/a.json")


def from_yolo(scenes):
    write_loose(scenes)
    for each in scenes:
        sides = np.array(each.size * 2)
        lines = [[kind, *np.divide([(x + r) / 2, (y + b) / 2, r - x, b - y], sides)] for kind, x, y, r, b in each.boxes]
        text = "".join(" ".join(map(str, line)) + "\n" for line in lines)
        make_tree(Path("set/labels"), {f"{Path(each.name).stem}.txt": text.encode()})
    Path("set/data.yaml").write_text(f"train: images\nnames: {CLASSES}\n")
    return recio.read_yolo("set/data.yaml")


def voc_xml(size, boxes):
    corners = "<bndbox><xmin>{}</xmin><ymin>{}</ymin><xmax>{}</xmax><ymax>{}</ymax></bndbox>"
    objects = "".join(f"<object><name>{name}</name>{corners.format(*box)}</object>" for name, *box in boxes)
    return "<annotation><size><width>{}</width><height>{}</height></size>{}</annotation>".format(
        *size, objects
    ).encode()


def from_voc(scenes):
    write_loose(scenes, "set/JPEGImages", "set/SegmentationClass")
    for each in scenes:
        xml = voc_xml(each.size, [(CLASSES[kind], *box) for kind, *box in each.boxes])
        make_tree(Path("set/Annotations"), {f"{Path(each.name).stem}.xml": xml})
    Path("set/class_names.txt").write_text("\n".join(CLASSES))
    return recio.read_voc("set")


WITH_BOXES = [from_bytes_and_boxes, from_table_of_boxes, from_coco, from_yolo, from_voc]


@pytest.mark.slow
@pytest.mark.parametrize("reader", [from_lists, from_folder, from_table, from_tar, *WITH_BOXES])
@settings(max_examples=15)
@given(scenes())
def test_in_place_and_packed_agree(reader, scenes):
    shutil.rmtree("set", ignore_errors=True)
    dataset = reader(scenes)
    assert_as_packed(
        dataset,
        *["boxes"] if reader in WITH_BOXES else ["class"],
        *["segmentation"] * (dataset[0].segmentation is not None),
    )
    assert ([each.data for each in dataset], dataset.classes) == ([each.data for each in scenes], CLASSES)
    assert dataset.sizes[:, ::-1].tolist() == [list(each.size) for each in scenes]
    for position, scene in enumerate(scenes):
        [batch] = recio.Loader(dataset.subset([position]), 1, meta=True)
        if reader in WITH_BOXES:
            expected = np.minimum(np.reshape(scene.boxes, (-1, 5)), (2, *scene.size * 2))
            assert np.allclose(batch.labels[0, : batch.lengths[0]] * (1, *scene.size * 2), expected, atol=1e-4)
        else:
            assert (batch.labels.tolist(), scene.caption in batch.meta[0].values()) == ([scene.kind], True)
