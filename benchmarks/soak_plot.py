"""The soak's plot."""

from pathlib import Path
from typing import TYPE_CHECKING

from benchmarks.soak_readings import Reading, Run

if TYPE_CHECKING:
    from matplotlib.axes import Axes


def draw(runs: dict[str, Run], path: Path) -> None:
    from matplotlib.figure import Figure  # only now, so that its memory is not in the readings

    figure = Figure((10, 6), layout="constrained")
    for column, (name, run) in zip(figure.subplots(3, len(runs), sharex="col").T, runs.items(), strict=True):
        column[0].set_title(f"From a {name}")
        _draw_run(run, *column)
    for axes in figure.axes:
        axes.spines[["top", "right"]].set_visible(False)
    figure.savefig(path, dpi=100)


def _draw_run(run: Run, memory: "Axes", counts: "Axes", rate: "Axes") -> None:
    images, megabytes, _, _ = zip(*run.readings, strict=True)
    at_ends = Reading(*zip(*(each.reading for each in run.rounds), strict=True))
    memory.plot(images, megabytes, color="#9aa4af", linewidth=0.5, label="with held batches")
    memory.plot(at_ends.images, at_ends.megabytes, color="#1f6feb", label="after each round")
    memory.set(ylabel="resident MB", ylim=(0, 1.1 * max(megabytes)))
    counts.plot(at_ends.images, at_ends.threads, color="#1f6feb", label="threads")
    counts.plot(at_ends.images, at_ends.descriptors, "--", color="#d9730d", label="file descriptors")
    counts.set(ylabel="after each round", ylim=(0, 2 + max(*at_ends.threads, *at_ends.descriptors)))
    rate.axhline(1, color="#9aa4af", linewidth=0.8)
    rate.plot(at_ends.images, [each.rate_ratio for each in run.rounds], ".", color="#1f6feb")
    rate.set(ylabel="rate over a new loader's", xlabel="million images", ylim=(0, None))
    rate.xaxis.set_major_formatter(lambda count, _: f"{count / 1e6:g}")
    for axes in (memory, counts):
        axes.legend(loc="lower right", frameon=False, ncols=2)
