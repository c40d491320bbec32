"""The text of `Loader.describe`."""

import math
from collections.abc import Iterator

from recio._data.dataset import Dataset
from recio._engine.config import Config
from recio._engine.pixel_cache import bytes_for_all
from recio._transforms import listing
from recio._wording import counted


def describe(
    dataset: Dataset, config: Config, framework: str | None, drops: bool, host_bytes: int, device_bytes: int
) -> str:
    pipeline, is_on_gpu = config.pipeline, bool(device_bytes)
    library = framework or ("CuPy" if is_on_gpu else "NumPy")
    lines = [
        f"Source: {dataset!r}",
        "Steps:" if pipeline.listing else "Steps: none",
        *listing.lines(pipeline.listing, is_on_gpu),
        f"Outputs, as {library} arrays on the {'GPU' if is_on_gpu else 'CPU'}:",
    ]
    stack, sizes = config.shapes.stack, max(config.shapes.sizes, key=lambda sizes: math.prod(sizes[0]))
    limit = "" if stack is True and not config.shapes.buckets else "up to " if stack else "lists of up to "
    for index, (output, size) in enumerate(zip(pipeline.outputs, sizes, strict=False)):
        name = f"images[{index}]" if pipeline.nest != 0 else "images"
        lines.append(f"  {name}: {limit}{(config.batch_size, *output.shape(*size))} {output.element_type}")
    kind = "none" if config.labels.is_absent else config.labels.kind
    on_device = f", and {device_bytes / 1e6:,.0f} MB on the GPU" if is_on_gpu else ""
    return "\n".join(
        [
            *lines,
            f"  labels: {kind}{', with meta' if config.labels.keeps_meta else ''}",
            *_bucket_lines(config, drops),
            f"Threads: {config.threads}, with prefetch={config.prefetch}",
            *["Storage: slow, so it is fetched ahead into memory"] * config.fetches,
            *["Draft: a JPEG is decoded at 1/2, 1/4 or 1/8 where a resize allows it"] * pipeline.decoding.draft,
            _cache_line(config),
            f"Memory: at most {host_bytes / 1e6:,.0f} MB{on_device}",
        ]
    )


def _bucket_lines(config: Config, drops: bool) -> Iterator[str]:
    if not (buckets := config.shapes.buckets):
        return
    yield "Buckets:"
    for (width, height), count in zip(buckets.sizes, buckets.counts.tolist(), strict=True):
        left_out = count % config.batch_size * drops
        loss = "all of them in every epoch" if left_out == count else f"{left_out:,} an epoch"
        yield f"  {(height, width)}: {counted(count, 'record')}" + f'; last_batch="drop" leaves out {loss}' * bool(
            left_out
        )


def _cache_line(config: Config) -> str:
    cache, records = config.pixel_cache, len(config.catalog)
    needed = bytes_for_all(config.catalog, config.pipeline.lead, config.labels)
    form = "after the first steps" if config.pipeline.lead.outputs[0].steps else "at their full size"
    for_all = f"; all would take about {needed / 1e6:,.0f} MB, {form}" if needed else ""
    if not cache:
        return f"Pixel cache: off{for_all}"
    held, count = cache.held
    room = f"{held / 1e6:,.0f} of {cache.nbytes / 1e6:,.0f} MB"
    return f"Pixel cache: {count:,} of {counted(records, 'record')} in {room}{for_all}"
