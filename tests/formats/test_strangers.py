"""A stranger's file runs nothing, expands nothing, and its names stay text."""

import gzip
import tarfile
from pathlib import Path

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import recio
from tests.formats.test_in_place import voc_xml
from tests.formats.test_layouts import IMAGE, LINE, write
from tests.formats.test_tars import labelled, write_tar
from tests.helpers import run_cli, run_script

LAUGHS = "a: &a [x, x]\n" + "".join(f"{b}: &{b} [*{a}, *{a}]\n" for a, b in zip("abcdefgh", "bcdefghi", strict=True))


@pytest.mark.parametrize(
    "config",
    ["names: !!python/object/apply:os.mkdir [ran]\n", f"{LAUGHS}names: *i\n", "names: " + "[" * 10**5],
    ids=range(3),
)
def test_yaml(config):
    write({"images/0.jpg": IMAGE, "labels/0.txt": LINE, "data.yaml": config})
    with pytest.raises(recio.FormatError):
        recio.read_yolo("set")
    assert not Path("ran").exists()


@pytest.mark.parametrize("entity", ['"x"', 'SYSTEM "0.jpg"'])
@pytest.mark.parametrize("encoding", ["utf-8", "utf-16"])
def test_xml(entity, encoding):
    xml = f"<!DOCTYPE annotation [<!ENTITY e {entity}>]>" + voc_xml((40, 32), [("&e;", 1, 1, 9, 9)]).decode()
    with pytest.raises(recio.FormatError, match=r"0\.xml.*DOCTYPE"):
        recio.read_voc(write({"0.jpg": IMAGE, "0.xml": xml.encode(encoding)}))


@pytest.mark.parametrize("name", ["\x1b[2J\x07", "\x9b2J\u202e", "x" * 5_000_000], ids=range(3))
def test_names_in_messages(name):
    write({"0.jpg": IMAGE, "a.csv": f"path,label,{name}\n0.jpg,{name[:99]},\n{name}.jpg,b,\n"})
    write_tar("a.tar", {f"{name[:50_000]}.jpg": b"no image", f"{name[:50_000]}.{name[:9]}": b"\0"})
    for command in ("pack", "set/a.csv", "a.rec"), ("pack", "set/a.csv", "a.rec", "--skip-bad"), ("check", "a.tar"):
        result = run_cli(*command, cwd=".")
        said = (result.stdout + result.stderr).replace("\n", "")
        assert (said.isprintable(), 50 < len(said) < 5000, "Traceback" in said) == (True, True, False)


@pytest.mark.parametrize(
    ("row", "message"), [("0.jpg,a\0b", "line 3 has the class"), ("0.jpg\0.png,a", "line 3 has a NUL")]
)
def test_a_nul(row, message):
    with pytest.raises(recio.FormatError, match=message):
        recio.read_table(write({"0.jpg": IMAGE, "a.csv": f"path,label\n0.jpg,a\n{row}\n"}) / "a.csv")
    with pytest.raises(recio.RecioError, match="not one line of text"):
        recio.RecordWriter("a.rec", classes=["a\0"])


@pytest.mark.parametrize("name", ["a.tar.gz", "a.csv", "a.lst", "a.jsonl"])
def test_an_endless_name_is_refused_within_little_memory(name):
    if name == "a.tar.gz":
        (header := tarfile.TarInfo("././@LongLink")).type, header.size = tarfile.GNUTYPE_LONGNAME, 2**31
        Path(name).write_bytes(gzip.compress(header.tobuf(tarfile.GNU_FORMAT)) + gzip.compress(b"x" * 2**20) * 2048)
    else:
        with open(name, "wb") as file:
            file.write(b"path,label\n" + b"x" * 99)
            file.truncate(200 << 20)
    script = """
        import sys, recio, tracemalloc
        tracemalloc.start()
        try:
            recio.pack(sys.argv[1], "never.rec")
        except recio.FormatError as error:
            print("more than" in str(error), tracemalloc.get_traced_memory()[1] < 100e6)
    """
    assert run_script(script, Path(name).absolute()) == "True True\n"


SOUND = {
    "a.csv": b'path,label,note\n0.jpg,a,"x, y"\n0.jpg,b,\n',
    "b.csv": b"path,class,xmin,ymin,xmax,ymax\n0.jpg,a,1,2,30,20\n0.jpg,b,5,5,9,9\n",
    "a.lst": b"0\t2\t5\t1\t0\t0\t1\t1\t0.jpg\n1\t2\t5\t0.jpg\n",
    "a.jsonl": b'{"image": "0.jpg", "objects": {"bbox": [[9, 9, 4, 4]], "label": [1]}}\n{"image": "0.jpg", "x": [1]}\n',
    "a.json": b'{"images": [{"id": 1, "file_name": "0.jpg", "width": 40, "height": 32}], '
    b'"categories": [{"id": 1, "name": "a"}], '
    b'"annotations": [{"image_id": 1, "category_id": 1, "bbox": [1, 2, 9, 9], "iscrowd": 0}]}',
    "data.yaml": b"train: .\nnames: {0: a, 1: b}\n",
    "0.txt": LINE.encode(),
    "0.xml": voc_xml((40, 32), [("a", 1, 2, 9, 9)]),
}
PIECES = [
    b"",
    b"\0",
    b"\n",
    b'"',
    b",",
    b"\t",
    b"-1",
    b"1e999",
    b"nan",
    b"null",
    b"[]",
    b"{}",
    b'""',
    b"\xff",
    b"9" * 30,
    b"[",
    b"0",
]


@pytest.mark.parametrize("name", [*SOUND, "a.tar", "a.tar.tix"])
@pytest.mark.filterwarnings("ignore:.*tix")
@settings(max_examples=60)
@given(st.lists(st.tuples(st.floats(0, 1), st.integers(0, 12), st.sampled_from(PIECES)), min_size=1, max_size=3))
def test_damage_gives_records_or_an_error_of_recios(name, edits):
    write(SOUND | {"0.jpg": IMAGE})
    if "tar" in name:
        recio.index(write_tar("set/a.tar", labelled("01")), quiet=True)
    data = Path("set", name).read_bytes()
    for share, length, piece in edits:
        at = int(share * (1536 if name == "a.tar" else len(data)))
        data = data[:at] + (piece[:length].ljust(length) if "tar" in name else piece) + data[at + length :]
    write({name: data})
    try:
        readers = {"0.txt": recio.read_yolo, "0.xml": recio.read_voc}
        dataset = readers[name]("set") if name in readers else recio.RecordFile(f"set/{name.removesuffix('.tix')}")
        loader = recio.Loader(dataset, 2, meta=True, on_error="skip", threads=1)
        assert sum(len(batch.keys) for batch in loader) + loader.stats()["skipped"] == len(dataset)
    except recio.RecioError as error:
        assert str(error).isprintable()  # noqa: PT017
