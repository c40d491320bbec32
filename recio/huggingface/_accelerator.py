"""Accelerator, which prepares recio's loaders and saves their states."""

import json
import weakref
from functools import partial
from pathlib import Path
from typing import Any

import accelerate

from recio._errors import RecioError
from recio._loader import Loader
from recio.huggingface._gathering import gather_all_rows, gather_real_rows
from recio.huggingface._prepared import PreparedLoader

_STATES_FILE = "recio_loaders.json"


class Accelerator(accelerate.Accelerator):  # type: ignore[misc]
    """Accelerate's own, for which a recio.Loader is a data loader like any other."""

    __module__ = "recio.huggingface"

    def __init__(self, *arguments: Any, **options: Any) -> None:
        super().__init__(*arguments, **options)
        self._recio_loaders: weakref.WeakKeyDictionary[Loader, None] = weakref.WeakKeyDictionary()  # an ordered set
        # Unlike register_for_checkpointing, hooks let a checkpoint be loaded with other loaders than it was saved with.
        self.register_save_state_pre_hook(self._save_loaders)
        self.register_load_state_pre_hook(partial(_load_states, self._recio_loaders))

    def prepare(self, *args: Any, device_placement: list[bool | None] | None = None) -> Any:
        placements = dict(enumerate(device_placement or ()))
        given = [
            self.prepare_data_loader(each, placements.get(number)) if isinstance(each, Loader) else each
            for number, each in enumerate(args)
        ]
        return super().prepare(*given, device_placement=device_placement)

    def prepare_data_loader(self, data_loader: Any, device_placement: bool | None = None, **options: Any) -> Any:
        if isinstance(data_loader, PreparedLoader):
            return data_loader
        if not isinstance(data_loader, Loader):
            return super().prepare_data_loader(data_loader, device_placement, **options)
        moves = self.device_placement if device_placement is None else device_placement
        # Where Accelerate would repeat samples to make the batches even, the filler stays too.
        prepared = PreparedLoader(
            data_loader, self, moves=moves, trims=self.num_processes == 1 or not self.even_batches
        )
        self._recio_loaders[data_loader] = None
        return prepared

    def gather(self, tensor: Any) -> Any:
        """Within a loop, the processes' last batches may differ in size."""
        if isinstance(self.gradient_state.active_dataloader, PreparedLoader):
            return gather_all_rows(tensor)
        return super().gather(tensor)

    def gather_for_metrics(self, input_data: Any, use_gather_object: bool = False) -> Any:
        return gather_real_rows(self, input_data, use_gather_object)

    def skip_first_batches(self, dataloader: Any, num_batches: int = 0) -> Any:
        if isinstance(dataloader, PreparedLoader):
            return dataloader.skipping(num_batches)
        return super().skip_first_batches(dataloader, num_batches)

    def _save_loaders(self, models: object, weights: object, folder: str) -> None:
        running = [
            each.loader for each in self.gradient_state.dataloader_references if isinstance(each, PreparedLoader)
        ]
        states = []
        for loader in self._recio_loaders:
            if loader._epochs.is_sequential and loader not in running:
                # An evaluation that was cut short must start over. Such an order is the same in every epoch.
                states.append(loader.state_dict() | {"position": 0})
            else:
                states.append(loader.state_dict())
        if states and (
            self.is_local_main_process if self.project_configuration.save_on_each_node else self.is_main_process
        ):
            Path(folder, _STATES_FILE).write_text(json.dumps(states))


def _load_states(loaders: "weakref.WeakKeyDictionary[Loader, None]", models: object, folder: str) -> None:
    """Each loader gets the first unused state for its data and order."""
    path = Path(folder, _STATES_FILE)
    states = json.loads(path.read_bytes()) if path.exists() else []
    for loader in loaders:
        if state := next((each for each in states if each["fingerprint"] == loader._epochs.fingerprint), None):
            states.remove(state)
            loader.load_state_dict(state)
        elif not loader._epochs.is_sequential:
            raise RecioError(
                f"{folder} has no state for {loader!r}, so it cannot resume. Use the same data and order, or to start "
                "it afresh, prepare it after load_state."
            )
