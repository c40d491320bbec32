"""Errors for those who call Loader as they would torch's DataLoader."""

from collections.abc import Iterable

_OUR_WORDS = {
    "dataset": "Pass the .rec or the folder as the first argument, `source`",
    "num_workers": "Leave it out, as all CPUs are used, or pass `threads`",
    "drop_last": 'Pass last_batch="drop", or for a shorter last batch last_batch="partial"',
    "pin_memory": 'Pass device="cuda", which pins and copies by itself',
    "pin_memory_device": 'Pass device="cuda", which pins and copies by itself',
    "collate_fn": "Pass `batch_transform`. `labels` and `meta` cover boxes, masks and captions",
    "prefetch_factor": "Pass `prefetch`, which counts batches over all threads",
    "persistent_workers": "Leave it out, as the threads always go on from one epoch to the next",
    "generator": "Pass `seed`",
    "worker_init_fn": "Leave it out, as `seed` decides every random step",
    "batch_sampler": "Pass `sampler` and `batch_size`",
    "multiprocessing_context": "Leave it out, as there are no worker processes",
}


def refuse_habits(keywords: Iterable[str]) -> None:
    if problems := [f"`{name}`. {_OUR_WORDS[name]}." for name in keywords if name in _OUR_WORDS]:
        raise TypeError(
            "Loader has no " + " It has no ".join(problems) + " recio.torch.DataLoader has torch's arguments."
        )
