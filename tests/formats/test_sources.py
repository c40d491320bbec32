"""Patterns, folders of shards and folders of images, for the loader and for the commands."""

import json
import os
import pickle
import shutil

import numpy as np
import pytest

import recio
from recio import transforms as T
from tests.helpers import encode, jpeg, patch, picture, run_cli, write_rec

NAMES = ["ant/1.jpg", "ant/deep/0.JPG", "b[e]e/é.jpeg", os.fsdecode(b"b[e]e/\xff.jpg"), "cat/a b.png", "cat/z.jpg"]


@pytest.fixture
def photos(tmp_path):
    for seed, name in enumerate([*NAMES, "cat/.hidden.jpg"]):
        (path := tmp_path / "photos" / name).parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(encode(picture(seed), "PNG") if name.endswith("png") else jpeg(seed))
    return tmp_path / "photos"


@pytest.fixture
def shards(photos, tmp_path):
    recio.pack(photos, tmp_path / "[2024]/train.rec", shards=3)
    return tmp_path / "[2024]"


def contents(loader):
    return [[each.tobytes() for each in (*batch, batch.keys, batch.mask, batch.indices)] for batch in loader]


class TestPatterns:
    @pytest.mark.parametrize("pattern", ["train-*.rec", "train-*", "*", "train-0000[0-2].rec", "../**/train-?????.rec"])
    def test_matches_come_in_name_order(self, shards, pattern):
        listed = recio.RecordFile(sorted(shards.glob("*.rec")))
        assert list(recio.RecordFile(shards / pattern)) == list(listed)
        assert (
            recio.Loader(str(shards / pattern), 1, seed=0).state_dict() == recio.Loader(listed, 1, seed=0).state_dict()
        )

    def test_from_the_working_directory_and_in_a_list(self, shards, monkeypatch):
        monkeypatch.chdir(shards)
        assert recio.RecordFile(["*2.rec", "train-0000[01].rec"]).keys.tolist() == [4, 5, 0, 1, 2, 3]

    def test_a_file_with_that_name_wins(self, tmp_path):
        write_rec(tmp_path / "a1.rec", [jpeg(0)])
        assert len(recio.RecordFile(write_rec(tmp_path / "a[1].rec", [jpeg(0)] * 2))) == 2

    @pytest.mark.parametrize("pattern", ["val-*.rec", "missing/*.rec", "*.idx", "../photos/*"])
    def test_no_match(self, shards, pattern):
        with pytest.raises(recio.FormatError, match="no file or folder has this name or matches") as raised:
            recio.RecordFile(shards / pattern)
        assert raised.value.path == shards / pattern


class TestFolderOfShards:
    def test_it_is_what_was_packed(self, photos, shards):
        assert list(recio.RecordFile(shards)) == list(recio.RecordFile(photos))
        assert recio.RecordFile(shards).classes == ["ant", "b[e]e", "cat"]

    @pytest.mark.parametrize("other", ["train_val.rec", "val-00000.rec", "train.rec"])
    def test_another_name_beside_them(self, shards, other):
        write_rec(shards / other, [jpeg(0)])
        with pytest.raises(recio.FormatError, match=rf"4 \.rec files .*{other}.*train-\*\.rec"):
            recio.RecordFile(shards)

    def test_a_gap(self, shards):
        (shards / "train-00001.rec").unlink()
        with pytest.raises(recio.FormatError, match=r"train-00001\.rec is missing"):
            recio.RecordFile(shards)

    def test_a_lost_first_shard(self, shards):
        (shards / "train-00000.rec").unlink()
        with pytest.raises(recio.FormatError, match=r"train-00000\.rec is missing"):
            recio.RecordFile(shards)

    def test_text_keys_beside_numbers(self, tmp_path):
        paths = [write_rec(tmp_path / f"a-0000{number}.rec", [jpeg(number)], keys=[7]) for number in range(2)]
        paths[1].with_suffix(".idx").write_text("x\t0\n")
        dataset = recio.RecordFile(tmp_path)
        assert ([record.key for record in dataset], dataset.get(7), dataset.get("x")) == ([7, "x"], *dataset)
        with pytest.raises(KeyError):
            dataset.get("7")


