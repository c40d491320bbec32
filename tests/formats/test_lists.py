"""Packing from a .lst or a .csv, however it was saved, and splitting the output."""

import numpy as np
import pytest

import recio
from tests.helpers import GOLDEN, jpeg, pillow
from tests.tools.test_pack import make_tree

PATHS = ["a b/猫, 1.JPG", "x;y.jpg", "=1+1.jpeg"]
LST = f"7\t1.5\t{PATHS[0]}\n3\t0\t{PATHS[1]}\n9\t2\t{PATHS[2]}\n"
CSV = f'index,Label,Image Path,note\n7,1.5,"{PATHS[0]}",\n3,0,{PATHS[1]},nice\n9,2,{PATHS[2]},\n'


@pytest.fixture
def pack(tmp_path):
    make_tree(tmp_path, {path: jpeg(seed) for seed, path in enumerate(PATHS)})

    def pack(name, content, **options):
        (tmp_path / name).write_bytes(content.encode() if isinstance(content, str) else content)
        return recio.pack(tmp_path / name, tmp_path / "out.rec", force=True, **options)

    return pack


def resaved(text):
    encoded = [text.encode(), *(f"\ufeff{text}".encode(encoding) for encoding in ("utf-8", "utf-16-le", "utf-16-be"))]
    return [
        *encoded,
        text.replace("\n", "\r\n"),
        text.replace("\n", "\n\n"),
        f"My images\n\n{text}",
        text.replace("/", "\\"),
    ]


@pytest.mark.parametrize(
    ("name", "content"),
    [
        *(("a.lst", form) for form in resaved(LST)),
        *(
            ("a.lst", form)
            for form in (LST.replace("\t", " "), f"index\tlabel\tpath\n{LST}", LST.replace("1.5", "1,5"))
        ),
        ("a.lst", LST.replace("\t", ";").replace("x;y.jpg", '"x;y.jpg"').replace("1.5", "1,5")),
        *(("a.csv", form) for form in resaved(CSV)),
        ("a.csv", f'path;id;class\n{PATHS[0]};7;1,5\n"{PATHS[1]}";3;0\n{PATHS[2]};9;2\n;;\n'),
    ],
)
def test_every_form_gives_the_same_records(pack, name, content):
    records = [(record.key, record.label, record.data) for record in pack(name, content)]
    assert records == [(7, 1.5, jpeg(0)), (3, 0, jpeg(1)), (9, 2, jpeg(2))]


@pytest.mark.parametrize(
    ("line", "message"),
    [
        ("3\t16777217\tx;y.jpg", "float32 cannot hold"),
        ("7\t0\tx;y.jpg", "repeats the index 7 of line 1"),
        ("3\t1,234\tx;y.jpg", "thousands or decimals"),
        ("1.000\t0\tx;y.jpg", "thousands or decimals"),
        ("3\t0,5\t1.200\tx;y.jpg", "thousands or decimals"),
        ("3\tn/a\tx;y.jpg", "where a number belongs"),
        ("3\tx;y.jpg", "needs an index"),
        ("3\t0\tgone.jpg", "gone.jpg.*No such file.*--skip-bad"),
    ],
)
def test_bad_lines_are_named(pack, line, message):
    with pytest.raises(recio.RecioError, match=f"a.lst: line 2.*{message}"):
        pack("a.lst", f"7\t1\t{PATHS[0]}\n{line}\n")


def test_names_as_labels_and_reused_classes(pack, tmp_path):
    table = f"file,class\n{PATHS[1]},dog\n{PATHS[2]},=cat\n"
    dataset = pack("a.csv", table)
    assert (dataset.classes, dataset.labels.tolist(), dataset.keys.tolist()) == (["=cat", "dog"], [1, 0], [0, 1])
    (tmp_path / "names.txt").write_text("ant\r\ndog\r\n=cat\r\na b\r\n")
    assert pack("a.csv", table, classes=tmp_path / "names.txt").labels.tolist() == [1, 2]
    with pytest.raises(recio.RecioError, match=r"line 2.*'cow'"):
        pack("a.csv", table.replace("dog", "cow"), classes=tmp_path / "names.txt")
    val = make_tree(tmp_path / "val", {"dog/a.jpg": jpeg(0)})
    dataset = recio.pack(val, tmp_path / "val.rec", classes=tmp_path / "names.txt")
    assert (dataset.labels.tolist(), dataset.num_classes) == ([1], 4)


