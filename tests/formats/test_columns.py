"""Which columns of a list `recio pack` takes, what it says of them, and the flags that settle it."""

import csv
import itertools
import logging
import re
import tracemalloc
from pathlib import Path

import numpy as np
import pytest

import recio
from recio._tools.check import check
from recio._tools.info import info
from recio._tools.merge import merge
from recio._tools.unpack import unpack
from tests.helpers import jpeg, run_cli
from tests.tools.test_pack import make_tree

IMAGES = [jpeg(seed, 8, 8) for seed in range(6)]
CLASSES = [0, 0, 0, 1, 1, 1]
TAGS = ["clear", "haze", "water", "clear water", "haze water", "water clear"]


@pytest.fixture(autouse=True)
def images(tmp_path, monkeypatch):
    monkeypatch.chdir(make_tree(tmp_path, {f"{number}.jpg": data for number, data in enumerate(IMAGES)}))


def rows(header, row, tags=TAGS, separator=" "):
    """Six rows. In `row`, {i} counts them, {c} is the class, and {name} its name."""
    lines = header.splitlines()
    for i, c in enumerate(CLASSES):
        name, age, own_tags = ["cat", "dog"][c], [71, 40, 55][i % 3], tags[i].replace(" ", separator)
        lines.append(row.format(i=i, c=c, name=name, age=age, id=500 + i, tags=own_tags))
    return "\n".join(lines) + "\n"


def pack(text, name="a.csv", **options):
    Path(name).write_text(text, encoding="utf-8")
    return recio.pack(name, "a.rec", force=True, **options)


def warned(caplog):
    return "\n".join(record.getMessage() for record in caplog.records if record.levelno >= logging.WARNING)


@pytest.mark.parametrize(
    ("name", "header", "row"),
    [
        ("a.csv", "path,label", "{i}.jpg,{c}"),
        ("a.csv", "photo,species", "{i}.jpg,{name}"),
        ("a.csv", "", "{name},{i}.jpg"),
        ("a.csv", "path,age,label,note", "{i}.jpg,{age},{c},fine"),
        ("a.csv", ",Unnamed: 0,file,diagnosis", "{i},{i},{i}.jpg,{c}"),
        ("a.csv", "path,breed,breed_number", "{i}.jpg,{name},{c}"),
        ("a.csv", "Survey,\n,\nphoto,label\n,", "{i}.jpg,{c}"),
        ("a.csv", "sep=;\nphoto;width;height;kind;fold", "{i}.jpg;8;8;{name};{age}"),
        ("a.csv", "", "{i},{i}.jpg,{c}"),
        ("a.csv", "path,label_confidence,label", "{i}.jpg,{age},{c}"),
        ("a.csv", "image,image_id,landmark_id", "{i}.jpg,{id},{c}"),
        ("a.csv", "mask,image,label", "0.jpg,{i}.jpg,{c}"),
        ("a.lst", "index\tage\tlabel\tpath", "{i}\t{age}\t{c}\t{i}.jpg"),
        ("a.jsonl", "", '{{"file_name": "{i}.jpg", "label": "{name}", "age": {age}}}'),
        ("a.csv", "id,label", "{i},{c}"),
        ("a.csv", "label,image_id", "{name},{i}"),
        ("a.csv", "sample;class", "{i};{c}"),
        ("a.csv", "id,name", "{i},{name}"),
        ("a.csv", "", "{i},{c}"),
        ("a.lst", "", "{i}\t{c}\t{i}"),
        ("a.lst", "index\tlabel\tpath", "{i}\t{c}\t{i}.jpg"),
        ("a.lst", "# made by hand", "{i}.jpg\t{c}"),
        ("a.lst", "", "{c}\t{i}.jpg"),
        ("a.lst", "label\tindex\tpath", "{c}\t{i}\t{i}.jpg"),
        ("a.txt", "", "{i}.jpg {c}"),
    ],
)
def test_clear_lists_pack_rightly_without_a_warning(caplog, name, header, row):
    dataset = pack(rows(header, row), name)
    assert (dataset.labels.tolist(), [record.data for record in dataset], warned(caplog)) == (CLASSES, IMAGES, "")


