"""The augmenter classes. tests/mxnet compares each with MXNet's."""

import json
import pickle
import random
from pathlib import Path

import numpy as np
import pytest

from recio import mx
from tests.helpers import picture

IMAGE = np.asarray(picture(0))
BOXES = np.float32([[1, 0.1, 0.2, 0.6, 0.7], [2, 0.5, 0.4, 0.9, 1]])
# By release 0.1: a function's name, its options, the pickle of its list, and what `seeded` gave for that list.
RELEASED = pickle.loads(Path(__file__).with_name("steps-0.1.0.pickle").read_bytes())


def seeded(steps, with_boxes):
    random.seed(0)
    np.random.seed(0)
    values = []
    for _ in range(12):
        sample = (IMAGE, BOXES) if with_boxes else (IMAGE,)
        for step in steps:
            sample = step(*sample) if with_boxes else (step(*sample),)
        values += [value for part in sample for value in part.ravel().tolist()]
    return values


@pytest.mark.parametrize(("function", "options", "stored", "expected"), RELEASED, ids=range(len(RELEASED)))
def test_new_and_pickled_lists_give_what_release_0_1_gave(function, options, stored, expected):
    for steps in (getattr(mx.image, function)(**options), pickle.loads(stored)):
        for each in (steps, pickle.loads(pickle.dumps(steps))):
            # Matrix products round differently from one CPU to the next.
            np.testing.assert_allclose(seeded(each, "Det" in function), expected, atol=1e-3)


@pytest.mark.parametrize(("function", "options"), [case[:2] for case in RELEASED], ids=range(len(RELEASED)))
def test_new_pickles_name_no_private_module(function, options):
    assert b"recio.mx._" not in pickle.dumps(getattr(mx.image, function)(**options))


def test_a_subclass_among_the_built_in_ones():
    class Add(mx.image.Augmenter):
        def __init__(self, amount):
            super().__init__(amount=amount)
            self.amount = amount

        def __call__(self, src):
            return src + self.amount

    steps = mx.image.SequentialAug([mx.image.CastAug(), Add(mx.nd.array([1, 2, 3])), mx.image.HorizontalFlipAug(1)])
    assert np.array_equal(steps(IMAGE).asnumpy(), IMAGE[:, ::-1] + np.float32([1, 2, 3]))
    assert json.loads(steps.dumps()[1][1]) == ["add", {"amount": [1, 2, 3]}]
    with pytest.raises(NotImplementedError, match="__call__"):
        mx.image.Augmenter()(IMAGE)


def test_jitter_takes_bytes_and_leaves_its_input():
    results, floats = [], IMAGE.astype(np.float32)
    for image in (IMAGE, floats):
        random.seed(0)
        results.append(mx.image.ColorJitterAug(0.5, 0.5, 0.5)(image).asnumpy())
    assert (results[0].dtype, np.array_equal(*results), np.array_equal(floats, IMAGE)) == (np.float32, True, True)
    assert not np.array_equal(results[0], IMAGE)


def test_several_crops():
    choice = mx.image.CreateMultiRandCropAugmenter([0.1, 0.9], area_range=[(0.1, 0.2), (0.5, 1)], skip_prob=1)
    assert [(crop.min_object_covered, crop.area_range, crop.max_attempts) for crop in choice.aug_list] == [
        (0.1, (0.1, 0.2), 50),
        (0.9, (0.5, 1), 50),
    ]
    for skipping in (choice, mx.image.DetRandomSelectAug([])):
        assert skipping(IMAGE, BOXES)[0] is IMAGE
    with pytest.raises(AssertionError, match="1 or 3 values"):
        mx.image.CreateMultiRandCropAugmenter([0.1, 0.9], max_attempts=[1, 2, 3])
