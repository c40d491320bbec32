"""gather_for_metrics, for batches that may hold filler and may differ in size between the processes."""

import itertools
from collections.abc import Mapping, Sequence
from functools import partial
from typing import Any

import accelerate
import torch
from accelerate.utils import gather, gather_object, recursively_apply

from recio.huggingface._prepared import PreparedLoader


def gather_real_rows(accelerator: Any, input_data: Any, use_gather_object: bool = False) -> Any:
    """Within a pass over a recio loader, all processes' values for real rows, in the order of a single process."""
    loader = accelerator.gradient_state.active_dataloader
    if isinstance(loader, PreparedLoader):
        if _holds_only_tensors(input_data) and not use_gather_object:
            return recursively_apply(partial(_gathered_tensor, loader), input_data)
        if isinstance(input_data, list | tuple | torch.Tensor):
            return _gathered_objects(loader, input_data)
    return accelerate.Accelerator.gather_for_metrics(accelerator, input_data, use_gather_object)


def gather_all_rows(data: Any) -> Any:
    """Accelerate's `gather`, for tensors whose first sides may differ."""

    def gathered(tensor: Any) -> Any:
        if not tensor.ndim:
            return gather(tensor)
        lengths = gather(torch.tensor([len(tensor)], device=tensor.device)).tolist()
        rows = [(process, row) for process, length in enumerate(lengths) for row in range(length)]
        return _gathered_rows(tensor, max(lengths), rows)

    return recursively_apply(gathered, data, error_on_other_type=True)


def _holds_only_tensors(data: Any) -> bool:
    if isinstance(data, Mapping | list | tuple):
        return all(map(_holds_only_tensors, data.values() if isinstance(data, Mapping) else data))
    return isinstance(data, torch.Tensor)


def _gathered_tensor(loader: PreparedLoader, tensor: Any) -> Any:
    if not tensor.ndim:
        return gather(tensor)
    counts = gather(torch.tensor([_counts(loader, tensor)], device=tensor.device)).tolist()
    return _gathered_rows(tensor, max(length for length, _ in counts), _rows_to_keep(loader, counts))


def _gathered_rows(tensor: Any, longest: int, rows: Sequence[tuple[int, int]]) -> Any:
    padded = torch.cat([tensor, tensor.new_zeros(longest - len(tensor), *tensor.shape[1:])])
    return gather(padded)[[process * longest + row for process, row in rows]]


def _gathered_objects(loader: PreparedLoader, values: Any) -> Any:
    parts, counts = zip(*gather_object([(values, _counts(loader, values))]), strict=True)
    kept = [parts[process][row] for process, row in _rows_to_keep(loader, counts)]
    return values[: len(kept)] if len(parts) == 1 else kept  # Accelerate leaves a single process's type as it is


def _counts(loader: PreparedLoader, values: Any) -> tuple[int, int]:
    """How many values there are, and how many of them are of real rows: -1 if they are not one for each row."""
    is_by_row = len(values) in (loader.rows, loader.batch_size)  # a mean loss is often repeated batch_size times
    return len(values), loader.real_rows if is_by_row else -1


def _rows_to_keep(loader: PreparedLoader, counts: Sequence[Sequence[int]]) -> list[tuple[int, int]]:
    """Each as (process, row)."""
    is_by_row = all(real >= 0 for _, real in counts)
    rows = [[(process, row) for row in range(each[is_by_row])] for process, each in enumerate(counts)]
    takes_turns = is_by_row and not loader.loader._epochs.order.by_batches
    return [row for group in (itertools.zip_longest(*rows) if takes_turns else rows) for row in group if row]