@pytest.mark.parametrize(
    ("name", "header", "row", "column"),
    [
        ("a.csv", "", "{i}.jpg,{age},{c}", "3"),
        ("a.csv", "image,patient,diagnosis", "{i}.jpg,{id},{c}", "diagnosis"),
        ("a.csv", "image_id,dx,age", "{i}.jpg,{name},{age}.0", "DX"),
        ("a.csv", "image_id,dx,visit", "{i},{name},1{age}", "dx"),
        ("a.csv", "Image Index,Finding Labels,Follow-up #", "{i}.jpg,{name},{i}", "Finding Labels"),
        ("a.csv", "path,class_weight,species", "{i}.jpg,{age},{name}", "species"),
        ("a.csv", "path,label,class", "{i}.jpg,{age},{c}", "class"),
        ("a.lst", "", "1\t{i}.jpg\t{c}", 3),
        ("a.csv", "image,dx,sex", "{i}.jpg,{name},f", "dx"),
        ("a.lst", "", "{c}\t{i}\t{i}.jpg", 1),
    ],
)
def test_two_candidates_are_refused_and_the_flag_settles_it(name, header, row, column):
    with pytest.raises(recio.FormatError, match=f"{name}: .*--label-column"):
        pack(rows(header, row), name)
    assert pack(rows(header, row), name, label_column=column).labels.tolist() == CLASSES


@pytest.mark.parametrize("name", ["a.csv", "a.lst"])
@pytest.mark.parametrize("order", list(itertools.permutations(range(3))), ids=str)
def test_columns_in_any_order(name, order):
    columns = [("id", "{id}"), ("label", "{c}"), ("path", "{i}.jpg")]
    header, row = map("\t".join, zip(*(columns[place] for place in order), strict=True))
    dataset = pack(rows(header, row), name)
    assert (dataset.keys.tolist(), dataset.labels.tolist()) == (list(range(500, 506)), CLASSES)
    dataset = pack(rows("", row), name, path_column=order.index(2) + 1, label_column=order.index(1) + 1)
    assert (dataset.labels.tolist(), [record.data for record in dataset]) == (CLASSES, IMAGES)


def test_the_command_says_what_it_took_unless_quiet(tmp_path):
    Path("a.csv").write_text(rows("Survey\nid,age,file,kind", "{id},{age},{i}.jpg,{name}"))
    flags = ["pack", tmp_path / "a.csv", tmp_path / "a.rec", "--force", "--path-column", "file", "--label-column", "4"]
    assert run_cli(*flags).stderr.removeprefix(f"{tmp_path}/").splitlines() == [
        "a.csv: images from column 3 'file'; labels from column 4 'kind'; keys from column 1 'id'; "
        "not using column 2 'age'; 6 records",
        f"  line 3: {tmp_path}/0.jpg: key 500, label 0 cat",
        f"  line 5: {tmp_path}/2.jpg: key 502, label 0 cat",
        f"  line 8: {tmp_path}/5.jpg: key 505, label 1 dog",
    ]
    assert run_cli(*flags[:-1], "id", "--label-column", "2", "--quiet").stderr == ""
    assert recio.RecordFile("a.rec")[1].label.tolist() == [501, 40]


def test_the_function_says_it_without_logging(capsys, caplog):
    caplog.set_level("WARNING", "recio")
    pack("7\t1\t2.5\t0.jpg\n", "a.lst")
    assert capsys.readouterr().err.endswith("line 1: 0.jpg: key 7, label 1 2.5\n")


@pytest.mark.parametrize(
    ("options", "error", "message"),
    [
        ({"label_column": "age"}, recio.FormatError, "no 'age' for --label-column; it has columns 1 'path', 2 'x'"),
        ({"path_column": "file"}, recio.FormatError, "no 'file' for --path-column"),
        ({"path_column": 9}, recio.FormatError, "no 9 for --path-column"),
        ({"label_column": [2, 9]}, recio.FormatError, "no 9 for --label-column"),
        ({"label_column": "x"}, recio.FormatError, "columns 2 'x', 3 'x'. Give --label-column the number"),
        ({"label_column": 1}, recio.FormatError, "holds the images"),
        ({"label_column": "0"}, ValueError, "at least 1"),
        ({"label_column": 1.5}, TypeError, "label_column"),
        ({"tags": 1}, ValueError, "tags must be"),
    ],
)
def test_wrong_flags(options, error, message):
    with pytest.raises(error, match=message):
        pack(rows("path,x,x", "{i}.jpg,{c},{age}"), **options)