def test_class_names_that_look_like_slips(pack):
    table = "path,label\nx;y.jpg,{}\nx;y.jpg,{}\n".format
    assert pack("a.csv", table("b\u00e9", "be\u0301")).labels.tolist() == [0, 0]
    for twins in ("cat", "Cat"), ("cat", "cat."), ("cat", "\uff43at"), ("red fox", "red_fox"):
        with pytest.raises(recio.FormatError, match=r"line 3 .* Spell them alike"):
            pack("a.csv", table(*twins))
        assert pack("a.csv", table(*twins), classes=twins).labels.tolist() == [0, 1]
    for others in ("A", "a"), ("AB+", "AB-"), ("age 1-2", "age 12"):
        assert pack("a.csv", table(*others)).labels.tolist() == [0, 1]
    with pytest.raises(recio.RecioError, match="not one line"):
        pack("a.csv", 'path,label\nx;y.jpg,"a\nb"\n')


def test_several_label_columns_are_a_vector(pack):
    table = f"image,age,note,height\n{PATHS[1]},31,fine,1.5\n"
    assert pack("a.csv", table, label_column=["age", "height"])[0].label.tolist() == [31, 1.5]
    assert pack("a.csv", f"{PATHS[1]},4,5\n{PATHS[2]},6,7\n", label_column=[3, 2])[0].label.tolist() == [5, 4]
    with pytest.raises(recio.FormatError, match=r"could be in columns 2 'age' \('31'\), 4 'height' \('1.5'\)"):
        pack("a.csv", table)


@pytest.mark.parametrize("name", ["cls/cls", "multi/multi", "det/plain", "det/wide"])
def test_lists_pack_to_mxnets_bytes(tmp_path, name):
    recio.pack(GOLDEN / f"{name}.lst", tmp_path / "a.rec", root=GOLDEN / "images")
    assert (tmp_path / "a.rec").read_bytes() == (GOLDEN / f"{name}.rec").read_bytes()


@pytest.mark.parametrize(
    ("box", "message"), [("10\t20\t90\t70", "fractions"), ("0.5\t0\t0.2\t1", "xmin"), ("0\t0\t1", "whole objects")]
)
def test_detection_labels_are_validated(pack, box, message):
    with pytest.raises(recio.RecioError, match=f"line 2.*{message}"):
        pack("a.lst", f"0\t2\t5\t1\t0\t0\t1\t1\tx;y.jpg\n1\t2\t5\t1\t{box}\tx;y.jpg\n")


def test_split_shuffle_and_shards(pack, tmp_path):
    make_tree(tmp_path, {f"{key}.jpg": jpeg(0) for key in range(60)})
    lines = "".join(f"{key}\t{key // 20}\t{key}.jpg\n" for key in range(60))
    train = pack("a.lst", lines, val_fraction=0.25, shuffle=True, shards=4, seed=1)
    val = recio.RecordFile(tmp_path / "out_val.rec")
    assert [len(recio.RecordFile(path)) for path in sorted(tmp_path.glob("out-*.rec"))] == [11, 11, 11, 12]
    assert (np.bincount(val.labels).tolist(), sorted([*train.keys, *val.keys])) == ([5, 5, 5], list(range(60)))
    keys = train.keys.tolist()
    assert sorted(keys) != keys == pack("a.lst", lines, val_fraction=0.25, shuffle=True, seed=1).keys.tolist()
    assert set(keys) != set(pack("a.lst", lines, val_fraction=0.25, seed=2).keys)


def test_png_is_lossless_and_standardize_changes_only_what_it_must(tmp_path, caplog):
    caplog.set_level("INFO")
    plain = recio.pack(GOLDEN / "images", tmp_path / "a.rec")
    assert "6 PNG, 2 progressive JPEG, 1 CMYK JPEG" in caplog.text
    for kept, png in zip(plain, recio.pack(GOLDEN / "images", tmp_path / "b.rec", encoding="png"), strict=True):
        assert np.array_equal(pillow(png.data), recio.decode(kept.data, exif=True, background=255))
    caplog.clear()
    standard = recio.pack(GOLDEN / "images", tmp_path / "c.rec", standardize=True)
    assert (sum(kept.data != new.data for kept, new in zip(plain, standard, strict=True)), caplog.text) == (9 + 3, "")


def test_an_image_on_several_rows_is_on_one_side_of_the_split(pack, tmp_path):
    make_tree(tmp_path, {f"{number}.jpg": jpeg(number) for number in range(10)})
    train = pack(
        "a.csv", "path,label\n" + "".join(f"{row % 10}.jpg,{row % 3}\n" for row in range(30)), val_fraction=0.3
    )
    val = recio.RecordFile(tmp_path / "out_val.rec")
    assert (len(train), len(val), {each.data for each in train} & {each.data for each in val}) == (21, 9, set())
    with pytest.raises(recio.RecioError, match="too few different images"):
        pack("a.csv", "path,label\n" + "0.jpg,1\n" * 9, val_fraction=0.3)
