"""recio's Trainer takes loaders where that of transformers takes data sets.

torchrun --nproc-per-node 2 examples/with_trainer.py DIGITS_FOLDER OUTPUT_FOLDER [CHECKPOINT_TO_RESUME]
"""

import sys

import torch
from torch_distributed import NORMALIZE
from transformers import ConvNextConfig, ConvNextForImageClassification, EvalPrediction, TrainingArguments, set_seed

import recio
from recio import transforms as T
from recio.huggingface import Trainer


def count_hits(result: EvalPrediction) -> dict[str, int]:
    return {"correct": (result.predictions.argmax(1) == result.label_ids).sum(), "images": len(result.label_ids)}


def main(data: str, output: str, resume_from: str | None = None) -> None:
    arguments = TrainingArguments(
        output,
        per_device_train_batch_size=32,
        per_device_eval_batch_size=6,
        num_train_epochs=3,
        learning_rate=1e-2,
        eval_strategy="epoch",
        save_steps=30,
        use_cpu=not torch.cuda.is_available(),
        disable_tqdm=True,
    )
    set_seed(0)
    sizes = {"patch_size": 8, "num_stages": 1, "hidden_sizes": [32], "depths": [1], "layer_scale_init_value": 1.0}
    model = ConvNextForImageClassification(ConvNextConfig(num_channels=1, num_labels=10, **sizes))
    options = {"color": "gray", "framework": "torch"}
    train = recio.Loader(f"{data}/train.rec", 32, transform=[T.RandomCrop(16, 1), NORMALIZE], shuffle=True, **options)
    val = recio.Loader(f"{data}/val.rec", 6, transform=[NORMALIZE], **options)

    trainer = Trainer(model, arguments, train_dataset=train, eval_dataset=val, compute_metrics=count_hits)
    trainer.train(resume_from)
    trainer.save_model(f"{output}/final")
    metrics = trainer.evaluate()
    trainer.accelerator.print("{eval_correct} of {eval_images} correct, loss {eval_loss:.6f}".format(**metrics))
    trainer.accelerator.end_training()


if __name__ == "__main__":
    main(*sys.argv[1:])