def test_a_folder_has_no_columns():
    with pytest.raises(ValueError, match="does not apply to a folder"):
        recio.pack(".", "a.rec", label_column=2)


def test_a_second_column_of_images():
    text = rows("before,after,label", "0.jpg,{i}.jpg,{c}")
    with pytest.raises(
        recio.FormatError, match=r"1 'before' \('0.jpg'\), 2 'after' \('0.jpg', '1.jpg', '2.jpg'\).*--path-column"
    ):
        pack(text)
    assert [record.data for record in pack(text, path_column="after")] == IMAGES


@pytest.mark.parametrize(
    ("header", "row"),
    [
        ("path,label,label_name", "{i}.jpg,{c},{name}"),
        ("class,class_id,path", "{name},{c}.0,{i}.jpg"),
        ("", "{i}.jpg,{name},{c}"),
    ],
)
def test_a_class_number_beside_its_name(caplog, header, row):
    dataset = pack(rows(header, row).replace("cat", "zebra"))
    assert (dataset.labels.tolist(), dataset.classes, warned(caplog)) == (CLASSES, ["zebra", "dog"], "")
    Path("names.txt").write_text("dog\nant\ncat\n")
    assert pack(rows(header, row), classes="names.txt").labels.tolist() == [2, 2, 2, 0, 0, 0]


@pytest.mark.parametrize(("last", "classes"), [(2, ["0", "cat", "dog"]), (9000, None)])
def test_class_numbers_with_gaps_stay_as_they_are(last, classes):
    dataset = pack(f"path,label,label_name\n0.jpg,1,cat\n1.jpg,{last},dog\n")
    assert (dataset.labels.tolist(), dataset.classes) == ([1, last], classes)


@pytest.mark.parametrize("last", ["0,kat", "n/a,dog"])
def test_numbers_and_names_that_disagree_are_two_candidates(last):
    with pytest.raises(recio.FormatError, match=r"2 'label' .*3 'label_name' .*--label-column"):
        pack(f"path,label,label_name\n0.jpg,0,cat\n1.jpg,1,dog\n2.jpg,{last}\n")


@pytest.mark.parametrize("cell", ["1,234.5", "1\xa0234,5", "45%"])
def test_formatted_numbers_do_not_become_classes(cell):
    with pytest.raises(recio.FormatError, match=r"line 2 .*a formatted number"):
        pack(f"path;label\n0.jpg;{cell}\n")
    assert pack(f"path;label\n0.jpg;{cell}\n", classes=["none", cell]).labels.tolist() == [1]


def test_text_that_differs_stays_apart_and_spaces_do_not():
    assert pack("path,label\n0.jpg,007\n1.jpg,7\n").classes == ["7", "007"]
    assert pack("path,label\n0.jpg,red\xa0fox\n1.jpg,red  fox\xa0\n").classes == ["red fox"]


@pytest.mark.parametrize("row", ["{i}.jpg,,{age}", "{i}.jpg,{tags},{age}"])
def test_an_empty_label_is_named(row):
    with pytest.raises(recio.FormatError, match="line 2 has no label"):
        pack(rows("path,label,age", row, ["", *"aaaaa"]))


def test_numbers_as_other_keyboards_type_them():
    assert pack("path,label\n0.jpg,\uff11\uff0e\uff15\n1.jpg,\u22122\n").labels.tolist() == [1.5, -2]


def test_ids_find_any_image_but_only_one(tmp_path):
    make_tree(tmp_path, {"train/007.PNG": IMAGES[0], "train/a.b.jpeg": IMAGES[1], "train/a.b.json": b"{}"})
    text = "id,label\n007,0\na.b,1\n"
    assert [record.data for record in pack(text, root="train")] == IMAGES[:2]
    with pytest.raises(recio.FormatError, match=r"--path-column.*--root"):
        pack(text.replace("0\n", "cat\n").replace("1\n", "dog\n"))
    make_tree(tmp_path, {"train/007.jpg": IMAGES[0]})
    with pytest.raises(recio.RecioError, match=r"line 2 could mean '007.PNG' or '007.jpg'"):
        pack(text, root="train")


