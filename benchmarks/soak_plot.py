"""The soak's readings, and their plot."""

from pathlib import Path
from typing import NamedTuple


class Reading(NamedTuple):
    images: int
    megabytes: float
    threads: int
    descriptors: int


class Round(NamedTuple):
    rate_ratio: float
    reading: Reading  # at its end


def draw(readings: list[Reading], rounds: list[Round], path: Path) -> None:
    from matplotlib.figure import Figure  # only now, so that its memory is not in the readings

    figure = Figure((10, 6), layout="constrained")
    memory, counts, rate = figure.subplots(3, sharex=True)
    images, megabytes, _, _ = zip(*readings, strict=True)
    at_ends = Reading(*zip(*(each.reading for each in rounds), strict=True))
    memory.plot(images, megabytes, color="#9aa4af", linewidth=0.5, label="throughout; the peaks are held batches")
    memory.plot(at_ends.images, at_ends.megabytes, color="#1f6feb", label="after each round")
    memory.set(ylabel="resident MB", ylim=(0, 1.1 * max(megabytes)))
    counts.plot(at_ends.images, at_ends.threads, color="#1f6feb", label="threads")
    counts.plot(at_ends.images, at_ends.descriptors, "--", color="#d9730d", label="file descriptors")
    counts.set(ylabel="after each round", ylim=(0, 2 + max(*at_ends.threads, *at_ends.descriptors)))
    rate.axhline(1, color="#9aa4af", linewidth=0.8)
    rate.plot(at_ends.images, [each.rate_ratio for each in rounds], ".", color="#1f6feb")
    rate.set(ylabel="rate over a new loader's", xlabel="million images", ylim=(0, None))
    rate.xaxis.set_major_formatter(lambda count, _: f"{count / 1e6:g}")
    for axes in (memory, counts):
        axes.legend(loc="lower right", frameon=False, ncols=2)
    for axes in figure.axes:
        axes.spines[["top", "right"]].set_visible(False)
    figure.savefig(path, dpi=100)
