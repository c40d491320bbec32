"""Packing WebDataset tars. tests/importers has those that webdataset itself writes."""

import io
import tarfile
import tracemalloc
from pathlib import Path

import numpy as np
import pytest

import recio
from tests.helpers import id_map, jpeg, palette_png, run_cli, run_script

IMAGES = [jpeg(seed) for seed in range(9)]


def write_tar(name, members):
    with tarfile.open(name, "w:gz" if name.endswith("gz") else "w") as tar:
        for member, data in members.items() if isinstance(members, dict) else members:
            header = tarfile.TarInfo(member)
            if isinstance(data, Path):
                header.type, header.linkname, data = tarfile.SYMTYPE, str(data), b""
            header.size = len(data := data.encode() if isinstance(data, str) else data)
            tar.addfile(header, io.BytesIO(data))
    return name


def labelled(values, extension="cls", start=0):
    return [
        each
        for row, value in enumerate(values, start)
        for each in ((f"{row}.jpg", IMAGES[row]), (f"{row}.{extension}", value))
    ]


@pytest.mark.parametrize("suffix", ["tar", "tar.gz"])
@pytest.mark.parametrize(
    "options",
    [
        {},
        {"shuffle": True},
        {"shuffle": True, "val_fraction": 0.3, "shards": 2},
        {"val_fraction": 0.3, "shards": 3, "only_shard": 1},
    ],
    ids=str,
)
def test_tars_pack_as_a_list_of_their_samples_does(suffix, options):
    for number, (start, labels) in enumerate([(0, "0120"), (4, ""), (4, "12012")]):
        write_tar(f"in-{number}.{suffix}", labelled(labels, start=start))
    for row, image in enumerate(IMAGES):
        Path(f"{row}.jpg").write_bytes(image)
    Path("a.lst").write_text("".join(f"{row}\t{row % 3}\t{row}.jpg\n" for row in range(9)))
    recio.pack(f"in-*.{suffix}", "tars/a.rec", **options)
    recio.pack("a.lst", "list/a.rec", **options)
    tars, listed = (recio.RecordFile(sorted(Path(folder).glob("*.rec"))) for folder in ("tars", "list"))
    assert [(each.key, each.label, each.data, each.meta) for each in tars] == [
        (each.key, each.label, each.data, {"name": str(each.key)}) for each in listed
    ]
    assert sorted(path.name for path in Path("tars").iterdir()) == sorted(path.name for path in Path("list").iterdir())


def test_the_command_takes_several_and_says_how_it_reads_them():
    result = run_cli("pack", write_tar("a.tar", labelled("01")), write_tar("b.tar", labelled("7")), "a.rec", cwd=".")
    assert "images from 'jpg'; labels from 'cls'" in result.stderr
    assert "key 2, label 7" in result.stderr
    assert recio.RecordFile("a.rec").labels.tolist() == [0, 1, 7]


@pytest.mark.parametrize(
    ("extension", "values", "options", "labels", "classes"),
    [
        ("cls", ["dog\n", "cat"], {}, [1, 0], ["cat", "dog"]),
        ("txt", ["b a", "b"], {"label_column": "txt", "tags": " "}, [[1, 1], [0, 1]], ["a", "b"]),
        ("json", ['{"a": {"B": 3}}', '{"a": {"B": 0.5}}'], {"label_column": "json.a.B"}, [3, 0.5], None),
        ("json", ['{"a": ["y"]}', '{"a": ["x", "y"]}'], {"label_column": "json.a"}, [[0, 1], [1, 1]], ["x", "y"]),
        ("json", ['{"a": 1, "b": true}'], {"label_column": ["json.b", "json.a"]}, [[1, 1]], None),
    ],
)
def test_kinds_of_label(extension, values, options, labels, classes):
    dataset = recio.pack(write_tar("a.tar", labelled(values, extension)), "a.rec", **options)
    assert ([np.asarray(record.label).tolist() for record in dataset], dataset.classes) == (labels, classes)


def test_an_entry_of_the_json_that_is_named_as_the_label():
    write_tar("a.tar", labelled(['{"label": 3, "score": NaN}'], "json"))
    [record] = recio.pack("a.tar", "a.rec")
    assert (record.label, record.meta["json"]) == (3, {"label": 3, "score": None})
    assert next(iter(recio.Loader(recio.read_tar("a.tar", label_column=""), 1))).labels is None
    with pytest.raises(recio.FormatError, match=r"could be in .'json.label', 'json.class'"):
        recio.read_tar(write_tar("b.tar", labelled(['{"label": 3, "class": 1}'], "json")))
    with pytest.raises(recio.FormatError, match=r"no sample has that label.*json.label"):
        recio.pack("a.tar", "b.rec", label_column="json.lable")


