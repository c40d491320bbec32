"""Writing over earlier files leaves one whole set, as private as it was; and a set that is not whole is noticed."""

import contextlib
import itertools
import os
import signal
import stat
import subprocess
import threading

import pytest

import recio
from recio import mx
from tests.helpers import ROOT, jpeg, numbered_rec, run_cli, script_command


@pytest.fixture
def pack(tmp_path):
    for key in range(12):
        (tmp_path / f"{key}.jpg").write_bytes(jpeg(0))

    def pack(label=0, name="train.rec", **options):
        (listing := tmp_path / f"{label}.lst").write_text("".join(f"{key}\t{label}\t{key}.jpg\n" for key in range(12)))
        return recio.pack(listing, tmp_path / "out" / name, quiet=True, **options)

    return pack


@pytest.fixture
def out(tmp_path):
    return tmp_path / "out"


def names_in(folder):
    return sorted(os.listdir(folder))


def labels_in(source):
    return [record.label for record in recio.RecordFile(source)]


LAYOUTS = [{}, {"shards": 2}, {"shards": 4}, {"val_fraction": 0.5}, {"shards": 3, "val_fraction": 0.25}]


@pytest.mark.parametrize(("before", "after"), list(itertools.permutations(LAYOUTS, 2)), ids=str)
def test_packing_again_leaves_nothing_of_the_earlier_run(pack, out, before, after):
    pack(name="../fresh/train.rec", **after)
    pack(1, **before)
    with pytest.raises(recio.RecioError, match="exists"):
        pack(2, **after)
    pack(2, force=True, **after)
    assert names_in(out) == names_in(out.with_name("fresh"))
    assert labels_in(out / "train*.rec") == [2] * 12


def test_it_deletes_only_what_it_knows_to_be_its_own(pack, out):
    pack(1, "train_val.rec")
    pack(1, "train-20240101.rec")
    pack(1)
    before = names_in(out)
    pack(2, force=True)
    assert names_in(out) == before
    (out / "train_val.rix").unlink()
    with pytest.raises(recio.RecioError, match=r"train_val\.rec: this may be a validation set.*Delete or move"):
        pack(3, force=True)
    assert labels_in(out / "train.rec") == [2] * 12


def test_shards_that_do_not_say_where_they_are_from_are_refused(pack, out):
    pack(1, shards=3)
    (out / "train-00002.rix").unlink()
    with pytest.raises(recio.RecioError, match=r"train-00002\.rec: this may be a shard"):
        pack(2, shards=2, force=True)


@pytest.mark.parametrize("lost", [[3], [0], [1, 2, 3]], ids=str)
def test_a_missing_shard_is_noticed(pack, out, lost):
    pack(shards=4)
    recio.index(out, quiet=True)  # which writes each .rix anew
    for number in lost:
        for path in out.glob(f"train-0000{number}.*"):
            path.unlink()
    for source, use in itertools.product([out, out / "train-*.rec", out / "*"], [recio.RecordFile, recio.check]):
        with pytest.raises(recio.FormatError, match=f"train-0000{lost[0]}.rec.* is missing.*a list"):
            use(source)
    left = sorted(out.glob("*.rec"))
    chosen = out / f"train-0000[{''.join(path.stem[-1] for path in left)}].rec"
    assert len(recio.RecordFile(left)) == len(recio.RecordFile(chosen)) == 3 * len(left)


def test_shards_of_different_runs_are_noticed(pack, out):
    pack(shards=2, only_shard=0, shuffle=True, seed=1)
    pack(shards=2, only_shard=1, shuffle=True, seed=2)
    with pytest.raises(recio.FormatError, match="different runs"):
        recio.RecordFile(out)
    pack(shards=2, only_shard=1, shuffle=True, seed=1, force=True)
    assert sorted(recio.RecordFile(out).keys) == list(range(12))


def rewrite_with_mx(path):
    with mx.recordio.MXRecordIO(path, "w") as writer:
        writer.write(mx.recordio.pack((0, 1, 0, 0), jpeg(0)))


def rewrite(path):
    with recio.RecordWriter(path, force=True) as writer:
        writer.write(jpeg(0), 1)


