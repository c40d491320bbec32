"""Messages count properly."""

import json

import pytest

import recio
from recio._wording import counted
from tests.helpers import jpeg, run_cli, write_rec


def test_only_one_is_singular():
    assert [counted(count, "class", "classes") for count in (0, 1, 1001)] == ["0 classes", "1 class", "1,001 classes"]


def test_the_commands_speak_of_one(tmp_path):
    (tmp_path / "photos/cat").mkdir(parents=True)
    (tmp_path / "photos/cat/a.jpg").write_bytes(jpeg(0))
    write_rec(tmp_path / "bad.rec", [jpeg(0)], [5]).with_suffix(".classes.txt").write_text("cat")
    for command, expected in {
        "pack photos a.rec": "a.rec: 1 image in 1 class, ",
        "index a.rec": "a.rix: 1 record, 1 with seek points\n",
        "check bad.rec --repair b.rec": "is 1 class name.\nbad.rec: 1 record, 1 problem\nb.rec: 1 intact record\n",
        "show a.rec a.png": "a.png: 1 image\n",
        "unpack a.rec out": "out: 1 image, ",
        "merge a.rec -o c.rec": "c.rec: 1 image\n",
    }.items():
        assert expected in run_cli(*command.split(), cwd=tmp_path).stdout


@pytest.mark.parametrize(
    ("name", "text", "expected"),
    [
        ("a.csv", "path,label\na.jpg,cat\n", ["; 1 record\n"]),
        (
            "a.json",
            json.dumps(
                {
                    "images": [{"id": 1, "file_name": "a.jpg", "width": 40, "height": 32}],
                    "categories": [{"id": 1, "name": "cat"}],
                    "annotations": [{"image_id": 1, "category_id": 1, "bbox": [20, 16, 0, 3]}],
                }
            ),
            ["1 box and 1 category; 1 record\n", "left out 1 box without area"],
        ),
    ],
    ids=["table", "coco"],
)
def test_the_importers_speak_of_one(tmp_path, caplog, name, text, expected):
    caplog.set_level("INFO")
    (tmp_path / "a.jpg").write_bytes(jpeg(0))
    (tmp_path / name).write_text(text)
    recio.pack(tmp_path / name, tmp_path / "a.rec")
    assert [part for part in expected if part not in caplog.text] == []