def test_a_detection_list_with_numbers_for_ids():
    dataset = pack("7\t2\t5\t0\t0\t0\t1\t1\t4\n8\t2\t5\t5\n", "a.lst")
    assert [(record.key, len(record.label), record.data) for record in dataset] == [
        (7, 7, IMAGES[4]),
        (8, 2, IMAGES[5]),
    ]
    with pytest.raises(recio.FormatError, match="line 2 needs an index"):
        pack("7\t0\t4.jpg\n8\t0\t1\n", "a.lst")


@pytest.mark.parametrize("name", ["class_0", "key", "image"])
def test_a_class_that_is_named_like_a_header(caplog, name):
    assert (pack(f"0,{name}\n1,zebra\n2,zebra\n").labels.tolist(), warned(caplog)) == ([0, 1, 1], "")
    with pytest.raises(recio.RecioError, match="line 1"):
        pack(f"gone,{name}\n1.jpg,{name}\n")


@pytest.mark.parametrize("text", ["my cat.jpg 0\n1.jpg 1\n", "1.jpg 1\nmy cat.jpg 0\n"])
def test_spaces_in_a_path_and_between_the_cells_are_refused(text):
    Path("my cat.jpg").write_bytes(IMAGES[0])
    with pytest.raises(recio.FormatError, match=r"line \d"):
        pack(text, "a.lst")
    assert sorted(pack(text.replace("my cat.jpg", '"my cat.jpg"'), "a.lst").labels) == [0, 1]


def test_labels_are_not_taken_for_ids_when_the_root_is_wrong():
    for text in (rows("id,label", "photo{i},{c}"), rows("path,label", "photos/{i}.jpg,{c}")):
        with pytest.raises(recio.RecioError, match="--root"):
            pack(text)


@pytest.mark.parametrize("header", ["id,label", "path,label", "sample,label"])
def test_a_first_id_without_its_image_is_no_title(header):
    with pytest.raises(recio.RecioError, match=r"line 2: gone: cannot be read.*--skip-bad"):
        pack(rows(f"{header}\ngone,0", "{i},{c}"))


@pytest.mark.parametrize(
    ("name", "header", "row"),
    [
        ("a.csv", "path", "{i}.jpg"),
        ("a.csv", "id", "{i}"),
        ("a.csv", "index,image,other", "{i},{i}.jpg,"),
        ("a.csv", "path,split", "{i}.jpg,test"),
        ("a.txt", "", "{i}.jpg"),
    ],
)
def test_a_list_without_labels_gives_none_and_packs_as_zeros(capsys, name, header, row):
    dataset = pack(rows(header, row), name)
    assert (dataset.labels.tolist(), [record.data for record in dataset]) == ([0] * 6, IMAGES)
    assert (next(iter(recio.Loader(name, 6))).labels, "no labels" in capsys.readouterr().err) == (None, True)


@pytest.mark.parametrize(
    ("row", "separator"),
    [("{i}.jpg,{tags}", " "), ("{i}.jpg,{tags}", "|"), ('{i}.jpg,"{tags}"', ", "), ('{i}.jpg,"[{tags}]"', ",")],
)
def test_tags_in_one_cell(caplog, row, separator):
    text = rows("image,labels", row, separator=separator)
    with pytest.raises(recio.FormatError, match=re.escape(f"--tags '{separator[0]}'")):
        pack(text)
    assert pack(text, tags="").num_classes == 6
    dataset = pack(text, tags=separator[0])
    assert (dataset.classes, warned(caplog), check("a.rec").problems) == (["clear", "haze", "water"], "", [])
    assert [record.label.tolist() for record in dataset] == [*np.eye(3).tolist(), [1, 0, 1], [0, 1, 1], [1, 0, 1]]


