"""Text files: their encodings and line ends, and reading them from pipes."""

import os
import threading
from pathlib import Path

import pytest

import recio
from recio._recordio.idx import read_idx
from recio._storage.text import decoded_lines, read_lines
from tests.helpers import jpeg
from tests.tools.test_pack import make_tree


@pytest.fixture
def pipe():
    """Gives a path like that of the shell's <(...), from which the text can be read once."""
    opened = []

    def pipe(text):
        reading, writing = os.pipe()

        def write():
            with open(writing, "wb") as file:
                file.write(text.encode())

        opened.append((reading, writer := threading.Thread(target=write, daemon=True)))
        writer.start()
        return Path(f"/dev/fd/{reading}")

    yield pipe
    for reading, writer in opened:
        os.close(reading)
        writer.join()


@pytest.mark.parametrize("encoding", ["utf-8", "utf-16-le", "utf-16-be"])
def test_blocks_may_end_anywhere(encoding):
    data = "\ufeffa\r\n猫\r\rb\u2028\x0cc\nd\r".encode(encoding)
    for size in range(1, 8):
        blocks = [data[start : start + size] for start in range(0, len(data), size)]
        assert list(decoded_lines(Path("a"), blocks)) == ["a", "猫", "", "b\u2028\x0cc", "d"]


@pytest.mark.parametrize(
    "data",
    [*("7\t0\n".encode(name) for name in ("utf-16-le", "utf-16-be", "utf-32")), "7\t0\n".encode("utf-16")[:-1]],
)
def test_other_encodings_are_refused_with_the_remedy(tmp_path, data):
    (tmp_path / "a.idx").write_bytes(data)
    with pytest.raises(recio.FormatError, match=r"a\.idx: is not text.*Save it as UTF-8"):
        read_idx(tmp_path / "a.idx")


def test_bytes_that_are_not_utf8_stay_as_in_file_names(tmp_path):
    (tmp_path / "a.txt").write_bytes(b"caf\xe9.jpg\n")
    assert [line.encode(errors="surrogateescape") for line in read_lines(tmp_path / "a.txt")] == [b"caf\xe9.jpg"]


@pytest.mark.parametrize("last", ["9\t80\n", "9;80"], ids=["as written", "edited at its end"])
def test_an_index_from_a_pipe(pipe, last):
    keys, offsets = read_idx(pipe("".join(f"{10**12 + key}\t{10**12}\n" for key in range(40_000)) + last))
    assert (len(keys), keys[0], keys[-1], offsets[-1]) == (40_001, 10**12, 9, 80)


@pytest.mark.parametrize("text", ["3\t7\ta.jpg\n", "id,path,label\n3,a.jpg,7\n", "label,id,path\n7,3,a.jpg\n"])
def test_a_list_from_a_pipe_starts_at_the_working_folder(tmp_path, monkeypatch, pipe, text):
    monkeypatch.chdir(make_tree(tmp_path, {"a.jpg": jpeg(0)}))
    assert [(record.key, record.label) for record in recio.pack(pipe(text), "a.rec")] == [(3, 7)]


def test_classes_from_a_pipe(tmp_path, pipe):
    photos = make_tree(tmp_path / "photos", {"c1900/a.jpg": jpeg(0)})
    classes = pipe("".join(f"c{number:04}\n" for number in range(2000)))
    assert recio.pack(photos, tmp_path / "a.rec", classes=classes).labels.tolist() == [1900]