class TestFolderOfImages:
    def test_it_has_the_records_that_pack_gives(self, photos, tmp_path, monkeypatch):
        packed = recio.pack(photos, tmp_path / "a.rec")
        monkeypatch.chdir(photos)
        for dataset in map(recio.RecordFile, (photos, ".", "../photos/")):
            dataset = pickle.loads(pickle.dumps(dataset))
            assert (list(dataset), dataset.classes, dataset.get(3)) == (list(packed), packed.classes, packed[3])
            assert (dataset.labels.tolist(), dataset.num_classes) == (packed.labels.tolist(), 3)
        assert np.array_equal(recio.ImageDataset(photos)[4][0], recio.ImageDataset(packed)[4][0])

    @pytest.mark.parametrize(
        "options",
        [{}, {"shuffle": True, "shard": (1, 2)}, {"labels": "vector"}, {"sampler": recio.samplers.PK(2, 2)}],
        ids=["plain", "shuffled shard", "vectors", "sampler"],
    )
    def test_it_has_the_batches_too(self, photos, tmp_path, options):
        packed, options = recio.pack(photos, tmp_path / "a.rec"), {"transform": [T.CenterCrop(9)], "seed": 0, **options}
        assert contents(recio.Loader(photos, 4, **options)) == contents(recio.Loader(packed, 4, **options))

    def test_blocks_have_the_length_that_they_have_when_packed(self, tmp_path):
        (tmp_path / "photos").mkdir()
        for number in range(40):
            (tmp_path / f"photos/{number}.jpg").write_bytes(jpeg(0) + bytes(997 * number))
        datasets = recio.RecordFile(tmp_path / "photos"), recio.pack(tmp_path / "photos", tmp_path / "a.rec")
        assert len({dataset._catalog.typical_record_bytes for dataset in datasets}) == 1

    def test_a_state_survives_moving_it_but_not_another_image(self, photos, tmp_path):
        def new_loader(folder):
            return recio.Loader(folder, 2, shuffle=True, transform=[T.RandomResizedCrop(8)])

        batches = iter(loader := new_loader(photos))
        next(batches)
        state, rest = loader.state_dict(), contents(batches)
        resumed = new_loader(moved := shutil.copytree(photos, tmp_path / "elsewhere/copy"))
        resumed.load_state_dict(state)
        assert contents(resumed) == rest
        (moved / "ant/1.jpg").rename(moved / "cat/1.jpg")
        with pytest.raises(recio.RecioError, match="other data"):
            new_loader(moved).load_state_dict(state)

    @pytest.mark.parametrize("fault", ["deleted", "empty", "text", "pipe", "folder", "huge"])
    def test_a_bad_file_is_a_bad_record(self, photos, fault):
        dataset, path = recio.RecordFile(photos), photos / "cat/z.jpg"
        path.unlink()
        make = {"empty": path.touch, "text": lambda: path.write_text("no"), "pipe": lambda: os.mkfifo(path)}
        make |= {"folder": path.mkdir, "huge": lambda: (path.touch(), os.truncate(path, 1 << 30)), "deleted": bool}
        make[fault]()
        for attempt in (lambda: list(recio.Loader(dataset, 2)), lambda: recio.ImageDataset(dataset)[5]):
            with pytest.raises((recio.FormatError, recio.DecodeError)) as raised:
                attempt()
            assert (raised.value.path, raised.value.key, raised.value.offset) == (path, 5, None)
        assert sum(batch.mask.sum() for batch in recio.Loader(dataset, 2, on_error="skip")) == 5

    def test_folders_with_other_classes_are_matched_by_name(self, photos, tmp_path):
        assert len(recio.RecordFile([photos, recio.pack(photos, tmp_path / "a.rec")._catalog.parts[0].path])) == 12
        both = recio.RecordFile([photos / "cat", photos / "b[e]e"])
        assert (both.classes, sorted(set(both.labels.tolist())), both.labels[0]) == (["cat", "b[e]e"], [0, 1], 0)

    def test_a_folder_without_either(self, shards, tmp_path):
        shutil.rmtree(tmp_path / "photos")
        with pytest.raises(recio.FormatError, match=r"holds no \.rec, and no images"):
            recio.RecordFile(tmp_path)


