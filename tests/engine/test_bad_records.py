"""Errors arrive in order, in the consumer's thread; skipping keeps every row defined."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import recio
from recio import transforms as T
from tests.helpers import (
    assert_true_rows,
    jpeg,
    jpeg_claiming,
    loader_threads,
    numbered_rec,
    offsets_of,
    patch,
    write_rec,
)

BAD_IMAGES = {
    "empty": b"",
    "truncated": jpeg(0, quality=100)[:1000],
    "not a supported image": b"<html>404</html>",
    "limit of 268,435,456 pixels": jpeg_claiming(30000, 30000),
}


def rec_with_bad(folder, count, bad, body=b""):
    return write_rec(folder / "a.rec", [body if seed in bad else jpeg(seed) for seed in range(count)])


@pytest.mark.parametrize("cause", BAD_IMAGES)
def test_good_batches_arrive_before_the_error(tmp_path, cause, capfd):
    path = rec_with_bad(tmp_path, 20, {9, 10}, BAD_IMAGES[cause])
    batches = iter(recio.Loader(path, 2, prefetch=4))
    assert [next(batches).keys.tolist() for _ in range(4)] == [[0, 1], [2, 3], [4, 5], [6, 7]]
    with pytest.raises(recio.DecodeError, match=rf'a.rec, key 9, offset \d+: .*{cause}.*on_error="skip"') as raised:
        next(batches)
    assert (raised.value.path, raised.value.key, raised.value.offset) == (path, 9, offsets_of(path)[9])
    assert not loader_threads()
    assert capfd.readouterr().err == ""


def test_an_error_that_was_only_prefetched_is_not_raised(tmp_path):
    loader = recio.Loader(rec_with_bad(tmp_path, 5, {4}), 2, last_batch="drop", prefetch=8)
    assert [len(list(loader)) for _ in range(3)] == [2, 2, 2]


def test_a_damaged_frame_is_a_format_error_that_can_be_skipped(tmp_path):
    path = numbered_rec(tmp_path, 10)
    patch(path, offsets_of(path)[4], b"oops")
    with pytest.raises(recio.FormatError, match=r"key 4.*no record starts here"):
        list(recio.Loader(path, 2))
    assert [len(batch.keys) for batch in recio.Loader(path, 2, on_error="skip")] == [2, 2, 1, 2, 2]


@given(st.sets(st.integers(0, 11), max_size=11), st.integers(1, 15), st.booleans())
def test_with_padding_skipped_records_become_filler(tmp_path, bad, batch_size, shuffle):
    path = rec_with_bad(tmp_path, 12, bad)
    with recio.Loader(path, batch_size, shuffle=shuffle, last_batch="pad", on_error="skip") as loader:
        batches = list(loader)
    assert len(batches) == len(loader)
    assert sorted(np.concatenate([batch.trim().keys for batch in batches])) == sorted(set(range(12)) - bad)
    assert loader.stats()["skipped"] == len(bad)
    for batch in batches:
        assert batch.mask.tolist() == [True] * (len(batch.mask) - batch.pad) + [False] * batch.pad
        assert_true_rows(batch, loader.dataset)


def test_skipping_moves_label_vectors_with_their_rows(tmp_path):
    path = write_rec(tmp_path / "a.rec", [jpeg(0), b"", jpeg(2)], [[1, 2], [9] * 9, [3, 4, 5]])
    [batch] = recio.Loader(path, 3, labels="vector", on_error="skip", last_batch="pad")
    assert (batch.labels.tolist(), batch.lengths.tolist()) == ([[1, 2, 0], [3, 4, 5], [1, 2, 0]], [2, 3, 2])
    [batch] = recio.Loader(path, 3, labels="vector", on_error="skip")
    assert (batch.labels.tolist(), batch.lengths.tolist()) == ([[1, 2, 0], [3, 4, 5]], [2, 3])


@given(st.sets(st.integers(0, 11), max_size=11), st.sampled_from([1, 2, 3, 6]), st.sampled_from(["partial", "drop"]))
def test_otherwise_they_shorten_their_batch(tmp_path, bad, batch_size, last_batch):
    path, options = rec_with_bad(tmp_path, 12, bad), {"last_batch": last_batch, "on_error": "skip"}
    expected = [[key for key in row if key not in bad] for row in np.arange(12).reshape(-1, batch_size).tolist()]
    batches = list(loader := recio.Loader(path, batch_size, **options))
    assert [batch.keys.tolist() for batch in batches] == list(filter(None, expected))
    assert (loader.stats()["skipped"], loader.state_dict()["epoch"]) == (len(bad), 1)

    for rank in range(2):  # each takes every step, if need be with one masked row
        own = np.arange(rank, 12, 2).reshape(-1, batch_size).tolist()
        for batch, keys in zip(recio.Loader(path, batch_size, shard=(rank, 2), **options), own, strict=True):
            good = [key for key in keys if key not in bad]
            assert (batch.trim().keys.tolist(), batch.mask.tolist()) == (good, [True] * len(good) or [False])
            batches.append(batch)
    for batch in batches:
        assert_true_rows(batch, loader.dataset)


def test_skips_are_logged_and_capped_for_each_epoch(tmp_path, caplog):
    path = rec_with_bad(tmp_path, 10, {2, 5, 7})
    loader = recio.Loader(path, 2, on_error="skip", max_errors=3)
    assert [len(list(loader)) for _ in range(2)] == [5, 5]
    assert [message.split(", ")[1] for message in caplog.messages] == ["key 2", "key 5", "key 7"] * 2
    with pytest.raises(recio.DecodeError, match=r"key 7.*max_errors=2"):
        list(recio.Loader(path, 2, on_error="skip", max_errors=2))


def test_nothing_decodable_is_an_error_not_a_hang(tmp_path):
    path = rec_with_bad(tmp_path, 3, {0, 1, 2})
    with pytest.raises(recio.DecodeError, match="No record at all"):
        list(recio.Loader(path, 2, transform=[T.CenterCrop(8)], on_error="skip"))
    with pytest.raises(recio.DecodeError, match=r"key 0.*empty"):
        recio.Loader(path, 2, on_error="skip")
