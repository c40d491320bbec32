"""A pickle holds public names and their arguments, and loads wherever its checkpoint does."""

import copy
import inspect
import io
import pickle
import shutil

import numpy as np
import pytest

import recio
from recio import transforms as T
from tests.helpers import jpeg, numbered_rec, write_rec
from tests.released import pickled


class PublicOnly(pickle.Unpickler):
    def find_class(self, module, name):
        assert not module.startswith("recio") or "._" not in f"{module}.{name}"
        return super().find_class(module, name)


def copied(thing):
    return PublicOnly(io.BytesIO(pickle.dumps(thing))).load()


def test_everything_comes_back_from_public_names(monkeypatch):
    monkeypatch.chdir(pickled.FOLDER)
    for name, thing in pickled.objects():
        again = copied(copied(thing))
        if name.startswith("loader"):
            assert again.state_dict() == thing.state_dict()
            assert pickled.of_batches(again) == pickled.of_batches(thing)
        else:
            assert pickled.behaviour(name, again) == pickled.behaviour(name, thing), name


def test_a_steps_attributes_are_its_arguments():
    def all_in(steps):
        for step in steps:
            yield step
            yield from all_in(
                step if isinstance(step, list) else getattr(step, "transforms", getattr(step, "views", ()))
            )

    listed = [*pickled.every_step(), *pickled.later_steps(), T.RandomIoUCrop(), T.PIL(abs), T.Buckets([8, (4, 9)])]
    steps = [step for step in all_in(listed) if type(step).__name__ in T.__all__ and not isinstance(step, list)]
    assert {type(step).__name__ for step in steps} == set(T.__all__) - {"Compose"}
    for step in steps:
        assert vars(step).keys() <= inspect.signature(type(step)).parameters.keys()
        assert vars(type(step)(**vars(step))) == vars(step)


def test_it_loads_without_its_data_and_opens_that_at_first_use(tmp_path):
    (folder := tmp_path / "data").mkdir()
    loader = recio.Loader(numbered_rec(folder, 6), 2, shuffle=True)
    stored = pickle.dumps([loader, loader.dataset, recio.ImageDataset(loader.dataset)])
    shutil.move(folder, tmp_path / "away")
    again, dataset, images = pickle.loads(pickle.dumps(copy.deepcopy(pickle.loads(stored))))
    assert (again.state_dict(), again.batch_size, "data.rec" in repr(again)) == (loader.state_dict(), 2, True)
    with pytest.raises(recio.FormatError, match=r"data\.rec"):
        len(again)
    shutil.move(tmp_path / "away", folder)
    assert (len(again), len(dataset), len(images)) == (3, 6, 6)


@pytest.mark.parametrize("change", ["records", "idx", "folder"])
def test_other_data_in_its_place_is_refused(tmp_path, change):
    (folder := tmp_path / "images").mkdir()
    (folder / "a.jpg").write_bytes(jpeg(0))
    path = write_rec(tmp_path / "a.rec", [jpeg(0)] * 3)
    stored = pickle.dumps(recio.RecordFile(folder if change == "folder" else path))
    (folder / "b.jpg").write_bytes(jpeg(0))
    if change == "idx":
        path.with_suffix(".idx").write_text("0\t0\n")
    else:
        write_rec(path, [jpeg(0)] * 3, [7, 8, 9])
    with pytest.raises(recio.FormatError, match="changed since"):
        pickle.loads(stored)[0]


class Weighing(recio.Loader):
    def __init__(self, path, weight):
        self._weight = weight
        super().__init__(path, 2, seed=1, shuffle=True)


def test_a_subclass_keeps_its_own_attributes(tmp_path):
    loader = Weighing(numbered_rec(tmp_path, 6), 3)
    loader.dataset.classes = ["a", "b"]
    again = copied(loader)
    assert (type(again), again._weight, again.dataset.classes) == (Weighing, 3, ["a", "b"])
    assert np.array_equal(next(iter(again)).keys, next(iter(loader)).keys)
