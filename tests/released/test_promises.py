"""Programs and files from earlier releases keep working. What is stored here may be added to, never changed."""

import json
import pickle

import numpy as np
import pytest

import recio
from recio._tools.check import check
from tests.helpers import pillow, run_script
from tests.released import pickled, public_api, snapshot, sources

RELEASES = sorted(path.parent for path in snapshot.FOLDER.glob("*/expected.json"))
REDRAWN = ("image data set", "later steps")  # their draws have changed, so they are compared with new ones


def test_the_public_names_and_signatures():
    assert list(public_api.lines()) == (snapshot.FOLDER / "public_api.txt").read_text().splitlines()


def test_this_release_has_stored_its_files():
    assert recio.__version__ in [release.name for release in RELEASES]
    assert (snapshot.FOLDER / f"pickles/{recio.__version__}.pickle").exists()


@pytest.mark.parametrize("release", RELEASES, ids=lambda release: release.name)
class TestStoredFiles:
    @pytest.fixture
    def expected(self, release):
        return json.loads((release / "expected.json").read_text())

    def test_the_data_set_opens_whole(self, release, expected):
        assert snapshot.records_of(release) == expected["records"]
        assert recio.RecordFile(release).classes == expected["classes"]
        assert check(release).problems == []

    def test_the_rix_is_used(self, release):
        steps = [recio.transforms.CenterCrop(8)]
        with recio.Loader(release, 1, transform=steps, layout="NHWC") as loader:
            for batch, record in zip(loader, loader.dataset, strict=True):
                whole = pillow(record.data)
                y, x = (side // 2 - 4 for side in whole.shape[:2])
                assert np.array_equal(batch.images[0], whole[y : y + 8, x : x + 8])
        assert loader.stats()["rix_hits"] == (8 if release.name == "0.1.0" else 10)  # later also progressive and PNG

    def test_what_only_later_releases_store(self, release, expected):
        if "extras" not in expected:
            pytest.skip("this release had no footers and no streaming order")
        assert snapshot.extras_of(release / "extras") == expected["extras"]
        assert snapshot.stream_orders() == expected["stream"]

    def test_other_sources_and_buckets_resume_with_the_same_samples(self, release, expected):
        if "sources" not in expected:
            pytest.skip("this release had no readers and no buckets")
        for name, loader in sources.loaders(release / "sources"):
            loader.load_state_dict(expected["sources"][name]["state"])
            assert sources.rest_of(loader) == expected["sources"][name]["batches"], name
            if name in ("tar", "buckets"):
                assert loader.stats()["rix_hits"] == loader.stats()["images"]

    @pytest.mark.parametrize("length", ["short", "long"])
    def test_states_resume_with_the_same_samples(self, release, expected, length, tmp_path):
        rec = release / "data.rec" if length == "short" else snapshot.long_list(release / "data.rec", tmp_path)
        dataset = recio.RecordFile(rec)
        for order, resume in expected[length].items():
            with snapshot.new_loader(dataset, order) as loader:
                loader.load_state_dict(resume["state"])
                assert snapshot.next_batches(loader) == resume["batches"], order


@pytest.mark.parametrize("stored", sorted((snapshot.FOLDER / "pickles").glob("*.pickle")), ids=lambda path: path.stem)
def test_pickles_open_and_work_as_they_did(stored, monkeypatch):
    monkeypatch.chdir(snapshot.FOLDER)
    expected = json.loads(stored.with_suffix(".json").read_text())
    fresh, has_private_names = dict(pickled.objects()), stored.name.startswith(("0.1.", "0.2."))
    for name, data in pickle.loads(stored.read_bytes()).items():
        for thing in pickle.loads(data), pickle.loads(pickle.dumps(pickle.loads(data))):
            if name.startswith("loader") and has_private_names:
                assert_gives_its_data_and_state(thing, fresh[name], expected[name][0])
            elif name in REDRAWN and has_private_names:
                assert pickled.behaviour(name, thing) == pickled.behaviour(name, fresh[name]), name
            else:
                assert pickled.behaviour(name, thing) == expected[name], name


def assert_gives_its_data_and_state(loader, fresh, state):
    assert (loader.state_dict(), list(loader.dataset)) == (state, list(fresh.dataset))
    fresh.load_state_dict(loader.state_dict())
    with loader, pytest.raises(recio.RecioError, match="Make a new one"):
        next(iter(loader))


def test_an_old_pickle_may_be_what_imports_recio():
    script = """
        import pickle, sys
        stored = pickle.load(open(sys.argv[1], "rb"))
        print(type(pickle.loads(stored["batch"])).__name__, len(pickle.loads(stored["mx steps"])))
    """
    assert run_script(script, snapshot.FOLDER / "pickles/0.1.0.pickle") == "Batch 4\n"