@pytest.mark.parametrize(
    ("header", "cells", "separator"),
    [
        ("tags", ["haze primary", "farm clear primary water", "clear primary", "cloudy", "clear primary road"], " "),
        ("label", ["a b", "b c", "c a", "a b", "b c"], " "),
        ("finding", ["No Finding", "Mass", "Mass", "Mass", "Edema|Mass"], "|"),
        ("label", ["['a', 'b']", "['b']", "[]", "[]", "[]"], ","),
    ],
)
def test_tags_of_other_shapes_are_noticed(header, cells, separator):
    with pytest.raises(recio.FormatError, match=re.escape(f"--tags '{separator}'")):
        pack(rows(f"path,{header}", '{i}.jpg,"{tags}"', [*cells, cells[0]]))


def test_tags_that_are_numbers(caplog):
    tags = ["", "10", "2", "2 10", "9", "9 2"]
    for text in (
        rows("Id,Target", "{i},{tags}", ["9", *tags[1:]]),
        rows("path,label", '{i}.jpg,"{tags}"', ["9", *tags[1:]], ","),
    ):
        with pytest.raises(recio.FormatError, match=r"line 5 .*--tags"):
            pack(text)
    dataset = pack(rows("photo,kinds", "{i}.jpg,{tags}", tags), tags=" ")
    assert dataset.classes == ["2", "9", "10"]
    assert [record.label.tolist() for record in dataset[:4]] == [[0, 0, 0], [0, 0, 1], [1, 0, 0], [1, 0, 1]]


def test_tags_follow_the_classes_of_the_training_set():
    Path("names.txt").write_text("water\nroad\nhaze\nclear\n")
    text = rows("image,tags", "{i}.jpg,{tags}")
    assert pack(text, tags=" ", classes="names.txt")[3].label.tolist() == [1, 0, 0, 1]
    with pytest.raises(recio.FormatError, match="line 3 has the class 'fog'"):
        pack(text.replace("haze", "fog"), tags=" ", classes="names.txt")


@pytest.mark.parametrize(
    "names",
    [
        ["red fox", "grey fox", "red panda", "giant panda", "sea lion", "tabby"],
        ["tench, Tinca tinca", "goldfish, Carassius auratus", "hen", "cock", "ostrich", "jay"],
    ],
)
def test_names_of_several_words_are_not_taken_for_tags(caplog, names):
    assert (pack(rows("path,label", '{i}.jpg,"{tags}"', names)).classes, warned(caplog)) == (sorted(names), "")


def test_many_tags_take_little_memory():
    Path("a.csv").write_text("path,tags\n" + "".join(f"0.jpg,a{row} b{row}\n" for row in range(2000)))
    tracemalloc.start()
    dataset = recio.read_table("a.csv", tags=" ")
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert (len(dataset[0].label), peak < 4 * 2000 * 4000 / 4) == (4000, True)


@pytest.mark.parametrize("first", ["first", "first.heic"])
@pytest.mark.parametrize("header", ["", "photo,label\n", "photo,kind\n", "Title\n\nphoto,kind\n"])
def test_a_first_row_whose_file_exists_is_data(caplog, header, first):
    Path(first).write_bytes(IMAGES[0])
    assert (pack(f"{header}{first},0\n1.jpg,1\n").labels.tolist(), warned(caplog)) == ([0, 1], "")


@pytest.mark.parametrize(
    ("name", "text", "line"),
    [
        ("a.lst", "O\tl\t0.jpg\n1\t1\t1.jpg\n", 1),
        ("a.lst", "Title\nO l 0.jpg\n1 1 1.jpg\n", 2),
        ("a.lst", "n/a\t-\tfirst\n1\t1\t1.jpg\n", 1),
        ("a.lst", "1\t1\t1.jpg\n#N/A\t0\t0.jpg\n", 2),
        ("a.lst", "#0.jpg\t0\n1.jpg\t1\n", 1),
        ("a.csv", "photo,label\ngone,0\n1.jpg,1\n", 2),
        ("a.csv", "gone,0\n1.jpg,1\n", 1),
        ("a.csv", "gone,dog\n1.jpg,dog\n", 1),
        ("a.csv", "0.jgp,cat\n1.jpg,dog\n", 1),
        ("a.csv", "0.jpg\n1.jpg,1\n", 1),
        ("a.csv", "img_0.jgp,cat\n1.jpg,dog\n", 1),
        ("a.csv", "0.jpg;0\n1.jpg,1\n2.jpg,1\n", 1),
    ],
)
def test_a_row_that_could_be_data_is_not_dropped(name, text, line):
    with pytest.raises(recio.RecioError, match=f"{name}: line {line}\\b"):
        pack(text, name)