@pytest.mark.parametrize("write", [rewrite, rewrite_with_mx])
def test_a_rewritten_file_keeps_neither_class_names_nor_index(tmp_path, write):
    with recio.RecordWriter(path := tmp_path / "a.rec", classes=["cat", "dog"]) as writer:
        writer.write(jpeg(1), key=5)
    write(path)
    assert (recio.RecordFile(path).classes, recio.RecordFile(path).keys.tolist()) == (None, [0])


def test_an_exception_after_any_move_leaves_the_earlier_set(pack, out, monkeypatch):
    pack(1, shards=3)
    before, replace = names_in(out), os.replace
    for moves in range(1, 9 + 6 + 1):
        calls = itertools.count(1)

        def interrupted(*paths, calls=calls, moves=moves):
            replace(*paths)
            if next(calls) == moves:
                raise KeyboardInterrupt

        with monkeypatch.context() as patched, pytest.raises(KeyboardInterrupt):  # noqa: PT012
            patched.setattr(os, "replace", interrupted)
            pack(2, shards=2, force=True)
        assert (names_in(out), labels_in(out)) == (before, [1] * 12)


@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGTERM, signal.SIGKILL], ids=lambda number: number.name)
@pytest.mark.parametrize("moves", [1, 7, 12])
def test_a_signal_during_the_moves(pack, out, number, moves):
    pack(2, shards=2)
    pack(1, shards=2, force=True)
    script = """
        import itertools, os, sys, recio
        replace, calls = os.replace, itertools.count(1)
        moves, number = map(int, sys.argv[3:])
        os.replace = lambda *paths: (replace(*paths), next(calls) == moves and os.kill(os.getpid(), number))
        recio.pack(sys.argv[1], sys.argv[2], shards=2, force=True, quiet=True)
    """
    command = script_command(script, out.with_name("2.lst"), out / "train.rec", moves, int(number))
    assert subprocess.run(command, cwd=ROOT, capture_output=True, timeout=60).returncode == -number
    if number == signal.SIGKILL and moves < 12:  # nothing can put that off, but what is left passes for no data set
        with pytest.raises(recio.FormatError):
            recio.RecordFile(out)
        pack(2, shards=2, force=True)
    elif number != signal.SIGKILL:
        assert len(names_in(out)) == 6
    assert labels_in(out) == [2] * 12


@pytest.mark.parametrize("force", [False, True])
def test_two_packs_to_one_output_do_not_mix(pack, out, monkeypatch, force):
    def second():
        with contextlib.suppress(recio.RecioError):
            pack(2, shards=2, force=force)

    def overtaken(source, target):
        if other.ident is None:
            other.start()
            other.join(1)  # it must wait for these moves to end
        replace(source, target)

    other, replace = threading.Thread(target=second), os.replace
    monkeypatch.setattr(os, "replace", overtaken)
    with contextlib.suppress(recio.FormatError):  # by the time that it opens its files, they may have gone
        pack(1, shards=4, force=force)
    other.join()
    assert (labels_in(out), len(names_in(out))) == (([2] * 12, 6) if force else ([1] * 12, 12))


def modes_in(folder):
    return {path.name: stat.S_IMODE(path.stat().st_mode) for path in folder.iterdir()}


def test_replaced_files_keep_their_modes_and_new_ones_are_as_private(pack, out):
    pack()
    (out.parent / "plain").touch()
    assert set(modes_in(out).values()) == {modes_in(out.parent)["plain"]}
    (out / "train.rec").chmod(0o600)
    (out / "train.idx").chmod(0o666)
    before = modes_in(out)
    pack(force=True)
    assert modes_in(out) == before
    pack(force=True, shards=2)
    assert set(modes_in(out).values()) == {0o600}


def test_unpacking_into_a_link_to_an_empty_private_folder(tmp_path):
    (tmp_path / "disk").mkdir(0o700)
    (tmp_path / "images").symlink_to("disk")
    assert run_cli("unpack", numbered_rec(tmp_path, 2), tmp_path / "images").returncode == 0
    assert (names_in(tmp_path / "disk"), modes_in(tmp_path)["disk"]) == (["0", "1", "images.lst"], 0o700)