def test_a_second_image_is_a_map_only_if_named(caplog):
    write_tar("a.tar", {"a.seg.png": palette_png(id_map(0)), "a.JPG": IMAGES[0], "._a.JPG": "x", "a.npy": b"\x93\0"})
    with pytest.raises(recio.FormatError, match=r"a\.tar: .*'seg\.png'.*--segmentation.*--path-column"):
        recio.pack("a.tar", "a.rec")
    [record] = recio.pack("a.tar", "a.rec", path_column="jpg")
    assert (record.data, record.segmentation, record.meta) == (IMAGES[0], None, {"name": "a"})
    assert all(word in caplog.text for word in ("'seg.png'", "'npy'"))
    assert recio.pack("a.tar", "b.rec", segmentation="seg.png")[0].segmentation.tolist() == id_map(0).tolist()


@pytest.mark.parametrize(
    ("members", "message"),
    [
        ({"x.jpg": IMAGES[0]}, "has no label"),
        ({"x.cls": "1"}, "no image.*first dot"),
        ({"x.jpg": IMAGES[0], "x.cls": "one"}, "'one' where a number belongs"),
        ({"x.jpg": IMAGES[0], "x.cls": "16777217"}, "float32"),
        ({"x.jpg": IMAGES[0][:-100], "x.cls": "1"}, "truncated"),
        ({"x.jpg": Path("real.jpg"), "x.cls": "1"}, "link"),
        ({"x.0.jpg": IMAGES[0], "x.1.jpg": IMAGES[1], "x.cls": "1"}, "--path-column"),
        ({"x.jpg": IMAGES[0], "x.cls": "1", "x.json": "{"}, "'json' cannot be read"),
        ({"x.jpg": IMAGES[0], "x.cls": "1", "x.txt": b"caf\xe9"}, "'txt' cannot be read"),
    ],
)
def test_a_bad_sample_stops_or_is_skipped(members, message):
    Path("real.jpg").write_bytes(IMAGES[0])
    tars = [write_tar("a.tar", labelled("01")), write_tar("b.tar", [*members.items(), *labelled("2")])]
    with pytest.raises(recio.RecioError, match=f"b.tar: sample 'x': .*{message}.*--skip-bad"):
        recio.pack(tars, "a.rec")
    assert recio.pack(tars, "a.rec", skip_bad=True).labels.tolist() == [0, 1, 2]


def test_names_stay_text(tmp_path):
    names = ["../up", f"{tmp_path}/root", "a/\n\udcff" + "x" * 300]
    Path("in").mkdir()
    dataset = recio.pack(write_tar("in/a.tar", {f"{name}.jpg": IMAGES[0] for name in names}), "in/a.rec")
    assert [record.meta["name"] for record in dataset] == names
    assert sorted(path.name for path in tmp_path.rglob("*")) == ["a.idx", "a.rec", "a.rix", "a.tar", "in"]