def test_ids_among_paths():
    assert [record.data for record in pack("photo,label\n0,0\n1.jpg,1\n")] == IMAGES[:2]


@pytest.mark.parametrize("notes", [['"5 inch', "", ""], ['"5 inch', "", 'a 7"'], ['"Dusk" by', "", ""]], ids=str)
def test_a_stray_quote_is_refused_unless_tabs_need_none(notes):
    text = "path,label,note\n" + "".join(f"{row}.jpg,0,{note}\n" for row, note in enumerate(notes))
    with pytest.raises(recio.FormatError, match="line 2 has a quote"):
        pack(text)
    assert pack(text.replace(",", "\t"), "a.tsv", meta=True).column("note").tolist() == notes


def test_cells_of_several_lines_or_of_megabytes_and_a_repeated_header():
    text = f'path,label,note\n0.jpg,0,"one\ntwo, three"\npath,label,note\n1.jpg,1,{"x" * 10**6}\n'
    assert pack(text, meta=True).column("note").tolist() == ["one\ntwo, three", "x" * 10**6]
    with pytest.raises(recio.FormatError, match="line 6 has no label"):
        pack(text + "2.jpg,,\n")


def test_a_validation_table_that_lacks_a_class():
    Path("train.csv").write_text("path,label\n0.jpg,ant\n1.jpg,bee\n2.jpg,cat\n")
    Path("valid.csv").write_text("path,label\n3.jpg,cat\n4.jpg,asp\n")
    dataset = recio.read_table("valid.csv")
    assert (dataset.classes, dataset.labels.tolist()) == (["ant", "bee", "cat", "asp"], [2, 3])


@pytest.mark.parametrize(
    ("header", "first", "second"),
    [
        ("xmin,xmax,ymin,ymax", "2,4,0,6", "4,8,4,6"),
        ("bbox_x,bbox_y,bbox_width,bbox_height", "2,0,2,6", "4,4,4,2"),
        ("XMin,YMin,XMax,YMax", "0.25,0,0.5,0.75", "0.5,0.5,1,0.75"),
        ("bbox", '"[2, 0, 2, 6]"', '"[4, 4, 4, 2]"'),
        ("bbox", '"[2, 0, 4, 6]"', '"[4, 4, 8, 6]"'),
    ],
)
def test_a_row_for_each_box(header, first, second):
    none = "," * header.count(",")
    Path("a.csv").write_text(f"file,kind,fold,{header}\n0.jpg,b,1,{first}\n1.jpg,,2,{none}\n0.jpg,a,1,{second}\n")
    [batch] = recio.Loader(dataset := recio.read_table("a.csv"), 2)
    assert (batch.labels[0] * (1, 8, 8, 8, 8)).tolist() == [[1, 2, 0, 4, 6], [0, 4, 4, 8, 6]]
    assert (batch.lengths.tolist(), dataset.classes, (dataset.column("fold") == 2).tolist()) == (
        [2, 0],
        ["a", "b"],
        [False, True],
    )


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ('file,bbox\n0.jpg,"[1, 1, 3, 3]"\n', "width and height, or two corners"),
        ("file,x,y,w,h\n0.jpg,0.5,0.5,0.2,0.2\n", "at the corner, or at the centre"),
        ("file,x1,y1,x2,y2\n0.jpg,1,1,2,2\n0.jpg,5,1,2,2\n", "line 3 has the box 0 5 1 2 2"),
        ("file,x1,y1,x2,y2\n0.jpg,1,,2,2\n", "line 2 has no boxes of four numbers"),
    ],
)
def test_unclear_boxes(text, message):
    with pytest.raises(recio.FormatError, match=message):
        pack(text)


@pytest.mark.parametrize("dialect", ["excel", "excel-tab", "unix"])
def test_names_as_the_csv_module_saves_them(dialect):
    names = ['say "a"', "=1+1", "a,b", "NA", "007", "猫"]
    with open("a.csv", "w", encoding="utf-8-sig", newline="") as file:
        csv.writer(file, dialect).writerows([("id", "class"), *enumerate(names)])
    dataset = recio.pack("a.csv", "a.rec")
    assert [dataset.classes[label] for label in dataset.labels] == names


