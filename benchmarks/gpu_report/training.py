"""A model's training rate with each feed, against its rate on a batch that is on the GPU already."""

import contextlib
import functools
import sys
import traceback
from collections.abc import Callable

import torch
from torchvision import models

from benchmarks.gpu_report import feeds
from benchmarks.gpu_report.settings import Settings
from benchmarks.gpu_report.timing import seconds_per_call
from benchmarks.workloads import UnavailableError

_GOAL = 0.97
_SYNTHETIC, _RECIO = ("Synthetic", feeds.synthetic), ("recio", feeds.from_recio)
_PEERS = [
    ('recio on the CPU, then .to("cuda")', feeds.from_recio_on_host),
    ("torch DataLoader", feeds.from_data_loader),
    ("torchvision's GPU decoder", feeds.from_gpu_decoder),
]


class Trainer:
    """A model in eager mode and mixed precision."""

    def __init__(self, settings: Settings, name: str, device: str) -> None:
        self._settings, self._device = settings, device
        if name == "ResNet-50":
            model = models.ResNet(models.resnet.Bottleneck, settings.sizes.resnet_blocks)
            optimizer = functools.partial(torch.optim.SGD, momentum=0.9)
        else:
            shape = {"patch_size": 16, "num_heads": 6, "hidden_dim": 384, "mlp_dim": 1536}
            model = models.VisionTransformer(settings.sizes.side, num_layers=settings.sizes.vit_layers, **shape)
            optimizer = torch.optim.AdamW
        self._model = model.to(device, memory_format=torch.channels_last)
        # A GPU's clock depends on the values that it multiplies, so the weights barely move between feeds.
        self._optimizer = optimizer(self._model.parameters(), lr=1e-6, fused=True)
        self._loss = torch.zeros((), device=device)

    def rate(self, feed: Callable[[Settings, str], feeds.Feed]) -> float:
        """Images a second. A DataLoader's workers each finish a batch at about the same time, hence the rounds."""
        settings, sizes = self._settings, self._settings.sizes
        with contextlib.closing(feed(settings, self._device)) as batches:
            at_once = 1 if settings.rehearses else settings.job.threads
            seconds = seconds_per_call(lambda: self._step(*next(batches)), self._wait, sizes.training_seconds, at_once)
        return sizes.batch_size / seconds

    def _step(self, images: torch.Tensor, labels: torch.Tensor) -> None:
        with torch.autocast(self._device, torch.bfloat16):
            loss = torch.nn.functional.cross_entropy(self._model(images), labels)
        loss.backward()
        self._optimizer.step()
        self._optimizer.zero_grad()
        self._loss = loss.detach()

    def _wait(self) -> None:
        if not self._loss.isfinite():
            raise FloatingPointError("the loss is not finite")


def compare(trainer: Trainer) -> list[str]:
    """Prints the table and the verdict, and returns the feeds that failed."""
    print("| Feed | Images/s | Of synthetic |\n| --- | ---: | ---: |")
    rates: dict[str, list[float]] = {}
    failed = []
    # The pair that the goal is about runs twice, which shows the noise.
    for name, feed in (_SYNTHETIC, _RECIO, _SYNTHETIC, _RECIO, *_PEERS):
        try:
            rate = trainer.rate(feed)
            rates.setdefault(name, []).append(rate)
            print(f"| {name} | {rate:,.0f} | {rate / rates['Synthetic'][-1]:.1%} |")
        except UnavailableError as error:
            print(f"| {name} | not present: {error} | |")
        except Exception:
            traceback.print_exc()
            print(f"| {name} | failed | |")
            failed.append(name)
    if len(rates.get("recio", ())) == len(rates.get("Synthetic", ())) > 0:
        share = sum(rates["recio"]) / sum(rates["Synthetic"])
        verdict = "meets" if share >= _GOAL else "MISSES"
        print(f"\nrecio feeds {share:.1%} of the synthetic rate, which {verdict} the goal of {_GOAL:.0%}.")
    return failed


def main(settings: Settings, name: str) -> None:
    torch.backends.cudnn.benchmark = True
    place: contextlib.AbstractContextManager[str] = contextlib.nullcontext("cuda")
    if settings.rehearses:
        from tests.gpu.host_torch import torch_device

        place = torch_device()
    print(f"Batches of {settings.sizes.batch_size} in bfloat16, with {settings.job.threads} threads or workers.\n")
    with place as device:
        if failed := compare(Trainer(settings, name, device)):
            sys.exit(f"These feeds failed: {', '.join(failed)}.")


if __name__ == "__main__":
    main(Settings.of_this_part(), sys.argv[3])