@pytest.mark.parametrize("name", ["a.tar", "a.tgz"])
def test_no_cut_or_damaged_header_passes_for_the_end(name):
    data = Path(write_tar(name, labelled("012"))).read_bytes()
    with tarfile.open(name) as tar:
        last = tar.getmembers()[-2].offset
    cuts = [0, 100, last, last + 100, last + 600] if name == "a.tar" else [100, len(data) // 2, len(data) - 4]
    harmed = [data[:last] + filler * 512 + data[last + 512 :] for filler in (b"x", b"\0") if name == "a.tar"]
    for damaged in [*(data[:cut] for cut in cuts), *harmed]:
        Path(name).write_bytes(damaged)
        with pytest.raises(recio.FormatError, match="damaged, truncated or not a tar"):
            recio.pack(name, "a.rec")


def test_a_repeated_member_is_refused():
    with pytest.raises(recio.FormatError, match="'0' repeats a member"):
        recio.pack(write_tar("a.tar", labelled("0") * 2), "a.rec")


@pytest.mark.parametrize("shuffle", [False, True])
def test_memory_does_not_grow_with_the_samples(shuffle):
    peaks = []
    for count in (10, 100, 1000):
        members = (
            (f"{row}.{extension}", data)
            for row in range(count)
            for extension, data in (("jpg", IMAGES[0]), ("txt", "x" * 5000))
        )
        write_tar("a.tar", members)
        tracemalloc.start()
        recio.pack("a.tar", "a.rec", shuffle=shuffle, threads=1, force=True)
        peaks.append(tracemalloc.get_traced_memory()[1])
        tracemalloc.stop()
    assert peaks[2] - peaks[1] < 900 * 300


def test_parquet_without_pyarrow_names_the_extra():
    Path("a.parquet").write_bytes(b"PAR1")
    script = """
        import sys, recio
        sys.modules["pyarrow"] = None
        try:
            recio.pack(sys.argv[1], "a.rec")
        except recio.RecioError as error:
            print(error)
    """
    assert "extra `parquet`" in run_script(script, Path("a.parquet").absolute())


@pytest.mark.parametrize(("name", "top"), [("a.tar", ""), ("a.tar", "./"), ("a.tgz", "data/photos/")])
def test_a_tar_of_class_folders(name, top):
    members = {f"{top}{kind}/{kind}.{row}.jpg": IMAGES[row] for row, kind in enumerate(["dog", "dog", "cat"])}
    dataset = recio.read_tar(write_tar(name, members | {f"{top}README": "x"}))
    assert (dataset.classes, dataset.labels.tolist(), [each.data for each in dataset]) == (
        ["cat", "dog"],
        [1, 1, 0],
        IMAGES[:3],
    )


def test_a_tar_of_class_tars_and_one_of_splits():
    inner = {
        f"{kind}.tar": Path(write_tar("in.tar", {f"{kind}_1.JPEG": data})).read_bytes()
        for kind, data in zip("ba", IMAGES, strict=False)
    }
    [batch] = recio.Loader(dataset := recio.read_tar(write_tar("a.tar", inner)), 2)
    assert (dataset.names.tolist(), batch.labels.tolist(), dataset[1].data) == (["b/b_1", "a/a_1"], [1, 0], IMAGES[1])
    with pytest.raises(recio.FormatError, match="are splits"):
        recio.read_tar(write_tar("b.tar", {"train/a/0.jpg": IMAGES[0], "val/a/1.jpg": IMAGES[1]}))


@pytest.mark.parametrize("ending", ["cls", "txt"])
@pytest.mark.parametrize("stems", [["2.0", "2.1", "3.0"], ["a.rf.1", "b.rf.2", "c.rf.3"], ["a", "b.v2", "c"]], ids=str)
def test_dots_that_are_part_of_the_names(stems, ending):
    members = {
        f"{stem}.{end}": data
        for row, stem in enumerate(stems)
        for end, data in (("jpg", IMAGES[row]), (ending, str(row)))
    }
    dataset = recio.read_tar(write_tar("a.tar", members), label_column=ending)
    assert (dataset.names.tolist(), dataset.labels.tolist()) == (stems, [0, 1, 2])


def test_members_that_are_no_neighbours():
    dataset = recio.read_tar(write_tar("a.tar", sorted(labelled("210"), key=lambda member: member[0][::-1])))
    assert [(each.label, each.data) for each in dataset] == list(zip([2, 1, 0], IMAGES, strict=False))


@pytest.mark.parametrize("format", [tarfile.USTAR_FORMAT, tarfile.GNU_FORMAT, tarfile.PAX_FORMAT])
def test_each_dialect_gives_what_tarfile_reads(format):
    with tarfile.open("a.tar", "w", format=format, pax_headers={"comment": "x"}) as tar:
        for row, name in enumerate(
            ["a", "d" * 120 + "/猫", "new\n12 size=3\nline" * (format != tarfile.USTAR_FORMAT) + "é"]
        ):
            (header := tarfile.TarInfo(f"{name}.jpg")).size, header.mtime = len(IMAGES[row]), 1.5
            tar.addfile(header, io.BytesIO(IMAGES[row]))
    with tarfile.open("a.tar") as tar:
        expected = [(member.name[:-4], tar.extractfile(member).read()) for member in tar]
    assert [(each.meta["name"], each.data) for each in recio.read_tar("a.tar", label_column="")] == expected


@pytest.mark.parametrize("pattern", ["in/a-{0..2}.tar", "in/a-0.tar::in/a-{1,2}.tar", "in/a-*", "in"])
def test_patterns(pattern):
    Path("in").mkdir()
    for number in range(3):
        write_tar(f"in/a-{number}.tar", labelled("bca"[number], start=number))
    recio.index("in", quiet=True)
    dataset = recio.read_tar(pattern)
    assert (dataset.labels.tolist(), dataset.keys.tolist(), dataset.classes) == ([1, 2, 0], [0, 1, 2], ["a", "b", "c"])
    with pytest.raises(recio.FormatError, match=r"a-3\.tar"):
        recio.read_tar("in/a-{0..3}.tar")
    with pytest.raises(ValueError, match="more than 1,000,000"):
        recio.read_tar("in/a-{0..999999999}.tar")


def test_two_images_and_two_splits_are_not_guessed():
    with pytest.raises(recio.FormatError, match=r"several images among .'jpg', 'png'.*--path-column"):
        recio.read_tar(write_tar("train-0.tar", {"a.jpg": IMAGES[0], "a.png": palette_png(id_map(0))}))
    write_tar("test-0.tar", labelled("7"))
    with pytest.raises(recio.FormatError, match=r"splits .'test', 'train'"):
        recio.read_tar("*.tar")
    assert recio.pack("*.tar", "a.rec", split="test").labels.tolist() == [7]


def test_a_bad_sample_in_place_is_a_bad_record():
    dataset = recio.read_tar(write_tar("a.tar", [*labelled("01"), ("x.jpg", IMAGES[0]), ("y.cls", "1")]))
    with pytest.raises(recio.FormatError, match=r"a.tar, key 2: sample 'x': it has no label.*on_error"):
        list(recio.Loader(dataset, 4))
    assert [batch.keys.tolist() for batch in recio.Loader(dataset, 4, on_error="skip")] == [[0, 1]]


def test_a_loader_names_the_command_for_a_compressed_tar():
    with pytest.raises(recio.RecioError, match=r"a.tgz: .*`recio pack"):
        recio.Loader(write_tar("a.tgz", labelled("01")), 2)
    assert (recio.info("a.tgz")["records"], recio.check("a.tgz").problems) == (2, [])