def entries_and_keys(rix, skipped):
    """All of a .rix of two records but its header and the entries' places."""
    return rix[72 + skipped : -3 * 8]


class TestCommands:
    @pytest.fixture(params=["pattern", "shards", "several", "images"])
    def source(self, request, photos, shards):
        forms = {"pattern": [shards / "*.rec"], "shards": [shards], "several": sorted(shards.glob("*.rec"))}
        return forms.get(request.param, [photos])

    def test_info_check_show_and_bench(self, source, tmp_path):
        found = json.loads(run_cli("info", *source, "--json").stdout)
        assert (found["records"], found["classes"], found["formats"]) == (6, 3, {"JPEG": 5, "PNG": 1})
        assert ": 6 records, 0 problems" in run_cli("check", *source).stdout
        assert run_cli("show", *source, tmp_path / "a.png", "--keys", "0", "5").stdout.endswith(": 2 images\n")
        assert ": 6 records," in run_cli("bench", *source, "--seconds", "0.05", "--size", "8").stdout

    def test_index_and_what_info_says_before_and_after(self, shards):
        lost = [*shards.glob("*[12].rix"), shards / "train-00001.idx"]
        wanted = {path: path.read_bytes() for path in shards.glob("*.[ir][di]x")}
        for path in lost:
            path.unlink()
        for path in lost[:2]:  # only `pack` knows of the run, and says so in 16 bytes before the entries
            wanted[path] = entries_and_keys(wanted[path], 16)
        found = json.loads(run_cli("info", shards, "--json").stdout)
        assert (found["files"], found["rix"].split("; ")[1]) == (3, f"missing ({shards}/train-00001.rec and 1 more)")
        assert ": 6 records, 6 with seek points" in run_cli("index", shards).stdout
        found = {path: path.read_bytes() for path in wanted}
        assert found | {path: entries_and_keys(found[path], 0) for path in lost[:2]} == wanted

    def test_check_goes_on_after_a_ruined_file(self, shards):
        (shards / "train-00000.rec").write_bytes(b"nothing")
        patch(shards / "train-00002.rec", 40, b"oops")
        result = run_cli("check", shards)
        assert (result.returncode, [f"train-0000{n}.rec, " in result.stdout for n in range(3)]) == (
            1,
            [True, False, True],
        )

    def test_check_names_the_image_file(self, photos):
        (photos / "cat/z.jpg").write_bytes(jpeg(0)[:700])
        result = run_cli("check", photos)
        assert (result.returncode, f"{photos}/cat/z.jpg, key 5: the JPEG is truncated" in result.stdout) == (1, True)

    def test_what_makes_no_sense_says_what_does(self, photos, shards, tmp_path):
        assert "`recio pack SOURCE OUT.rec`" in run_cli("index", photos).stderr
        result = run_cli("check", shards, "--repair", tmp_path / "a.rec")
        assert (result.returncode, "--repair takes one .rec" in result.stderr) == (2, True)

    def test_merge_takes_shards_as_one_data_set(self, photos, shards, tmp_path):
        assert run_cli("merge", shards, photos, "-o", tmp_path / "a.rec", "--renumber").returncode == 0
        assert recio.RecordFile(tmp_path / "a.rec").labels.tolist() == np.repeat(range(6), 2).tolist()
        assert "also an input" in run_cli("merge", shards, "-o", shards / "train-00001.rec", "--force").stderr
