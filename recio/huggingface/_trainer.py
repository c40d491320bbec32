"""Trainer, which takes recio's loaders as data sets."""

from functools import partial
from typing import Any
from unittest import mock

import transformers

from recio._engine.batch import Batch
from recio._loader import Loader
from recio._versions import check_version
from recio.huggingface._gathering import gather_real_rows
from recio.huggingface._prepared import PreparedLoader


class Trainer(transformers.Trainer):  # type: ignore[misc]
    """The Trainer of transformers, which takes a recio.Loader wherever that takes a data set."""

    __module__ = "recio.huggingface"

    def model_inputs(self, batch: Batch) -> dict[str, Any]:
        """The arguments of the model's `forward`. Override this for other names."""
        return {"pixel_values": batch.images, **({} if batch.labels is None else {"labels": batch.labels})}

    def get_train_dataloader(self) -> Any:
        if isinstance(self.train_dataset, Loader):
            return self._prepared(self.train_dataset, "train", self.args.train_batch_size)
        return super().get_train_dataloader()

    def get_eval_dataloader(self, eval_dataset: Any = None) -> Any:
        named = self.eval_dataset[eval_dataset] if isinstance(eval_dataset, str) else eval_dataset
        if isinstance(loader := self.eval_dataset if named is None else named, Loader):
            return self._prepared(loader, "eval", self.args.eval_batch_size)
        return super().get_eval_dataloader(eval_dataset)

    def get_test_dataloader(self, test_dataset: Any) -> Any:
        if isinstance(test_dataset, Loader):
            return self._prepared(test_dataset, "eval", self.args.eval_batch_size)
        return super().get_test_dataloader(test_dataset)

    if hasattr(transformers.Trainer, "get_resumed_dataloader"):

        def get_resumed_dataloader(self, dataloader: Any, num_batches: int) -> Any:
            if isinstance(dataloader, PreparedLoader):
                return dataloader.skipping(num_batches)
            return super().get_resumed_dataloader(dataloader, num_batches)

    else:

        def train(self, *arguments: Any, **options: Any) -> Any:
            """This transformers has no hook for resuming, but calls a function that takes only torch's loaders."""
            skip = transformers.trainer.skip_first_batches

            def skip_any(loader: Any, batches: int) -> Any:
                return loader.skipping(batches) if isinstance(loader, PreparedLoader) else skip(loader, batches)

            with mock.patch.object(transformers.trainer, "skip_first_batches", skip_any):
                return super().train(*arguments, **options)

    def create_accelerator_and_postprocess(self) -> None:
        super().create_accelerator_and_postprocess()
        # Trainer makes its own accelerator, and goes back to that one's method after each evaluation.
        self.accelerator.gather_for_metrics = gather = partial(gather_real_rows, self.accelerator)
        self.gather_function = partial(gather, use_gather_object=self.args.eval_use_gather_object)

    def _prepared(self, loader: Loader, purpose: str, batch_size: int) -> PreparedLoader:
        check_version(transformers)
        if loader.batch_size != batch_size:
            raise ValueError(
                f"{loader!r} does not fit per_device_{purpose}_batch_size, which gives batches of {batch_size}. "
                "Make them the same."
            )
        if _changes_batches(self.data_collator) and type(self).model_inputs is Trainer.model_inputs:
            raise ValueError(
                "a recio loader makes its own batches, so data_collator would not be used. Leave it out, and to change "
                "the batches, override model_inputs."
            )
        # A checkpoint holds no state of the loader, so a run that resumes must come to the same seed.
        loader._epochs.seed_by_default(self.args.seed if self.args.data_seed is None else self.args.data_seed)
        return PreparedLoader(loader, self.accelerator, moves=True, trims=True, finish=self.model_inputs)


def _changes_batches(collator: object) -> bool:
    return collator is not transformers.default_data_collator and type(collator) is not transformers.DefaultDataCollator
