"""Holding a data set that is read in place to its packed copy."""

import pickle

import numpy as np

import recio
from recio import transforms as T


def assert_loads_alike(first, second, **options):
    steps = [T.Resize((12, 16), "nearest")]
    loaders = [recio.Loader(each, 3, transform=steps, meta=True, threads=2, **options) for each in (first, second)]
    for ours, theirs in zip(*loaders, strict=True):
        assert (ours.meta, ours.indices.tolist()) == (theirs.meta, theirs.indices.tolist())
        assert np.array_equal(ours.images, theirs.images)
        if ours.labels is not None:
            assert np.array_equal(np.ravel(ours.labels), np.ravel(theirs.labels))
            assert np.array_equal(ours.lengths, theirs.lengths)


def assert_as_packed(dataset, *kinds):
    packed = recio.pack(dataset, "packed/a.rec", force=True, quiet=True)
    assert list(dataset) == list(packed) == list(pickle.loads(pickle.dumps(dataset)))
    assert (dataset.classes, dataset.sizes.tolist()) == (packed.classes, packed.sizes.tolist())
    for kind in kinds or [None]:
        assert_loads_alike(dataset, packed, labels=kind)
