"""An .idx as MXNet writes it, and as people save it again."""

import os
import threading

import pytest

import recio
from recio._recordio.idx import read_idx
from tests.helpers import jpeg, numbered_rec, offsets_of

CLEAN = "7\t0\n3\t1200\n9\t45678\n"


@pytest.mark.parametrize(
    "content",
    [
        CLEAN.encode(),
        CLEAN.rstrip().encode(),
        *(f"\ufeff{CLEAN}".encode(encoding) for encoding in ("utf-8", "utf-16-le", "utf-16-be")),
        *(CLEAN.replace("\n", end).encode() for end in ("\r\n", "\r", "\n\n", "\t\t\n", " \n")),
        *(CLEAN.replace("\t", separator).encode() for separator in (" ", "   ", ";", ",", ", ", " \t ")),
        b"My index\n\nkey\toffset\n" + CLEAN.encode(),
        b'"7","0"\n"3","1,200"\n"9","45,678"\n',
        b"7E+00\t0\n3e0\t1.200E+03\n9\t4.567800E+04\n",
        b"7.000000000000000000e+00 0.000000000000000000e+00\n3 1.200000000000000000e+03\n9 45678\n",
        b"7.0\t0.0\n3.0\t1200.0\n9.0\t45678.0\n",
    ],
)
def test_resaved_forms_read_the_same(tmp_path, content):
    (tmp_path / "a.idx").write_bytes(content)
    keys, offsets = read_idx(tmp_path / "a.idx")
    assert (keys.tolist(), offsets.tolist()) == ([7, 3, 9], [0, 1200, 45678])


@pytest.mark.parametrize("line", ["3", "3\tabc", "3\t-4", "3\t1.2E+03", "3\t12.000", "3\t4\t5", "3\t" + "9" * 30])
@pytest.mark.parametrize("number", [1, 2])
def test_unclear_lines_are_named(tmp_path, line, number):
    (tmp_path / "a.idx").write_text("7\t0\n" * (number - 1) + line + "\n9\t80\n")
    with pytest.raises(recio.FormatError, match=f"a.idx: line {number} .*--rebuild"):
        read_idx(tmp_path / "a.idx")


@pytest.mark.parametrize("first", ["O\tO", "l\t12x", "-1\t?", "first", "a\t0\t0", "n/a;"])
def test_a_first_line_that_could_be_a_record_is_refused(tmp_path, first):
    (tmp_path / "a.idx").write_text(f"key\toffset\n{first}\n3\t1200\n")
    with pytest.raises(recio.FormatError, match=r"a.idx: line 2, .* a title or a mistyped record"):
        read_idx(tmp_path / "a.idx")


def test_so_is_a_mistyped_first_line_of_a_shuffled_index(tmp_path):
    (tmp_path / "a.idx").write_text("l\t12OO\n3\t0\n")
    with pytest.raises(recio.FormatError, match="line 1"):
        read_idx(tmp_path / "a.idx")


def test_lines_across_block_boundaries(tmp_path):
    (tmp_path / "a.idx").write_text("".join(f"{key}\t{key * 1004}\n" for key in range(200_000)))
    keys, offsets = read_idx(tmp_path / "a.idx")
    assert keys.tolist() == list(range(200_000))
    assert (offsets == keys * 1004).all()


def test_a_subset_selects_and_orders_records(tmp_path):
    path = numbered_rec(tmp_path, 6)
    offsets = offsets_of(path)
    path.with_suffix(".idx").write_text(f"4\t{offsets[4]}\n1\t{offsets[1]}\n")
    assert [record.data for record in recio.RecordFile(path)] == [jpeg(4), jpeg(1)]


def test_text_keys_stay_text(tmp_path):
    path = numbered_rec(tmp_path, 2)
    path.with_suffix(".idx").write_text(f"007\t0\ntwo words, 猫\t{offsets_of(path)[1]}\n", encoding="utf-8")
    assert recio.RecordFile(path).get("two words, 猫").data == jpeg(1)
    assert next(iter(recio.Loader(path, 2))).keys.tolist() == ["007", "two words, 猫"]


def test_a_stray_text_key_is_pointed_out(tmp_path):
    (tmp_path / "a.idx").write_text(CLEAN.replace("3\t", "n/a\t"))
    with pytest.warns(UserWarning, match="'n/a' is no whole number"):
        assert read_idx(tmp_path / "a.idx")[0].tolist() == ["7", "n/a", "9"]


def test_an_empty_index_is_an_error(tmp_path):
    path = numbered_rec(tmp_path, 2)
    path.with_suffix(".idx").write_text("")
    with pytest.raises(recio.FormatError, match="lists no records"):
        recio.RecordFile(path)


@pytest.mark.parametrize("is_pipe", [False, True])
def test_a_long_index_whose_last_line_is_resaved(tmp_path, is_pipe):
    count, path = 200_000, tmp_path / "a.idx"
    text = "".join(f"{key}\t{8 * key}\n" for key in range(count)) + f'"{count}";{8 * count}'
    writer = threading.Thread(target=path.write_text, args=(text,))
    if is_pipe:
        os.mkfifo(path)
    writer.start()
    if not is_pipe:
        writer.join()
    keys, offsets = read_idx(path)
    writer.join()
    assert (keys.tolist(), offsets.tolist()) == (list(range(count + 1)), list(range(0, 8 * count + 1, 8)))
