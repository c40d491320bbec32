"""Comparing what recio makes of a transform with what the transform itself does."""

import random

import numpy as np
import torch
from PIL import Image
from scipy import stats

from recio import transforms as T
from tests.helpers import picture

# Its levels leave room at both ends, so that every operation has an effect.
IMAGE = Image.fromarray(np.asarray(picture(3, 37, 29)) // 4 * 3 + 20)
SIGNIFICANCE = 1e-4


def seed_libraries():
    random.seed(0)
    np.random.seed(0)
    torch.manual_seed(0)


def as_array(result):
    return result.movedim(-3, -1).numpy() if isinstance(result, torch.Tensor) else np.atleast_3d(np.asarray(result))


def theirs(transform, count, image=IMAGE):
    seed_libraries()
    return [as_array(transform(image)) for _ in range(count)]


def ours(transform, count, image=IMAGE):
    """A step that ran in Python would warn, which is an error in tests."""
    compose, rng = T.Compose([transform]), np.random.default_rng(0)
    results = (compose(image, rng) for _ in range(count))
    return [each if each.shape[2] in (1, 3) else each.transpose(1, 2, 0) for each in results]


def same_frequencies(first, second, levels=0):
    """Tests two samples of images, each of few outcomes, overall and for each. Images within `levels` are one."""
    known, numbers = [], {}

    def outcome(image):
        key = image.shape, image.tobytes()
        if key not in numbers:
            near = (index for index, each in enumerate(known if levels else ()) if is_near(each, image, levels))
            numbers[key] = next(near, len(known))
            known.append(image)
        return numbers[key]

    outcomes = [list(map(outcome, sample)) for sample in (first, second)]
    table = np.array([np.bincount(each, minlength=len(known)) for each in outcomes])
    rare = table.sum(axis=0) < 10
    table = np.column_stack([table[:, ~rare], table[:, rare].sum(axis=1)])
    assert table[1, -1] < 0.4 * len(second), "too few samples to tell"
    table = table[:, table.any(axis=0)]
    # Among hundreds of outcomes, the overall test alone would miss a change to a few.
    as_few = stats.hypergeom.cdf(table, table.sum(), table.sum(axis=0), table.sum(axis=1, keepdims=True))
    least_likely = as_few.min() * table.size
    return min(stats.chi2_contingency(table).pvalue, least_likely) > SIGNIFICANCE


def same_spread(first, second):
    """Kolmogorov-Smirnov tests of each column of two samples of measurements."""
    first, second = (np.reshape(each, (len(each), -1)).astype(float) for each in (first, second))
    tests = (stats.ks_2samp(*pair, method="asymp") for pair in zip(first.T, second.T, strict=True))
    return min(test.pvalue for test in tests) > SIGNIFICANCE


def is_near(first, second, levels):
    return first.shape == second.shape and np.abs(first.astype(float) - second).max() <= levels
