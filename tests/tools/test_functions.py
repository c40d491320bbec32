"""recio.index, info and check, as programs and notebooks use them."""

import ast
import inspect
import json
from pathlib import Path

import pytest

import recio
from recio._cli.commands import READING_FLAGS
from recio._cli.flags import new_parser
from tests.helpers import GOLDEN, jpeg, numbered_rec, run_cli, write_rec


@pytest.fixture(autouse=True)
def in_empty_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


@pytest.mark.parametrize("command", ["pack a b", "index a", "check a", "show a b"])
def test_each_flag_is_a_keyword_that_help_explains(command):
    function = getattr(recio, command.split()[0])
    flags = vars(new_parser().parse_args(command.split())).keys() - {"command", "run", "more"}
    flags -= set() if function is recio.pack else set(READING_FLAGS)  # in Python, a reader takes those
    assert flags == inspect.signature(function).parameters.keys()
    assert [name for name in flags if f"\n    {name}: " not in inspect.getdoc(function)] == []


def test_index_says_what_it_wrote(capfd):
    write_rec(Path("a.rec"), [jpeg(0), b"text"]).with_suffix(".idx").unlink()
    done = recio.index("a.rec")
    assert (done.written, done.records, done.native_records) == ([Path("a.idx"), Path("a.rix")], 2, 1)
    assert repr(done) == "a.idx and a.rix: 2 records, 1 with seek points"
    assert capfd.readouterr() == ("", "")


def test_info_is_the_commands_json_and_displays_an_entry_a_line():
    found = recio.info(GOLDEN / "cls/cls.rec")
    assert found == json.loads(run_cli("info", GOLDEN / "cls/cls.rec", "--json").stdout)
    assert ast.literal_eval(repr(found)) == found
    assert len(repr(found).splitlines()) == len(found)
    assert [name for name in found if name not in recio.info.__doc__] == []


def test_check_returns_damage_and_displays_the_start_of_it(capfd):
    write_rec(Path("a.rec"), [jpeg(0), *[b""] * 25])
    found = recio.check("a.rec", repair="b.rec")
    assert capfd.readouterr() == ("", "")
    assert [(each.path, each.key, each.loses_record) for each in found.problems] == [
        (Path("a.rec"), key, True) for key in range(1, 26)
    ]
    assert repr(found).splitlines()[19:] == [
        f"a.rec, key 20, offset {found.problems[19].offset}: the image is empty (0 bytes).",
        "... and 5 more in `problems`",
        "a.rec: 26 records, 25 problems; 1 intact record copied",
    ]
    assert run_cli("check", Path("a.rec").absolute()).stdout.count("the image is empty") == 25


def test_check_names_a_folders_bad_file():
    Path("photos/cat").mkdir(parents=True)
    Path("photos/cat/a.jpg").write_bytes(jpeg(0))
    Path("photos/cat/b.jpg").write_bytes(jpeg(0)[:-99])
    [problem] = recio.check("photos").problems
    assert (problem.path, problem.loses_record) == (Path("photos/cat/b.jpg"), True)


def test_they_take_a_record_file_also_after_a_change_of_directory(monkeypatch):
    dataset = recio.RecordFile(numbered_rec(Path(), 3))
    assert recio.info(dataset)["path"] == "data.rec"
    Path("elsewhere").mkdir()
    monkeypatch.chdir("elsewhere")
    assert (recio.index(dataset).records, recio.check(dataset).records, recio.info(dataset)["rix"]) == (3, 3, "in use")


@pytest.mark.parametrize("function", [recio.index, recio.info, recio.check])
def test_wrong_sources(function, rec111):
    with pytest.raises(recio.FormatError, match=r"gone\.rec: cannot be opened"):
        function("gone.rec")
    with recio.Loader(rec111, 1) as loader, pytest.raises(TypeError, match=r"Pass loader\.dataset"):
        function(loader)
