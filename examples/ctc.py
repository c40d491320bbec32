"""Labels of varying length, with a CTC loss: `python examples/ctc.py DIGITS_FOLDER`.

The last batch is padded. Its filler rows are real samples with their true labels, so the loss can ignore `pad`.
"""

import sys
from pathlib import Path

import torch
from torch import nn

import recio
from recio import transforms as T

BLANK = 10


def read(scores: torch.Tensor) -> list[int]:
    return [digit for digit in scores.argmax(1).unique_consecutive().tolist() if digit != BLANK]


def main(data: Path) -> None:
    torch.manual_seed(0)
    model = nn.Sequential(
        nn.Conv2d(1, 64, 8, stride=(1, 4), padding=(0, 4)), nn.ReLU(), nn.Conv2d(64, 11, 1), nn.Flatten(2)
    )
    optimizer = torch.optim.Adam(model.parameters(), 1e-2)
    loader = recio.Loader(
        data / "lines.rec",
        100,
        transform=[T.Normalize(0, 0.5)],
        color="gray",
        shuffle=True,
        labels="vector",
        last_batch="pad",
        framework="torch",
    )
    for _ in range(25):
        for batch in loader:
            scores = model(batch.images).permute(2, 0, 1).log_softmax(2)  # time, batch, symbol
            times = torch.full_like(batch.lengths, len(scores))
            optimizer.zero_grad()
            nn.functional.ctc_loss(scores, batch.labels.long(), times, batch.lengths, blank=BLANK).backward()
            optimizer.step()

    correct = total = 0
    for batch in map(recio.Batch.trim, loader):  # a metric must not count filler
        for scores, label, length in zip(model(batch.images), batch.labels, batch.lengths, strict=True):
            correct += read(scores.T) == label[:length].tolist()
            total += 1
    print(f"{correct} of {total} correct")


if __name__ == "__main__":
    main(Path(sys.argv[1]))