def test_class_names_in_a_legacy_encoding_are_refused():
    Path("a.csv").write_bytes("path,label\n0.jpg,café\n".encode("cp1252"))
    with pytest.raises(recio.FormatError, match=r"line 2 .*not UTF-8"):
        recio.pack("a.csv", "a.rec", quiet=True)


def test_numbered_labels_are_a_vector_in_their_order():
    assert pack(rows("path,label2,label1", "{i}.jpg,{age},{c}"))[0].label.tolist() == [0, 71]


def test_spaces_that_an_editor_left_in_the_classes_file():
    Path("names.txt").write_text("dog  \ncat\t\n   \n")
    dataset = pack(rows("path,label", "{i}.jpg,{name}"), classes="names.txt")
    assert (dataset.labels.tolist(), dataset.num_classes) == ([1, 1, 1, 0, 0, 0], 2)


@pytest.mark.parametrize("suffix", ["", ".jpg"])
@pytest.mark.parametrize(("stored", "listed"), [("caf\xe9", "cafe\u0301"), ("cafe\u0301", "caf\xe9")])
def test_accents_in_a_path_may_be_composed_or_not(stored, listed, suffix):
    Path(f"{stored}.jpg").write_bytes(IMAGES[3])
    assert pack(f"path,label\n{listed}{suffix},1\n")[0].data == IMAGES[3]


def test_the_tools_do_not_take_the_first_tag_for_a_class():
    pack(rows("path,tags", "{i}.jpg,{tags}"), tags=" ")
    assert (info("a.rec")["tags"], "rarest_class" in info("a.rec")) == (3, False)
    unpack("a.rec", "out")
    assert [path.name for path in Path("out").iterdir() if path.is_dir()] == ["images"]
    with pytest.raises(recio.RecioError, match="not class numbers"):
        merge(["a.rec", "a.rec"], "b.rec", renumber=True)


def test_a_cell_of_boxes_beside_each_images_class_is_meta_unless_it_is_named():
    text = rows("path,label,bbox", '{i}.jpg,{name},"[4, 4, 2, 2]"')
    dataset = pack(text, meta=True)
    assert (dataset.labels.tolist(), dataset[0].meta["bbox"]) == (CLASSES, "[4, 4, 2, 2]")
    assert [record.label[2] for record in pack(text, label_column="bbox")] == CLASSES


@pytest.mark.parametrize("second", [["1.jpg", "2.jpg"], IMAGES[1:3]], ids=["names", "bytes"])
def test_a_second_column_of_pictures_is_neither_lost_nor_taken_for_classes(second):
    table = {"image": ["0.jpg", "1.jpg"] if isinstance(second[0], str) else IMAGES[:2], "sharp": second}
    with pytest.raises(recio.FormatError, match=r"pictures in column 2 'sharp'.*--paired.*--path-column"):
        recio.read_table(table)
    assert [record.paired for record in recio.read_table(table, paired="sharp")] == IMAGES[1:3]
    alone = recio.read_table(table, path_column="image")
    assert (alone.classes, [(each.data, each.paired) for each in alone]) == (
        None,
        [(each, None) for each in IMAGES[:2]],
    )


def test_a_second_spelling_of_the_images_is_no_second_picture():
    table = {"image": ["0.jpg", "1.jpg"], "full": [str(Path(name).absolute()) for name in ("0.jpg", "1.jpg")]}
    assert recio.read_table(table | {"kind": ["b", "a"]}).labels.tolist() == [1, 0]


def test_second_pictures_stay_with_their_images_when_rows_of_boxes_are_grouped():
    table = {"image": ["0.jpg", "0.jpg", "1.jpg"], "sharp": ["2.jpg", "2.jpg", "3.jpg"], "label": [0, 1, 0]}
    corners = {"xmin": [1] * 3, "ymin": [1] * 3, "xmax": [5] * 3, "ymax": [5] * 3}
    assert [record.paired for record in recio.read_table(table | corners, paired="sharp")] == IMAGES[2:4]
